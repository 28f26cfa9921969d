#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/repository.h"

// Questions about the commits and indexes of a Repository. Each throws Error if git cannot answer.
namespace stage::stager {

using ObjectIds = std::vector<std::string>;

// A path, relative to the top of the work tree, at which two trees or indexes differ.
struct PathChange {
  std::string path;
  uint32_t old_mode = 0;  // git's: 0100644, 0100755, 0120000 or 0160000; 0 if it was added
  uint32_t new_mode = 0;  // 0 if it was deleted
  std::string old_id;     // empty where the mode is 0
  std::string new_id;
};

struct Commit {
  std::string id;
  ObjectIds parents;
  std::string author;  // untrusted, as the subject is
  std::string subject;
  std::vector<PathChange> paths;  // empty until read_paths()
};

// The objects that refs name directly, each once.
ObjectIds tips_of(const RefMap& refs);
// Those of `ids` that the repository has, in order.
ObjectIds existing_objects(Repository& repository, const ObjectIds& ids);
// For each of `ids`, the object that it leads to through annotated tags; "" if that is missing.
ObjectIds peel(Repository& repository, const ObjectIds& ids);
// The entries of refs/stash, newest first. All but the first live only in its reflog.
ObjectIds stashes_of(Repository& repository, GitSide side);
// The stage's entries, without those that it took over from the user.
ObjectIds stashes_made_in_stage(Repository& repository);

// The commits that `tips` reach and `known` do not, each before its parents. A missing one of `known` is passed over.
std::vector<Commit> commits_between(Repository& repository, const ObjectIds& known, const ObjectIds& tips);
// The same, where all that the workspace's refs, HEADs and stashes reach now is known. These are the commits that
// `tips` would bring, among them any that the user has dropped since the stage built on it.
std::vector<Commit> commits_new_to_workspace(Repository& repository, const ObjectIds& tips);
// The same, without those that the workspace had in the base.
std::vector<Commit> commits_only_in_stage(Repository& repository, const ObjectIds& tips);
// Sets the paths that each commit changes. For a merge, those at which it differs from every parent.
void read_paths(Repository& repository, std::vector<Commit>& commits);
// Where two commits differ. Nothing stands for the empty tree.
std::vector<PathChange> paths_between(Repository& repository, const std::optional<std::string>& from,
                                      const std::optional<std::string>& to);

// A commit is its own ancestor. False if either is missing, or is no commit.
bool is_ancestor(Repository& repository, const std::string& ancestor, const std::string& descendant);
// Nothing if every object that `tips` reach is there, else git's reason. What the workspace's refs reach is trusted.
std::optional<std::string> find_missing_object(Repository& repository, const ObjectIds& tips);

// Five of those, for any repository.
ObjectIds existing_objects(const Git& git, const ObjectIds& ids);
std::vector<Commit> commits_between(const Git& git, const ObjectIds& known, const ObjectIds& tips);
void read_paths(const Git& git, std::vector<Commit>& commits);
std::vector<PathChange> paths_between(const Git& git, const std::optional<std::string>& from,
                                      const std::optional<std::string>& to);
bool is_ancestor(const Git& git, const std::string& ancestor, const std::string& descendant);
// One a line, each after `prefix`, for `--stdin`.
std::string id_lines(const ObjectIds& ids, std::string_view prefix = {});

struct IndexEntry {
  uint32_t mode = 0;
  std::string id;
  bool unmerged = false;     // the mode and id are then those of the last of its stages
  bool is_left_out = false;  // of the work tree, as by a sparse checkout. It does not count in comparisons
  bool operator==(const IndexEntry& other) const {
    return mode == other.mode && id == other.id && unmerged == other.unmerged;
  }
};
using IndexEntries = std::map<std::string, IndexEntry, std::less<>>;

// Every file, also of a split or sparse index. Empty if the side has no index.
IndexEntries read_index(Repository& repository, GitSide side, const std::string& checkout = {});
IndexEntries read_index(const Git& git);
// The same for a commit; nothing stands for the empty tree.
IndexEntries read_tree(const Git& git, const std::optional<std::string>& commit);
// Of an index's entries, whichever way git stores them.
Digest digest_of_listing(const Git& git);
// Changes the index that `git` uses, and leaves it in one file. An entry with the mode 0 is removed.
void update_index(const Git& git, const IndexEntries& entries);
// Where the index of `to` differs from that of `from`.
std::vector<PathChange> index_changes(Repository& repository, GitSide from, GitSide to,
                                      const std::string& checkout = {});
// Where a side's index differs from its own HEAD: what `git diff --cached` lists.
std::vector<PathChange> uncommitted_in_index(Repository& repository, GitSide side, const std::string& checkout = {});

}  // namespace stage::stager
