#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/git/repository.h"
#include "stager/history/plan.h"
#include "stager/history/snapshots.h"
#include "stager/pin/base_draft.h"
#include "stager/sync/sync.h"

// The part of a sync that is git's: the stage's refs, HEAD and index, on the new base.
namespace stage::stager {

// A git command is at work in the view. It may be over in a moment.
struct GitIsBusy : Error {
  using Error::Error;
};

// What a commit has at a path. The mode is 0 for nothing.
struct CommittedFile {
  uint32_t mode = 0;
  std::string id;
};
using CommittedFiles = std::map<std::string, CommittedFile, std::less<>>;

struct GitMove {
  // Where the stage's last commit differs from its base, before and after the replay. Uncommitted edits are carried
  // from the one to the other, as `git rebase --autostash` does.
  CommittedFiles committed, replayed;
  // paths at which the replay settled a conflict for the stage, and which are to get markers
  std::set<std::string, std::less<>> disputed;
  // Reads the bytes of a committed file: as git stores them, or with `is_converted` as a checkout would write them.
  std::function<std::string(const std::string& path, const CommittedFile& file, bool is_converted)> read;

  // The git directories whose refs and index are made anew, each with its checkout.
  std::vector<layer::PinnedRepository> repositories;
  // The files that the view is to have in those directories in place of the new base's. A file without bytes is
  // deleted.
  std::map<Place, std::optional<std::string>> files;

  // True for a staged path that the new base, or `files`, supersedes.
  bool supersedes(const Place& place) const;
};

// Adds conflicts and counts to the report. Throws GitIsBusy, or Error for a merge or rebase that waits for the agent.
GitMove move_git(Snapshots& old, BaseDraft& draft, const SyncOptions& options, SyncReport& report);

}  // namespace stage::stager
