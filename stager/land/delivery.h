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

// Everything that must reach the workspace before a ref may point to a commit of the stage's. That is its objects, and
// the submodule commits that it records. Those get a ref in their submodule, to keep them from `git gc`.
class Delivery {
 public:
  // The objects that `others` reach are delivered too, but they are not checked for guards, and get no ref.
  Delivery(StagedCheckout& checkout, const policy::Rules& rules, const std::string& tip, const ObjectIds& others = {},
           const LfsFiles& new_lfs_files = {});

  const Shipment& shipment() const { return shipments_.front(); }
  // Returns the guarded paths that the new commits change, even if a later commit changes them back.
  const std::set<std::string>& guarded() const { return guarded_; }
  // Adds to guarded() those of `changes` that a guard holds. Their paths are relative to `top`.
  void check_guards(const std::string& top, const std::vector<PathChange>& changes);
  // Returns messages for the user, escaped for a terminal.
  const std::vector<std::string>& notes() const { return notes_; }

  // Drafts the objects and the submodules' refs, and returns those refs. This object must outlive the drafts.
  std::vector<RefUpdate> add_to(DraftSet& drafts, const std::string& message) const;
  // Throws ConcurrentChange if the user's git has since pruned an object that the delivery depends on.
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
