#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stager/pin/base_draft.h"

// Making pinned bases, and stages that have one.
namespace stage::stager {

constexpr std::string_view kNow = "now";

struct PinRequest {
  std::optional<std::string> commit;  // its full id; without one, the workspace as it is now
  std::string branch;                 // to be made there, and checked out
  std::vector<std::string> held;      // ignored paths that hold still too
  // The base whose place it takes under a view, or 0.
  uint32_t previous = 0;
};

// The commit that a revision names in the workspace's repository; nothing for kNow. Throws Error, with a remedy that
// names `flag`, if there is no such commit or no repository.
std::optional<std::string> resolve_base(const store::Stage& stage, const std::string& revision, std::string_view flag);
// Throws Error for a name that git refuses, or that the repository has or cannot have beside its branches.
void require_free_branch(const store::Stage& stage, const std::string& branch);

// The draft is complete, but not yet published.
std::unique_ptr<BaseDraft> pin_workspace(const store::Stage& stage, const PinRequest& request);

// As Stage::create, for a stage on a new base.
bool create_pinned_stage(const store::Stage& stage, const PinRequest& request,
                         const std::function<void(const std::string& directory)>& fill = {});

// The base that a stage has now. Null for a live one. It replays the journal only of a pinned stage.
std::shared_ptr<const layer::PinnedBase> base_of(const store::Stage& stage);

}  // namespace stage::stager
