#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/tree_merge.h"

// The arguments of replay(), which is `git rebase` without a work tree, an index or a ref. All ids are full commit ids.
namespace stage::stager {

struct ReplayRequest {
  std::vector<std::string> upstream;  // commits that these or `onto` reach are not replayed
  std::string tip;
  std::string onto;  // if empty, each commit stays on its parents, which is only useful to sign them
  // The user's real work tree. Its configuration names the committer, the signing key and the merge drivers.
  std::string work_tree;
  bool stops_at_conflict = true;
  Winner winner = Winner::neither;  // who wins a conflict that does not stop it; with `neither`, markers are committed
  bool signs = false;
};

struct ReplayConflict {
  std::string commit;
  std::string subject;  // untrusted: escape it before printing
  std::vector<std::string> paths;
};

struct Replayed {
  std::optional<std::string> tip;  // the new tip; nullopt if the replay stopped at a conflict
  std::vector<ReplayConflict> conflicts;
  // Maps each commit of the range to its new version, or to its new parent if it was dropped.
  std::map<std::string, std::string> rewritten;
  size_t kept = 0;
  size_t dropped = 0;
};

// Replays the commits of the request. Each keeps its author and message. A commit that is on top of `onto` already
// keeps its id too, unless it is to be signed. A commit whose change `onto` has already is dropped, but one that was
// empty to begin with stays.
//
// A merge keeps its result, including the conflicts that its author resolved. It stays a merge if it joins two branches
// within the range. A merge of upstream becomes an ordinary commit, or is dropped if it adds nothing.
//
// `objects` is a scratch repository, such as Repository::objects(); the new objects are written there. Throws Error if
// git fails, or cannot sign.
Replayed replay(const Git& objects, const ReplayRequest& request);

struct NewCommit {
  std::string tree;
  std::vector<std::string> parents;
  std::string message;
  std::string author;    // "NAME <EMAIL> SECONDS ZONE"; if empty, the user at the present time
  std::string encoding;  // the encoding of the author and the message; empty for UTF-8
};

// Writes a commit into `objects_directory`, and returns its id. The committer is the user that the real `work_tree`
// configures.
std::string commit_as_user(const std::string& work_tree, const std::string& objects_directory, const NewCommit& commit,
                           bool signs);

}  // namespace stage::stager
