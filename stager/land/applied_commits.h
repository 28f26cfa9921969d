#pragma once

#include <string>
#include <vector>

#include "data/area.h"
#include "stager/land/checked_out_files.h"
#include "stager/land/uncommitted.h"

namespace stage::stager {

// Works out what leaves a live stage when `apply --rebase` takes its commits. Its HEAD, branch and index leave, so that
// the view follows the workspace again, and so does each file that is as it was committed. A file with later edits
// stays, with the applied version as its base. Other branches, tags and stashes stay too.
class AppliedCommits {
 public:
  // Throws Error, with the exit code of a conflict, if other refs would have to stay in a file that also holds the
  // branch.
  AppliedCommits(StagedCheckout& checkout, const Uncommitted& uncommitted);

  // Throws the same if the agent has reverted a committed change without a commit, since the view would lose that
  // reversal. `changes` are the stage's, and `merged` are the files that keep an edit of the user's.
  void require_nothing_taken_back(const Changes& changes, const std::vector<std::string>& merged,
                                  DraftSet& drafts) const;

  // Returns the objects that the view's HEAD and index need. They leave the stage, so the workspace must get them in
  // case git is still working in the view.
  ObjectIds objects_in_use();

  // Returns the plan's settlements: what happens to each staged path. `drafts` holds all that the workspace is to get.
  // Any new file data is written to `area`, and synced.
  std::vector<Settlement> settlements(const Shipment& shipment, DraftSet& drafts, layer::Area& area);

 private:
  void settle_git_files(const DraftSet& drafts, std::vector<Settlement>& settlements) const;
  bool leaves(std::string_view name) const;
  void settle_file(const std::string& path, const CheckedOutFiles& committed, DraftSet& drafts, layer::Area& area,
                   std::vector<Settlement>& settlements) const;

  StagedCheckout& checkout_;
  const CheckoutHead head_;
  const Uncommitted& uncommitted_;
  IndexEntries committed_;  // each path that a commit changes, with its entry in the last commit
  RefMap staying_;
};

}  // namespace stage::stager
