#pragma once

#include <map>
#include <vector>

#include "stager/apply/commit/prepare.h"
#include "stager/apply/later_edit.h"
#include "stager/git/outcome.h"
#include "stager/history/snapshots.h"

namespace stage::stager {

// True for the move of a git object, or of a directory of objects. Undo leaves those in the workspace, since the user's
// later commits may need them. A repository that the apply created is removed whole.
bool outlasts_undo(const Plan& applied, const PlannedMove& move, const Roots& roots);

// True if the workspace's index still has the entries that the apply gave it. A refresh moves entries between the two
// files of a split index, so the file's digest cannot tell.
bool is_refreshed_split_index(const Plan& applied, const Place& index, const Roots& roots);

// The checks and additions that git needs when an apply is undone, beyond putting each file back.
class GitReversal {
 public:
  // `finished` is the time at which the apply was committed.
  GitReversal(const Plan& applied, Time finished, Snapshots& snapshots);

  // Adds to `edits` each later use of git that carrying out the drafts would break. Adds to `drafts` a pack with any
  // pruned objects that the old refs need.
  void check(std::vector<Draft>& drafts, std::vector<LaterEdit>& edits) const;
  // Call this after the drafts have been carried out. Returns the checkouts and branches that they have moved.
  std::vector<GitOutcome> outcomes() const;

 private:
  struct Before {
    std::vector<CheckoutMove> checkouts;  // `after` is not set
    RefMap branches;
    RefMap set_aside_refs;
  };

  void check_checkout(const Place& repository, const CheckoutMove& move, std::vector<LaterEdit>& edits) const;
  void check_packed_refs(const Place& repository, std::vector<LaterEdit>& edits) const;
  void check_objects(const Place& repository, std::vector<Draft>& drafts, std::vector<LaterEdit>& edits) const;

  const Plan& applied_;
  const Time finished_;
  Snapshots& snapshots_;
  std::map<Place, Before> repositories_;  // the repositories that the apply changed
};

}  // namespace stage::stager
