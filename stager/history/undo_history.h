#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "control/editor.h"
#include "stager/history/plan.h"
#include "store/stage.h"

// The undo history. Each entry is a directory inside the stage's, and its plan holds all that was taken out of the
// stage.
namespace stage::stager {

constexpr size_t kUndoEntries = 20;
constexpr int kUndoDays = 30;

// The marks that gc must keep for undo, sorted.
std::vector<uint32_t> marks_needed_by_undo(const store::Stage& stage);

// Removes the entries past either limit, with their files and internal marks, and the internal marks that a killed
// command or a fork has left. Returns the bytes freed. Does nothing while the workspace is being changed.
uint64_t expire_undo_history(const store::Stage& stage, control::Editor& editor);

std::optional<Time> time_of_last_apply(const store::Stage& stage);
// Notes the workspace's HEAD as valid since that time, so that an apply's own move of it is not taken for the user's.
void note_head_after_apply(const store::Stage& stage);

// The caller of each function below holds the stage's Editor.

// Makes an internal mark that freezes the stage for an apply, discard or undo. It lasts only while its maker holds the
// workspace's lock, unless an undo entry needs it.
uint32_t mark_for_undo(control::Editor& editor);
// Returns such a mark without adding it, for a verb that does so in a transaction of its own.
layer::Mark undo_mark(uint32_t id);

// The numbers of the entries, oldest first.
std::vector<uint64_t> undo_entries(const store::Stage& stage);
uint64_t next_undo_entry(const store::Stage& stage);
// An entry's directory holds `plan`. For an apply it also holds the displaced `files`, and `committed`, whose mtime
// says when the moves were made.
std::string undo_entry_directory(const store::Stage& stage, uint64_t entry);
// Reads the plan of an undo entry, a past action or the intent, exactly as it is stored.
Plan read_plan(const std::string& directory, bool with_lists = true);
// Reads a plan without its lists. Returns nothing if it is damaged or missing, which only `undo` has to report.
std::optional<Plan> read_header(const std::string& directory);
// Reads a plan and completes it: with the files' new times, and for format 1 with the records that its marks hold.
Plan load_plan(const store::Stage& stage, const std::string& directory);

// Adds an entry for a plan that has no moves. An Intent adds the entry for any other.
void add_undo_entry(const store::Stage& stage, const Plan& plan);
void remove_undo_entry(const store::Stage& stage, uint64_t entry);
// Removes the entries that are too old or too many, leaving room for `coming` more. Returns the bytes freed.
uint64_t remove_expired_entries(const store::Stage& stage, size_t coming);
// Appends to `steps` the removal of each mark from mark_for_undo() that no entry needs.
void remove_stale_marks(const store::Stage& stage, const layer::State& present, layer::Transaction& steps);
// Commits those removals in each volume.
void remove_stale_marks(const store::Stage& stage, control::Editor& editor);

// Adds what a plan has done to the catalogue's ledger; `undone` is the plan that an undo took back. A catalogue that
// cannot be written is passed over.
void add_to_ledger(const store::Stage& stage, const Plan& plan, bool undone);

}  // namespace stage::stager
