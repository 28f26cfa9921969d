#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "layer/snapshot.h"
#include "stager/pack/base_import.h"
#include "stager/pack/git_staging.h"
#include "state/wanted_view.h"

namespace stage::pack {

// Copies a pack's files into the stage's data store on demand, each once.
class StoredFiles {
 public:
  StoredFiles(const Arrival& arrival, layer::Area& area) : arrival_(arrival), area_(area) {}

  layer::Area& area() { return area_; }
  const layer::Blob& blob(const std::string& sha256);

 private:
  const Arrival& arrival_;
  layer::Area& area_;
  StringMap<layer::Blob> blobs_;
};

// Turns the views of a pack into states of one volume, over one base.
class ViewImport {
 public:
  // `lower` is an empty state over the base. `git_directory` is where this volume has the pack's ".git", or nullopt if
  // another volume has it. The first three arguments must outlive this object.
  ViewImport(const layer::Snapshot& lower, const Base& base, StoredFiles& files,
             std::optional<std::string> git_directory);

  // Returns the state to follow `present`, which shows `entries` and `git_files`. Refuses the pack if this base cannot
  // show them.
  layer::State next_state(const layer::State& present, const Entries& entries, const GitStaging::Files& git_files);

 private:
  struct Made {
    Entry entry;
    bool is_moved_away = false;
    layer::Shown shown;
  };

  std::optional<std::string> path_of(const std::string& name) const;
  std::optional<layer::Version> pinned_at(const std::string& path) const;
  void require_directories_above(const std::string& name, const Entries& entries) const;
  layer::Shown make(const std::string& name, const std::string& path, const Entry& entry, bool is_moved_away);
  std::optional<layer::Base> claim_for(const std::string& name, const std::string& path, const Entry& entry);
  layer::Record record_for(const std::string& path, const Entry& entry, bool is_moved_away);
  layer::Record new_record(uint32_t mode, Time time);
  void add_git_file(const std::string& path, const std::optional<layer::Blob>& blob, layer::WantedView& view);

  const layer::Snapshot& lower_;
  const layer::Workspace& workspace_;
  const Base& base_;
  StoredFiles& files_;
  const std::optional<std::string> git_directory_;
  layer::NodeId next_id_ = 0;
  // What earlier views were made of, so that a path that has not changed keeps its record.
  StringMap<Made> made_;
  StringMap<layer::Shown> git_files_;
};

}  // namespace stage::pack
