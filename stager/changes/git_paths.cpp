#include "stager/changes/git_paths.h"

#include <algorithm>
#include <map>
#include <set>

namespace stage::stager {
namespace {

constexpr uint32_t kSubmoduleMode = 0160000;

// What the stage has done to an index, and the workspace has not.
std::vector<PathChange> changes_in_index(Repository& repository, const std::string& checkout) {
  const GitFile index(repository.snapshot(), join(repository.directory(), join(checkout, "index")));
  if (!index.in_workspace()) return uncommitted_in_index(repository, GitSide::stage, checkout);
  std::vector<PathChange> changes = index_changes(repository, GitSide::workspace, GitSide::stage, checkout);
  if (!compare_index(index).in_workspace || !index.in_base()) return changes;
  std::set<std::string> by_stage;
  for (PathChange& change : index_changes(repository, GitSide::base, GitSide::stage, checkout)) {
    by_stage.insert(std::move(change.path));
  }
  std::erase_if(changes, [&](const PathChange& change) { return !by_stage.contains(change.path); });
  return changes;
}

class PathFinder {
 public:
  PathFinder(const GitReport& report, Classifier& classifier) : report_(report), classifier_(classifier) {}

  // Older commits first, and the indexes last, for which `commit` is null.
  void add(const PathChange& change, const StagedCommit* commit) {
    const std::string name = join(report_.work_tree, change.path);
    const auto [place, is_first] = paths_.try_emplace(name);
    GitPath& path = place->second;
    if (is_first) {
      path.path = name;
      path.ignored = classifier_.ignores(name, std::max(change.old_mode, change.new_mode) == kSubmoduleMode);
      if (change.old_mode == 0) path.kind = Kind::added;
    }
    for (const uint32_t mode : {change.old_mode, change.new_mode}) {
      path.guarded = path.guarded || (mode != 0 && classifier_.guards(name, mode));
    }
    if (commit == nullptr && !is_first) return;
    if (commit != nullptr) path.commits.push_back(commit->id);
    if (path.kind == Kind::added) {
      path.is_deleted_again = change.new_mode == 0;
    } else {
      path.kind = change.new_mode == 0 ? Kind::deleted : Kind::modified;
    }
  }

  std::vector<GitPath> finish(const Changes& changes) {
    for (const Change& change : changes) {
      if (change.ignored) continue;  // `status` folds it away, and `diff` leaves it out
      const bool is_renamed = change.kind == Kind::renamed;
      compare(change.path, is_renamed || change.kind == Kind::added || change.kind == Kind::type_changed);
      if (is_renamed) compare(change.old_path, false);
    }
    std::vector<GitPath> found;
    found.reserve(paths_.size());
    for (auto& [name, path] : paths_) found.push_back(std::move(path));
    return found;
  }

 private:
  // To say "modified" of the user's untracked file does not say that git now has all of it.
  void compare(const std::string& name, bool is_new_in_work_tree) {
    const auto found = paths_.find(name);
    if (found != paths_.end()) found->second.is_listed |= found->second.kind != Kind::added || is_new_in_work_tree;
  }

  const GitReport& report_;
  Classifier& classifier_;
  std::map<std::string, GitPath> paths_;
};

}  // namespace

std::vector<GitPath> find_git_paths(GitReport& report, const Changes& changes, Classifier& classifier) {
  PathFinder finder(report, classifier);
  try {
    read_paths(report);
    for (auto commit = report.commits.rbegin(); commit != report.commits.rend(); ++commit) {
      for (const PathChange& change : commit->paths) finder.add(change, &*commit);
    }
    for (const std::string& checkout : report.changed_indexes) {
      for (const PathChange& change : changes_in_index(*report.repository, checkout)) finder.add(change, nullptr);
    }
  } catch (const Error& error) {
    if (!report.failure) report.failure = error;
  }
  return finder.finish(changes);
}

}  // namespace stage::stager
