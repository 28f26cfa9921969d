#pragma once

#include <functional>
#include <vector>

#include "layer/snapshot.h"
#include "stager/history/plan.h"

// The applies, discards and restores that a checkpoint has outlived. A checkpoint knows nothing of them, and yet what
// they applied is what it now has in common with the workspace. Their plans are kept in the stage's `past` directory
// for as long as an older checkpoint is, whatever becomes of the undo history.
namespace stage::stager {

// For the plan that is stored in `directory`.
void remember_action(const store::Stage& stage, const Plan& plan, const std::string& directory);
void forget_action(const store::Stage& stage, const Plan& plan);
// Those that no checkpoint is older than.
void forget_outlived_actions(const store::Stage& stage);
// The directories that hold their plans.
std::vector<std::string> past_action_directories(const store::Stage& stage);

// Tells of a path whether a verb took it out of the stage between two marks, so that what is staged there at the second
// does not descend from the first. Nothing is read until it is first asked.
std::function<bool(const Place& place)> unstaged_between(const store::Stage& stage, uint32_t first, uint32_t second);

enum class Purpose { apply, restore };
// Makes of a checkpoint's Snapshot what the applies since would have made of it, had it been the stage. For a restore,
// a file that was applied stays staged if the workspace no longer has it so.
layer::Snapshot::Amendment as_of_now(const store::Stage& stage, uint32_t checkpoint, Purpose purpose);

}  // namespace stage::stager
