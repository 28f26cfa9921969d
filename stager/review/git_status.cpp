#include "stager/review/git_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/apply/plan/choose.h"
#include "stager/apply/plan/git_groups.h"

namespace stage::stager {

GitStatus::GitStatus(const std::vector<Volume>& volumes, const policy::Rules& rules, const policy::Rules& watching)
    : watching_(watching) {
  const Volume& workspace = volumes.front();
  std::optional<Classifier> classifier;
  bool may_be_held = false;
  for (const auto& [snapshot, changes] : volumes) {
    may_be_held |= std::ranges::any_of(changes, &Change::guarded);
    std::vector<GitReport> reports = report_git(changes, snapshot);
    commits_ += count_commits(reports);
    for (GitReport& report : reports) {
      if (!classifier) classifier.emplace(workspace.snapshot, rules);
      std::vector<GitPath> paths = find_git_paths(report, workspace.changes, *classifier);
      // `paths` leaves out the history that a new clone came with, yet a guard may hold the clone back for it.
      may_be_held |= std::ranges::any_of(paths, &GitPath::guarded) || !report.repository->exists(GitSide::workspace);
      // This removes its scratch directory now. With `stage status | head`, SIGPIPE may kill us while we print.
      report.repository.reset();
      const bool is_outside = snapshot.volume() == store::Volume::git;
      std::string shown = is_outside ? join(snapshot.workspace().root(), report.directory) : report.directory;
      directories_.push_back({std::move(shown), is_outside, std::move(report), std::move(paths)});
    }
  }
  if (directories_.empty()) return;
  matcher_.emplace(watching_);
  if (may_be_held) find_held(volumes, rules);
}

// Runs apply's own selection, since only that knows everything that stays staged together with a guarded path, such as
// a commit that needs a guarded file.
void GitStatus::find_held(const std::vector<Volume>& volumes, const policy::Rules& rules) {
  std::deque<Targets> owned;
  std::vector<Targets*> targets;
  targets.reserve(volumes.size());
  for (const auto& [snapshot, changes] : volumes) targets.push_back(&owned.emplace_back(snapshot, changes));
  try {
    GitGroups groups(targets);
    Selection everything({});
    const ApplySelection chosen = select_for_apply(groups, {}, everything, rules);
    held_ = chosen.notes;
    for (const StagedRepository& repository : groups.repositories()) {
      if (held_.empty() || repository.state.parts.empty() || repository.state.has_selected_part(chosen.selected))
        continue;
      const bool is_outside = repository.targets.volume() == store::Volume::git;
      for (Directory& directory : directories_) {
        directory.is_held |= directory.is_outside == is_outside && directory.report.directory == repository.directory;
      }
    }
  } catch (const Error& error) {
    if (!directories_.front().report.failure) directories_.front().report.failure = error;
  }
}

bool GitStatus::names_folded_path(const Overview& overview) const {
  return std::ranges::any_of(directories_, [&](const Directory& directory) {
    return std::ranges::any_of(directory.paths, [&](const GitPath& path) { return overview.is_folded(path.path); });
  });
}

std::vector<std::string> GitStatus::warnings() const {
  std::vector<std::string> found;
  for (const auto& [shown, is_outside, report, paths, is_held] : directories_) {
    if (!report.failure) continue;
    const std::string remedy = report.failure->remedy().text();
    found.push_back(fmt::format("the commits in {} and their paths may be missing from this list: {}{}{}",
                                printable(shown), report.failure->what(), remedy.empty() ? "" : "; ", remedy));
  }
  return found;
}

const policy::Rule* GitStatus::rule_for(const GitPath& path) const {
  const policy::Verdict& verdict = matcher_->walk(path.path, false).verdict;
  return verdict.winner > policy::Class::allow && !verdict.rules.empty() ? &watching_.at(verdict.rules[0]) : nullptr;
}

std::set<std::string> guarded_commits(const std::vector<GitPath>& paths) {
  std::set<std::string> ids;
  for (const GitPath& path : paths) {
    if (path.guarded) ids.insert(path.commits.begin(), path.commits.end());
  }
  return ids;
}

}  // namespace stage::stager
