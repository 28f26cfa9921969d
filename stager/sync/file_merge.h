#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "data/area.h"
#include "stager/sync/file_versions.h"
#include "state/wanted_view.h"

namespace stage::stager {

// Merges the files of one volume in a sync. The constructor decides what each path is to show, and adds conflicts to
// the report.
class FileMerge {
 public:
  FileMerge(const layer::Snapshot& view, BaseDraft& draft, const GitMove& git, OnConflict on_conflict,
            SyncReport& report);

  // Returns the state over the new base. Call it after that base has been published for the last time.
  layer::State finish(layer::Area& area);

 private:
  // The other two versions in a three-way merge with the view: the common ancestor, and the new base's version.
  struct Sides {
    FileVersion ancestor, upstream;
  };
  struct Outcome {
    enum Kind { unchanged, as_in_base, rewritten };
    Kind kind = unchanged;
    FileVersion version;
  };

  void gather_paths();
  bool is_outside_bases(const std::string& path) const;
  Sides sides_of(const std::string& path) const;
  void follow_renames(std::map<std::string, Sides>& sides) const;
  Outcome merge(const std::string& path, const Sides& sides);
  Outcome merge_lines(const std::string& path, const Sides& sides, const FileVersion& own, uint32_t mode);
  Outcome take(const std::string& path, FileVersion version, uint32_t mode) const;
  Outcome conflict(const std::string& path, std::string reason, const Sides& sides, const FileVersion& own);
  uint32_t type_in_outcome(const std::string& path) const;
  void keep_directories_whole();

  void carry(const std::string& path, layer::WantedView& wanted, layer::Area& area) const;
  void write(const std::string& path, const FileVersion& version, layer::WantedView& wanted, layer::Area& area) const;
  void claim(const std::string& path, layer::WantedView& wanted, layer::Area& area) const;
  void free_from_old_base(layer::WantedView& wanted, layer::Area& area) const;

  const layer::Snapshot& view_;
  BaseDraft& draft_;
  const GitMove& git_;
  const OnConflict on_conflict_;
  SyncReport& report_;
  layer::Workspace ancestor_;  // the old base; if the new one is a commit, without what applies have added
  layer::Workspace next_;
  std::set<std::string> paths_;
  std::map<std::string, Outcome> outcomes_;  // a path without one stays staged as it is
};

}  // namespace stage::stager
