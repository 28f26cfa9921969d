#pragma once

#include <string>

#include "state/lower.h"
#include "state/state.h"

// Many states show the same view today, and differ in what they show once the user changes the workspace. The normal
// form is the one that holds back the least, so that whatever is no change of the stage's follows the workspace:
//  - A file that equals its base again borrows from the workspace, and keeps only its times. It goes when the
//    workspace's does. One that merely equals the workspace stays: the user may only be trying the change out.
//  - A directory borrows from the workspace directory of its name, whoever made it, unless that one has moved.
//  - What expansion.h has staged goes again when the workspace no longer has it, so a checkpoint changes no outcome.
// A file with kHeld is left as it is.
namespace stage::layer {

// False if normalize_entry() would find nothing to do, whatever the workspace holds. It asks only the state.
bool may_follow_workspace(const State& state, const std::string& view_path, const Record& record);

// The steps that bring one entry to normal form, if the directories above it are. Its record keeps its id, or the entry
// goes with all that is under it. A file is left alone while the workspace has its base, since it shows the same.
Transaction normalize_entry(const State& state, const std::string& view_path, const Lower& lower);

// Does that for every entry, and then expands the state.
void catch_up(State& state, const Lower& lower);
// Does it for every entry, also for the files that were left alone. True if it changed any.
bool normalize(State& state, const Lower& lower);

// The part of that which takes an entry out of a moved directory, if the user has since taken it out of the origin.
Transaction drop_if_vanished(const State& state, const Record& moved, Name name, const Lower& lower);

// A directory that shows the same attributes, but only its entries.
Record without_borrowing(const Record& directory, const Lower& lower);

}  // namespace stage::layer
