#pragma once

#include <functional>
#include <vector>

#include "layer/snapshot.h"
#include "stager/history/plan.h"

// The applies, discards and restores that have happened since a checkpoint. The checkpoint's own bases are out of date
// wherever something was applied, so `apply --at` and `restore` need those plans. They are kept in the stage's `past`
// directory for as long as an older checkpoint exists, even after the undo history has dropped them.
namespace stage::stager {

// Keeps the plan that is stored in `directory`, by hard links.
void remember_action(const store::Stage& stage, const Plan& plan, const std::string& directory);
void forget_action(const store::Stage& stage, const Plan& plan);
// Removes the plans that are older than every checkpoint.
void forget_outlived_actions(const store::Stage& stage);
// The directories of all kept plans.
std::vector<std::string> past_action_directories(const store::Stage& stage);

// Returns a test of whether a verb took a path out of the stage between two marks. If so, what is staged there at the
// second mark is unrelated to the first. Nothing is read until the test is first called.
std::function<bool(const Place& place)> unstaged_between(const store::Stage& stage, uint32_t first, uint32_t second);

enum class Purpose { apply, restore };
// Returns an amendment that brings a checkpoint's Snapshot up to date: it settles the later applies in it, as if the
// checkpoint had been the stage. For a restore, an applied file stays staged if the workspace no longer has that
// version.
layer::Snapshot::Amendment as_of_now(const store::Stage& stage, uint32_t checkpoint, Purpose purpose);

}  // namespace stage::stager
