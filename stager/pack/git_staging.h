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
  using Files = std::map<std::string, std::optional<layer::Blob>>;  // nullopt for a file to delete

  // `base` is an empty state over the volume that holds the repository. The last three arguments must outlive this
  // object.
  GitStaging(layer::PinnedRepository repository, const layer::Snapshot& base, const GitImport& objects,
             layer::Area& area);

  // Returns the files that must differ from the base's to give the git directory this state, by their paths in the
  // volume.
  Files files_for(const GitState& state);
  // Returns the refs that could not be created, because a ref of the receiver's was in the way.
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
