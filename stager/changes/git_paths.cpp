#include "stager/changes/git_paths.h"

#include <algorithm>
#include <map>
#include <set>

#include "stager/git/checkouts.h"
#include "stager/git/conventions.h"

namespace stage::stager {
namespace {

// The entries of a checkout's index that differ from the workspace's because the stage changed them, and not because
// the user did.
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

// Maps the HEAD and the branch of each of the repository's other worktrees to that worktree's top directory. A worktree
// that the stage added is left out: all its files count as added, whatever its commits change.
std::map<std::string, std::string> nested_work_trees(const GitReport& report) {
  const layer::Snapshot& snapshot = report.repository->snapshot();
  std::map<std::string, std::string> tops;
  std::optional<Refs> refs;
  for (const Checkout& checkout : checkouts_of(snapshot, report.directory)) {
    if (!checkout.in_workspace || !checkout.in_view || !checkout.top || checkout.top == report.work_tree) continue;
    if (!refs) refs.emplace(snapshot, report.directory);
    const std::string head = join(checkout.name, "HEAD");
    tops.emplace(head, *checkout.top);
    const std::string branch = branch_in(refs->compare(head).stage);
    if (!branch.empty()) tops.emplace(branch, *checkout.top);
  }
  return tops;
}

class PathFinder {
 public:
  PathFinder(const GitReport& report, Classifier& classifier) : report_(report), classifier_(classifier) {}

  // Call this for older commits first, and last for the indexes, with a null `commit`. `top` is the work tree whose
  // files should show the change.
  void add(const PathChange& change, const StagedCommit* commit, const std::string& top) {
    const std::string name = join(report_.work_tree, change.path);
    const auto [place, is_first] = paths_.try_emplace(name);
    files_[name].insert(join(top, change.path));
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
    if (paths_.empty()) return {};
    std::map<std::string_view, bool> listed;  // true for what is new in the work tree
    for (const Change& change : changes) {
      if (change.ignored) continue;  // `status` folds it away, and `diff` leaves it out
      const bool is_renamed = change.kind == Kind::renamed;
      listed[change.path] |= is_renamed || change.kind == Kind::added || change.kind == Kind::type_changed;
      if (is_renamed) listed.try_emplace(change.old_path, false);
    }
    std::vector<GitPath> found;
    found.reserve(paths_.size());
    for (auto& [name, path] : paths_) {
      // If the agent edits and commits the user's untracked file, the list of changes says only "modified". That hides
      // that the whole file is now in git, so the path does not count as listed.
      const bool must_be_new = path.kind == Kind::added;
      path.is_listed = std::ranges::all_of(files_.at(name), [&](const std::string& file) {
        const auto change = listed.find(file);
        return change != listed.end() && (change->second || !must_be_new);
      });
      found.push_back(std::move(path));
    }
    return found;
  }

 private:
  const GitReport& report_;
  Classifier& classifier_;
  std::map<std::string, GitPath> paths_;
  // For each path, its file in each work tree where it was changed.
  std::map<std::string, std::set<std::string>> files_;
};

}  // namespace

std::vector<GitPath> find_git_paths(GitReport& report, const Changes& changes, Classifier& classifier) {
  PathFinder finder(report, classifier);
  try {
    read_paths(report);
    const auto nested = nested_work_trees(report);
    const auto top_of = [&](const std::string& ref) {
      return nested.contains(ref) ? nested.at(ref) : report.work_tree;
    };
    for (auto commit = report.commits.rbegin(); commit != report.commits.rend(); ++commit) {
      const std::string top = top_of(report.refs.at(commit->ref).name);
      for (const PathChange& change : commit->paths) finder.add(change, &*commit, top);
    }
    for (const std::string& checkout : report.changed_indexes) {
      const std::string top = top_of(join(checkout, "HEAD"));
      for (const PathChange& change : changes_in_index(*report.repository, checkout)) finder.add(change, nullptr, top);
    }
  } catch (const Error& error) {
    if (!report.failure) report.failure = error;
  }
  return finder.finish(changes);
}

}  // namespace stage::stager
