#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/tree_merge.h"

// `git rebase` without a work tree, an index or a ref. All ids are full ids of commits.
namespace stage::stager {

struct ReplayRequest {
  std::vector<std::string> upstream;  // what these reach is not replayed, and nor is what `onto` reaches
  std::string tip;
  std::string onto;  // empty leaves each commit on the parents that it has, which only serves to sign them
  // The user's real work tree. Its configuration names the committer, the signing key and the merge drivers.
  std::string work_tree;
  bool stops_at_conflict = true;
  Winner winner = Winner::neither;  // if it goes on. With neither, the markers are committed
  bool signs = false;
};

struct ReplayConflict {
  std::string commit;
  std::string subject;  // untrusted
  std::vector<std::string> paths;
};

struct Replayed {
  std::optional<std::string> tip;  // nothing if it stopped at a conflict
  std::vector<ReplayConflict> conflicts;
  // For each commit of the range, the one that stands for it now. For a dropped one that is its new parent.
  std::map<std::string, std::string> rewritten;
  size_t kept = 0;
  size_t dropped = 0;
};

// Each commit keeps its author and message. One that lies on `onto` already keeps its id too, unless it is to be
// signed. One whose change `onto` has already is dropped; one that was empty to begin with stays.
//
// A merge keeps its outcome, with the conflicts that its author settled. It stays a merge if it joins two lines of the
// range. A merge of upstream becomes an ordinary commit, or is dropped if it adds nothing.
//
// `objects` is a scratch repository, such as Repository::objects(); the new objects are written there. Throws Error if
// git fails, or cannot sign.
Replayed replay(const Git& objects, const ReplayRequest& request);

struct NewCommit {
  std::string tree;
  std::vector<std::string> parents;
  std::string message;
  std::string author;    // "NAME <EMAIL> SECONDS ZONE"; empty for the user, now
  std::string encoding;  // of the author and the message; empty for UTF-8
};

// Writes a commit into `objects_directory`, with the user of the real `work_tree` as its committer. Gives its id.
std::string commit_as_user(const std::string& work_tree, const std::string& objects_directory, const NewCommit& commit,
                           bool signs);

}  // namespace stage::stager
