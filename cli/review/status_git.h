#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_writer.h"
#include "cli/review/status_text.h"
#include "stager/changes/git_paths.h"

namespace stage::cli {

// The part of `status` that tells what happened in git.
class GitStatus {
 public:
  // `workspace` and its classified `changes` are the workspace volume's; `rules` guard, and `watching` mark paths.
  // All must outlive this.
  GitStatus(const layer::Snapshot& workspace, const stager::Changes& changes, const policy::Rules& rules,
            const policy::Rules& watching);

  // The git directories of either volume.
  void add(const layer::Snapshot& snapshot, const stager::Changes& changes);

  size_t commits() const { return commits_; }
  // One for each git directory that could not be read in full.
  std::vector<std::string> warnings() const;

  // Each ref that moved, with its commits under it.
  std::string list_refs(const ListingOptions& options) const;
  // The paths that commits or indexes change, where the list of changes does not say so.
  std::string list_paths(const ListingOptions& options) const;
  // The guarded paths for which a plain apply leaves a repository as it is.
  std::string list_guarded(const ListingOptions& options) const;
  // An array.
  void write_json(JsonWriter& json) const;

 private:
  struct Directory {
    std::string shown;  // its path; absolute for the git volume
    stager::GitReport report;
    std::vector<stager::GitPath> paths;
  };

  const policy::Rule* rule_for(const stager::GitPath& path) const;
  std::string line_of(const stager::GitPath& path, const ListingOptions& options) const;
  void write_path(JsonWriter& json, const stager::GitPath& path) const;

  const layer::Snapshot& workspace_;
  const stager::Changes& changes_;
  const policy::Rules& rules_;
  const policy::Rules& watching_;
  std::optional<stager::Classifier> classifier_;  // these two are made for the first git directory
  std::optional<policy::Matcher> matcher_;
  std::vector<Directory> directories_;
  size_t commits_ = 0;
};

}  // namespace stage::cli
