#pragma once

#include <string>
#include <vector>

#include "data/area.h"
#include "stager/land/checked_out_files.h"
#include "stager/land/uncommitted.h"

namespace stage::stager {

// What a live stage lets go of when `apply --rebase` takes its commits: its HEAD, branch and index, so that the view
// follows the workspace again, and each file that is as it was committed. A file with later edits stays, and has the
// applied version for its base. Other branches, tags and stashes stay too.
class AppliedCommits {
 public:
  // Throws an Error with the exit code of a conflict if those cannot stay without the branch.
  AppliedCommits(StagedCheckout& checkout, const Uncommitted& uncommitted);

  // The same if the view would lose the reversal of a committed change. `changes` are the stage's, and `merged` the
  // files that keep an edit of the user's.
  void require_nothing_taken_back(const Changes& changes, const std::vector<std::string>& merged,
                                  DraftSet& drafts) const;

  // The objects that leave the stage and may still be needed, if git is at work in the view.
  ObjectIds objects_in_use();

  // `drafts` holds all that the workspace is to get. The bytes that the settlements name are durable in `area`.
  std::vector<Settlement> settlements(const Shipment& shipment, DraftSet& drafts, layer::Area& area);

 private:
  void settle_git_files(const DraftSet& drafts, std::vector<Settlement>& settlements) const;
  bool leaves(std::string_view name) const;
  void settle_file(const std::string& path, const CheckedOutFiles& committed, DraftSet& drafts, layer::Area& area,
                   std::vector<Settlement>& settlements) const;

  StagedCheckout& checkout_;
  const CheckoutHead head_;
  const Uncommitted& uncommitted_;
  IndexEntries committed_;  // each path that a commit changes, as the last one has it
  RefMap staying_;
};

}  // namespace stage::stager
