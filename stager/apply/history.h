#pragma once

#include <cstdint>
#include <vector>

#include "fusefs/editor.h"
#include "store/stage.h"

// What `undo` can take back. Each entry is a directory in the stage's, and pins data only through marks.
namespace stage::stager {

constexpr size_t kUndoEntries = 20;
constexpr int kUndoDays = 30;

// For `restore`, once it has gone from the checkpoint `before` to the checkpoint `target`.
void record_restore(const store::Stage& stage, fusefs::Editor& editor, uint32_t before, uint32_t target);

// The marks, of any kind, that gc must keep. Sorted.
std::vector<uint32_t> marks_needed_by_undo(const store::Stage& stage);

// Removes the entries past either limit, with their files and internal marks, and the internal marks that a killed
// command or a fork has left. Returns the bytes freed. Does nothing while the workspace is being changed.
uint64_t expire_undo_history(const store::Stage& stage, fusefs::Editor& editor);

}  // namespace stage::stager
