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
  std::optional<std::string> commit;  // the commit's full id; without one, the workspace is pinned as it is now
  std::string branch;                 // a branch to create at the base and check out; may be empty
  std::vector<std::string> held;      // ignored paths that are pinned too
  // The id of the base that this one replaces in a sync, or 0.
  uint32_t previous = 0;
};

// The commit that a revision names in the workspace's repository; nothing for kNow. Throws Error, with a remedy that
// names `flag`, if there is no such commit or no repository.
std::optional<std::string> resolve_base(const store::Stage& stage, const std::string& revision, std::string_view flag);
// Throws Error for a branch name that git refuses, that exists, or that clashes with an existing one, as a/b does with
// a.
void require_free_branch(const store::Stage& stage, const std::string& branch);

// Returns a draft that is complete, but not yet published.
std::unique_ptr<BaseDraft> pin_workspace(const store::Stage& stage, const PinRequest& request);

// As Stage::create, for a stage on a new base.
bool create_pinned_stage(const store::Stage& stage, const PinRequest& request,
                         const std::function<void(const std::string& directory)>& fill = {});

// The base that a stage has now, or null for a live stage. Only a pinned stage's journal is replayed for this.
std::shared_ptr<const layer::PinnedBase> base_of(const store::Stage& stage);

}  // namespace stage::stager
