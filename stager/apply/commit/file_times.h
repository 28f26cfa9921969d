#pragma once

#include <vector>

#include "stager/apply/commit/prepare.h"

// New times for the files to which an apply or undo brings other bytes: see history/new_times.h. They are given once
// the files are in place, so that they are later than any build that read the old ones.
namespace stage::stager {

// Sets PlannedMove::time_rank for the prepared drafts that ask for it, and for other names of their files.
void plan_new_times(std::vector<Draft>& drafts, const Roots& roots);

// After the plan's commit, whose time the images have. A file that the user has saved since is left alone.
void give_new_times(const Plan& plan, const Roots& roots);

// For an undo that keeps times: a file that the apply only renamed or linked is itself the inode that goes back, so it
// gets its old time again beforehand.
void take_back_new_times(const Plan& applied, const Roots& roots);

// Undo knows a file that was only renamed by its time. So the times that undos have given are kept, to tell them from
// edits.
void remember_new_times(const store::Stage& stage, const Plan& undo);
bool is_time_of_an_undo(const store::Stage& stage, Time mtime);

}  // namespace stage::stager
