#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "control/editor.h"
#include "stager/history/plan.h"
#include "store/stage.h"

// What `undo` can take back. Each entry is a directory in the stage's, and pins data only through marks.
namespace stage::stager {

constexpr size_t kUndoEntries = 20;
constexpr int kUndoDays = 30;

// For `restore`, once it has gone from the checkpoint `before` to the checkpoint `target`.
void record_restore(const store::Stage& stage, control::Editor& editor, uint32_t before, uint32_t target);

// The marks, of any kind, that gc must keep. Sorted.
std::vector<uint32_t> marks_needed_by_undo(const store::Stage& stage);

// Removes the entries past either limit, with their files and internal marks, and the internal marks that a killed
// command or a fork has left. Returns the bytes freed. Does nothing while the workspace is being changed.
uint64_t expire_undo_history(const store::Stage& stage, control::Editor& editor);

std::optional<Time> time_of_last_apply(const store::Stage& stage);
// The plans of the applies that began after a mark was made, newest first. None if some entry cannot be read.
std::vector<Plan> applies_after(const store::Stage& stage, uint32_t mark);

// The rest is for whoever holds the stage's Editor.

// An internal mark that lasts only while an entry needs it, or its maker holds the workspace's lock.
uint32_t mark_for_undo(control::Editor& editor);

// Oldest first.
std::vector<uint64_t> undo_entries(const store::Stage& stage);
uint64_t next_undo_entry(const store::Stage& stage);
// It holds `plan`, and for an apply the displaced `files` and `committed`, which was made when the moves were.
std::string undo_entry_directory(const store::Stage& stage, uint64_t entry);
// Of an entry, or of the intent.
Plan read_plan(const std::string& directory, bool with_lists = true);

// For a plan without moves.
void add_undo_entry(const store::Stage& stage, const Plan& plan);
void remove_undo_entry(const store::Stage& stage, uint64_t entry);
// Leaves room for `coming` more. Returns the bytes freed.
uint64_t remove_expired_entries(const store::Stage& stage, size_t coming);
// The steps that remove each mark_for_undo() but those that the entries, or `also_needed`, name.
void remove_stale_marks(const store::Stage& stage, const layer::State& present, uint32_t also_needed,
                        layer::Transaction& steps);
// The same, as an edit of each volume.
void remove_stale_marks(const store::Stage& stage, control::Editor& editor);

// Adds what a plan has done to the catalogue's ledger; `undone` is the plan that an undo took back. A catalogue that
// cannot be written is passed over.
void add_to_ledger(const store::Stage& stage, const Plan& plan, bool undone);

}  // namespace stage::stager
