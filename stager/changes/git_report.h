#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "stager/changes/changes.h"
#include "stager/git/queries.h"

// What happened in each git directory of a stage: which refs moved, and the commits that they bring.
namespace stage::stager {

// A ref or a HEAD that the stage has moved. A value is an object's id or "ref: NAME", and nothing for no such ref.
struct MovedRef {
  std::string name;                 // "refs/heads/main", "HEAD", "worktrees/NAME/HEAD"
  std::optional<std::string> from;  // what the workspace has now
  std::optional<std::string> to;
  bool diverged = false;        // the workspace has moved it too
  std::string phrase;           // safe for a terminal: "2 commits on main", "new branch fix, 1 commit"
  std::vector<Commit> dropped;  // the user's commits that a branch would leave behind, newest first
};

// A commit that only the stage has.
struct StagedCommit : Commit {
  size_t ref = 0;              // the first of GitReport::refs that reaches it
  bool is_fetched = false;     // only remote-tracking refs reach it; its paths are not read
  bool is_stash_part = false;  // it holds the index or the untracked files of a stash
};

struct GitReport {
  std::string directory;  // ".git", "vendor/lib/.git", or "" for the root of the git volume
  std::string work_tree;  // where the paths of its commits start, as a path in the workspace
  std::shared_ptr<Repository> repository;

  // News other than moved refs, safe for a terminal: "new repository", "index changed"
  std::vector<std::string> notes;
  std::vector<MovedRef> refs;                // branches first
  std::vector<StagedCommit> commits;         // newest first: each comes before its parents
  std::vector<std::string> changed_indexes;  // the checkouts whose index has other entries, not only new file times
  std::vector<std::string> index_flags;      // as changed_index_flags() words them
  std::optional<Error> failure;              // set if git failed, so that the report is incomplete

  // Never empty: the notes, then a phrase for each of the first few index flags and refs.
  std::vector<std::string> phrases() const;
};

// One for each git directory with changes that are not guarded, in either volume. It runs git only where a ref has
// moved, and reads no commit's paths. The snapshot must outlive the reports.
std::vector<GitReport> report_git(const Changes& changes, const layer::Snapshot& snapshot);

// Sets the paths of the commits that are not fetched.
void read_paths(GitReport& report);

// Counts the commits that were made in the stage. Fetched commits and the parts of a stash do not count.
size_t count_commits(const std::vector<GitReport>& reports);

// The first seven digits of an object's id.
std::string short_id(std::string_view id);

}  // namespace stage::stager
