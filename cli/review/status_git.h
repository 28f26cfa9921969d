#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "cli/review/status_text.h"
#include "stager/changes/git_paths.h"
#include "stager/changes/overview.h"

namespace stage::cli {

// The part of `status` that tells what happened in git.
class GitStatus {
 public:
  struct Volume {
    const layer::Snapshot& snapshot;
    const stager::Changes& changes;  // classified
  };

  // The workspace volume comes first. `rules` guard, and `watching` mark paths; the latter must outlive this.
  GitStatus(const std::vector<Volume>& volumes, const policy::Rules& rules, const policy::Rules& watching);

  size_t commits() const { return commits_; }
  // True if commits or an index change a path that the overview does not list by itself.
  bool names_folded_path(const stager::Overview& overview) const;
  // One for each git directory that could not be read in full.
  std::vector<std::string> warnings() const;

  // Each ref that moved, with its commits under it.
  std::string list_refs(const ListingOptions& options) const;
  // The paths that commits or indexes change, where the list of changes does not say so.
  std::string list_paths(const ListingOptions& options) const;
  // What a plain apply would leave staged in git, and the guarded paths that commits or indexes change.
  std::string list_guarded(const ListingOptions& options) const;
  // An array.
  void write_json(JsonWriter& json) const;

 private:
  struct Directory {
    std::string shown;        // its path; absolute for the git volume
    bool is_outside = false;  // it is in the git volume
    stager::GitReport report;
    std::vector<stager::GitPath> paths;
    bool is_held = false;  // by a guard, so that a plain apply leaves its commits staged
  };

  void find_held(const std::vector<Volume>& volumes, const policy::Rules& rules);
  const policy::Rule* rule_for(const stager::GitPath& path) const;
  std::string line_of(const stager::GitPath& path, const ListingOptions& options) const;
  void write_path(JsonWriter& json, const stager::GitPath& path) const;

  const policy::Rules& watching_;
  std::optional<policy::Matcher> matcher_;  // of those; only if there is a directory
  std::vector<std::string> held_;           // as apply would say it
  std::vector<Directory> directories_;
  size_t commits_ = 0;
};

}  // namespace stage::cli
