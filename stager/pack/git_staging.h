#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "data/area.h"
#include "data/manifest.h"
#include "stager/git/repository.h"
#include "stager/pack/git_import.h"

namespace stage::pack {

// Has the receiver's own git write the refs and the index of a view, so that they are in that repository's format.
class GitStaging {
 public:
  using Files = std::map<std::string, std::optional<layer::Blob>>;  // nothing for one that goes

  // `base` is an empty state over the volume that holds the repository. It borrows the last three.
  GitStaging(layer::PinnedRepository repository, const layer::Snapshot& base, const GitImport& objects,
             layer::Area& area);

  // The files in which the git directory then differs from the base's, by their paths in the volume.
  Files files_for(const GitState& state);
  // Those for which the receiver's refs have left no room.
  const std::set<std::string>& refused_refs() const { return refused_refs_; }

 private:
  void set_refs(const stager::Git& git, const GitState& state);
  void set_index(const stager::Git& git, const GitState& state) const;
  void add_objects(Files& files);

  const layer::PinnedRepository pinned_;
  stager::Repository repository_;
  const GitImport& objects_;
  layer::Area& area_;
  std::map<std::string, layer::Blob> object_files_;
  std::set<std::string> refused_refs_;
};

}  // namespace stage::pack
