#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/changes/classifier.h"
#include "stager/land/shipment.h"

namespace stage::stager {

// What has to reach the workspace before a ref may name a commit of the stage's: its objects, and the commits that it
// records of each submodule, which get a ref there to keep them from `git gc`.
class Delivery {
 public:
  // The objects that `others` reach come along, but are neither looked at nor kept.
  Delivery(StagedCheckout& checkout, const policy::Rules& rules, const std::string& tip, const ObjectIds& others = {},
           const LfsFiles& new_lfs_files = {});

  const Shipment& shipment() const { return shipments_.front(); }
  // The guarded paths that a commit changes which is new to the user, even if a later one changes them back.
  const std::set<std::string>& guarded() const { return guarded_; }
  // Adds to those.
  void check_guards(const std::string& top, const std::vector<PathChange>& changes);
  // Safe for a terminal.
  const std::vector<std::string>& notes() const { return notes_; }

  // Returns the refs that it makes in submodules. This must outlive the drafts.
  std::vector<RefUpdate> add_to(DraftSet& drafts, const std::string& message) const;
  // Throws Overtaken if the user's git has since pruned an object that it leans on.
  void require_still_whole() const;

 private:
  void ship(StagedCheckout& checkout, const ObjectIds& tips, const ObjectIds& others, const LfsFiles& new_lfs_files);
  void ship_submodule(const StagedCheckout& parent, const std::string& path, const ObjectIds& commits);

  Classifier classifier_;
  std::vector<std::unique_ptr<StagedCheckout>> submodules_;
  std::deque<Shipment> shipments_;
  std::vector<RefUpdate> refs_;
  std::set<std::string> guarded_;
  std::vector<std::string> notes_;
};

}  // namespace stage::stager
