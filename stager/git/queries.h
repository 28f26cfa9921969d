#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/repository.h"

// Queries about the commits and indexes of a Repository. Each throws Error if git cannot answer.
namespace stage::stager {

using ObjectIds = std::vector<std::string>;

// A path, relative to the top of the work tree, at which two trees or indexes differ.
struct PathChange {
  std::string path;
  uint32_t old_mode = 0;  // 0100644, 0100755, 0120000 or 0160000; 0 if the path was added
  uint32_t new_mode = 0;  // 0 if the path was deleted
  std::string old_id;     // empty where the mode is 0
  std::string new_id;
};

struct Commit {
  std::string id;
  ObjectIds parents;
  std::string author;  // untrusted, like the subject: escape both before printing
  std::string subject;
  std::vector<PathChange> paths;  // empty until read_paths()
};

// Returns the object ids that the refs hold, without duplicates. Symbolic refs are skipped.
ObjectIds tips_of(const RefMap& refs);
// Returns those of `ids` that the repository has, in their order.
ObjectIds existing_objects(Repository& repository, const ObjectIds& ids);
// Follows annotated tags, and returns the final object for each of `ids`, or "" where that is missing.
ObjectIds peel(Repository& repository, const ObjectIds& ids);
// Returns the commits of a side's stash list, newest first. Git keeps all but the first only in the reflog of
// refs/stash.
ObjectIds stashes_of(Repository& repository, GitSide side);
// Returns the stashes that were made in the stage, leaving out those that the user had before.
ObjectIds stashes_made_in_stage(Repository& repository);

// Returns the commits that `tips` reach and `known` do not, children first. An id in `known` that the repository lacks
// is ignored.
std::vector<Commit> commits_between(Repository& repository, const ObjectIds& known, const ObjectIds& tips);
// Returns the commits that `tips` reach, and that the workspace's refs, HEADs and stashes do not reach now. That
// includes any that the user has dropped since the stage built on them.
std::vector<Commit> commits_new_to_workspace(Repository& repository, const ObjectIds& tips);
// Like commits_new_to_workspace(), but also leaves out the commits that the user had when the stage started from them
// (GitSide::base).
std::vector<Commit> commits_only_in_stage(Repository& repository, const ObjectIds& tips);
// Fills Commit::paths with what each commit changes. For a merge, those are the paths at which it differs from every
// parent.
void read_paths(Repository& repository, std::vector<Commit>& commits);
// Returns the paths at which two commits differ. Nullopt stands for the empty tree.
std::vector<PathChange> paths_between(Repository& repository, const std::optional<std::string>& from,
                                      const std::optional<std::string>& to);

// True if `ancestor` is `descendant` or one of its ancestors. False if either is missing, or is no commit.
bool is_ancestor(Repository& repository, const std::string& ancestor, const std::string& descendant);
// Returns git's message if an object that `tips` reach is missing, and else nullopt. Objects that the workspace's refs
// reach are not checked.
std::optional<std::string> find_missing_object(Repository& repository, const ObjectIds& tips);

// These are the queries above for a caller that has a Git and no Repository.
ObjectIds existing_objects(const Git& git, const ObjectIds& ids);
std::vector<Commit> commits_between(const Git& git, const ObjectIds& known, const ObjectIds& tips);
void read_paths(const Git& git, std::vector<Commit>& commits);
std::vector<PathChange> paths_between(const Git& git, const std::optional<std::string>& from,
                                      const std::optional<std::string>& to);
bool is_ancestor(const Git& git, const std::string& ancestor, const std::string& descendant);
// Formats the ids for git's `--stdin`: one a line, each after `prefix`.
std::string id_lines(const ObjectIds& ids, std::string_view prefix = {});

struct IndexEntry {
  uint32_t mode = 0;
  std::string id;
  bool unmerged = false;     // if true, `mode` and `id` are those of the conflict's last entry
  bool is_left_out = false;  // the skip-worktree flag, as of a sparse checkout; comparisons ignore it
  bool operator==(const IndexEntry& other) const {
    return mode == other.mode && id == other.id && unmerged == other.unmerged;
  }
};
using IndexEntries = std::map<std::string, IndexEntry, std::less<>>;

// Returns every entry of a side's index, even a split or sparse one. The result is empty if the side has no index.
IndexEntries read_index(Repository& repository, GitSide side, const std::string& checkout = {});
IndexEntries read_index(const Git& git);
// Returns every file of a commit, as index entries. Nullopt stands for the empty tree.
IndexEntries read_tree(const Git& git, const std::optional<std::string>& commit);
// Returns a digest of the index's entries that does not depend on how git stores them.
Digest digest_of_listing(const Git& git);
// Sets these entries in the index that `git` uses, and writes it neither split nor sparse. An entry with the mode 0 is
// removed.
void update_index(const Git& git, const IndexEntries& entries);
// Returns the paths at which the index of `to` differs from that of `from`.
std::vector<PathChange> index_changes(Repository& repository, GitSide from, GitSide to,
                                      const std::string& checkout = {});
// Returns the paths at which a side's index differs from its own HEAD, as `git diff --cached` does.
std::vector<PathChange> uncommitted_in_index(Repository& repository, GitSide side, const std::string& checkout = {});

}  // namespace stage::stager
