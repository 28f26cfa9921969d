#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "policy/policy.h"
#include "stager/changes/git_paths.h"
#include "stager/changes/overview.h"

namespace stage::stager {

// What happened in the git directories of a stage, and which of it the guards would hold back.
class GitStatus {
 public:
  struct Volume {
    const layer::Snapshot& snapshot;
    const Changes& changes;  // classified
  };

  struct Directory {
    std::string shown;        // its path; absolute for the git volume
    bool is_outside = false;  // it is in the git volume
    GitReport report;
    std::vector<GitPath> paths;
    bool is_held = false;  // a guard holds it back, so a plain apply leaves its commits staged
  };

  // The workspace volume comes first. `rules` gives the guards. `watching` gives rule_for(), and must outlive this.
  GitStatus(const std::vector<Volume>& volumes, const policy::Rules& rules, const policy::Rules& watching);

  const std::vector<Directory>& directories() const { return directories_; }
  size_t commits() const { return commits_; }
  // What a plain apply would leave staged, in the sentences that it would print.
  const std::vector<std::string>& held() const { return held_; }
  // The deny, ask, readonly or warn rule that covers the path, or null.
  const policy::Rule* rule_for(const GitPath& path) const;
  // True if commits or an index change a path that lies in a folded directory of the overview.
  bool names_folded_path(const Overview& overview) const;
  // One for each git directory that could not be read in full.
  std::vector<std::string> warnings() const;

 private:
  void find_held(const std::vector<Volume>& volumes, const policy::Rules& rules);

  const policy::Rules& watching_;
  std::optional<policy::Matcher> matcher_;  // for `watching_`; made only if there is a directory
  std::vector<std::string> held_;
  std::vector<Directory> directories_;
  size_t commits_ = 0;
};

// The ids of the commits that change a guarded path.
std::set<std::string> guarded_commits(const std::vector<GitPath>& paths);

}  // namespace stage::stager
