#pragma once

#include <map>
#include <vector>

#include "stager/apply/commit/prepare.h"
#include "stager/apply/later_edit.h"
#include "stager/git/outcome.h"
#include "stager/history/snapshots.h"

namespace stage::stager {

// True for the move of an object, and of a directory that holds objects. Undo leaves those that are in the
// workspace, since anything that the user has done may lean on them. A repository that the apply made goes whole.
bool outlasts_undo(const Plan& applied, const PlannedMove& move, const Roots& roots);

// True if the workspace's index has the rows that the apply gave it. A refresh moves rows between the two files of a
// split index, so its digest does not tell.
bool is_refreshed_split_index(const Plan& applied, const Place& index, const Roots& roots);

// What git needs of the undo of an apply, beyond the reversal of each file.
class GitReversal {
 public:
  // The apply `finished` at that time.
  GitReversal(const Plan& applied, Time finished, Snapshots& snapshots);

  // Adds an edit for each later use of git that the drafts would break, and a draft for objects that they need back.
  void check(std::vector<Draft>& drafts, std::vector<LaterEdit>& edits) const;
  // Once the drafts are carried out: the checkouts and branches that they have moved.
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
  std::map<Place, Before> repositories_;  // those that the apply changed
};

}  // namespace stage::stager
