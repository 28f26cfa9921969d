#pragma once

#include <optional>

#include "journal/journal_reader.h"
#include "journal/outline_file.h"

// When a journal's outline is saved, and how a replay starts from it.
namespace stage::layer {

// An outline is saved at the last checkpoint if no more steps than this follow, so that a hook can measure them.
constexpr size_t kStepsAfterOutline = 300;

// The id of the checkpoint that a transaction ends with, or 0.
uint32_t checkpoint_made_by(const Transaction& transaction);
// Not valid if the journal is too short to need an outline.
Fd open_long_journal(const store::Stage& stage, store::Volume volume);
// False if a reader of the journal met damage or what a power cut has left, or may have read one that has replaced it.
bool was_read_whole(int journal, const JournalReader& reader);

// Replays the journal up to `mark`, or nearly to its end. False if no outline could be saved.
bool save_outline(const store::Stage& stage, store::Volume volume, int journal, std::optional<uint32_t> mark = {});
// Saves one unless the journal is short, or has not grown much since the last.
void refresh_outline(const store::Stage& stage, store::Volume volume);

// Fills the empty `state` from the outline, leaves it to read the folded directories when it needs them, and has the
// unused `reader` go on from there. Without an outline that is usable, and not past `mark`, it leaves both as they are.
OutlineFile::Point start_from_outline(const store::Stage& stage, store::Volume volume, State& state,
                                      JournalReader& reader, std::optional<uint32_t> mark = {});
// For the one who holds Stage::try_lock_journals, so that no reader has to keep the journal open.
OutlineFile::Point start_from_outline(const store::Stage& stage, store::Volume volume, State& state);

// The pinned base that the journal names last; 0 in a live stage. It looks for no damage.
uint32_t present_base(const store::Stage& stage, store::Volume volume);

}  // namespace stage::layer
