#pragma once

#include "data/workspace_lower.h"
#include "layer/requests.h"

namespace stage::layer {

// The Lower for changes that a server stores. A server hears of each deletion at once, and so may look at a directory
// while `git clean -d` is halfway through it. This one says "not yet" until the directory has been still for a moment.
class ServerLower : public WorkspaceLower {
 public:
  ServerLower(const Workspace& workspace, const DataStore& data, RecentDeletions deletions = RecentDeletions::wait)
      : WorkspaceLower(workspace, data), deletions_(deletions) {}

  bool outlasts(std::string_view directory, std::string_view deleted) const override;
  // True if outlasts() has said "not yet", so the same question should be asked again later.
  bool is_undecided() const { return is_undecided_; }

 private:
  const RecentDeletions deletions_;
  mutable bool is_undecided_ = false;
};

}  // namespace stage::layer
