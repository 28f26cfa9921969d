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

// False if normalize_entry() would find nothing to do, whatever the workspace holds. This reads only the state, and so
// is cheap.
bool may_follow_workspace(const State& state, const std::string& view_path, const Record& record);

// The steps that bring one entry to normal form, given that the directories above it are in normal form. Either the
// record keeps its id, or the entry is removed with all that is under it. A file is left alone while the workspace
// still has its base version, since the view shows the same either way.
Transaction normalize_entry(const State& state, const std::string& view_path, const Lower& lower);

// Applies normalize_entry() to every entry, and then expands the state (see expansion.h).
void catch_up(State& state, const Lower& lower);
// Brings every entry to normal form, including the files that normalize_entry() leaves alone. True if any changed.
bool normalize(State& state, const Lower& lower);

// The steps that remove a child from a moved directory, if the user has since deleted it from the directory's origin.
Transaction drop_if_vanished(const State& state, const Record& moved, Name name, const Lower& lower);

// A copy of a borrowing directory's record that has the same attributes but no longer shows the workspace's children.
Record without_borrowing(const Record& directory, const Lower& lower);

}  // namespace stage::layer
