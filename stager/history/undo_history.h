#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "control/editor.h"
#include "stager/history/plan.h"
#include "store/stage.h"

// What `undo` can take back. Each entry is a directory in the stage's, and its plan holds all that the stage gave up.
namespace stage::stager {

constexpr size_t kUndoEntries = 20;
constexpr int kUndoDays = 30;

// The marks, of any kind, that gc must keep. Sorted.
std::vector<uint32_t> marks_needed_by_undo(const store::Stage& stage);

// Removes the entries past either limit, with their files and internal marks, and the internal marks that a killed
// command or a fork has left. Returns the bytes freed. Does nothing while the workspace is being changed.
uint64_t expire_undo_history(const store::Stage& stage, control::Editor& editor);

std::optional<Time> time_of_last_apply(const store::Stage& stage);
// The rest is for whoever holds the stage's Editor.

// An internal mark that lasts only while its maker holds the workspace's lock, or an entry of format 1 needs it.
uint32_t mark_for_undo(control::Editor& editor);
// Such a mark, for a verb that adds it in a transaction of its own.
layer::Mark undo_mark(uint32_t id);

// Oldest first.
std::vector<uint64_t> undo_entries(const store::Stage& stage);
uint64_t next_undo_entry(const store::Stage& stage);
// It holds `plan`, and for an apply the displaced `files` and `committed`, which was made when the moves were.
std::string undo_entry_directory(const store::Stage& stage, uint64_t entry);
// Of an entry, of a past action, or of the intent. As it is stored.
Plan read_plan(const std::string& directory, bool with_lists = true);
// Without its lists. Nothing for one that is damaged, which only `undo` has to complain of.
std::optional<Plan> read_header(const std::string& directory);
// Whole: with the new times, and for format 1 with the records that its marks hold.
Plan load_plan(const store::Stage& stage, const std::string& directory);

// For a plan without moves.
void add_undo_entry(const store::Stage& stage, const Plan& plan);
void remove_undo_entry(const store::Stage& stage, uint64_t entry);
// Leaves room for `coming` more. Returns the bytes freed.
uint64_t remove_expired_entries(const store::Stage& stage, size_t coming);
// The steps that remove each mark_for_undo() but those that the entries name.
void remove_stale_marks(const store::Stage& stage, const layer::State& present, layer::Transaction& steps);
// The same, as an edit of each volume.
void remove_stale_marks(const store::Stage& stage, control::Editor& editor);

// Adds what a plan has done to the catalogue's ledger; `undone` is the plan that an undo took back. A catalogue that
// cannot be written is passed over.
void add_to_ledger(const store::Stage& stage, const Plan& plan, bool undone);

}  // namespace stage::stager
