#pragma once

#include <vector>

#include "stager/apply/commit/prepare.h"

// New times for the files to which an apply or undo brings other bytes: see history/new_times.h. They are given once
// the files are in place, so that they are later than any build that read the old ones.
namespace stage::stager {

// Sets `time_rank` in the prepared drafts that bring other bytes, and in the drafts for other hard links to those
// files.
void plan_new_times(std::vector<Draft>& drafts, const Roots& roots);

// Gives the files the mtimes that set_new_times() has put in the plan. A file that the user has saved since is left
// alone.
void give_new_times(const Plan& plan, const Roots& roots);

// Prepares `undo --keep-times`. A file that the apply only renamed or linked goes back as the same inode, so this
// restores its old mtime first.
void take_back_new_times(const Plan& applied, const Roots& roots);

// A file that was only renamed has no digest, so undo tells by its mtime whether the user has edited it. An earlier
// undo may have changed that mtime too. These two record such times, so that they are not mistaken for edits.
void remember_new_times(const store::Stage& stage, const Plan& undo);
bool is_time_of_an_undo(const store::Stage& stage, Time mtime);

}  // namespace stage::stager
