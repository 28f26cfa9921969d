#pragma once

#include <optional>

#include "journal/journal_reader.h"
#include "journal/outline_file.h"

// When a journal's outline is saved, and how a replay starts from it.
namespace stage::layer {

// An outline is saved at the last checkpoint if at most this many steps follow it. A hook can then tell what has
// changed since that checkpoint by reading only those steps.
constexpr size_t kStepsAfterOutline = 300;

// The id of the checkpoint that a transaction ends with, or 0.
uint32_t checkpoint_made_by(const Transaction& transaction);
// Opens the journal, or returns an empty Fd if it is too short to need an outline.
Fd open_long_journal(const store::Stage& stage, store::Volume volume);
// False if the reader met damage or the remains of a power cut, or if compaction has replaced `journal`, so that the
// reader may have read another file.
bool was_read_whole(int journal, const JournalReader& reader);

// Replays the journal up to `mark`, or nearly to its end, and saves that state as the outline. False if it could not be
// saved.
bool save_outline(const store::Stage& stage, store::Volume volume, int journal, std::optional<uint32_t> mark = {});
// Saves a new outline, unless the journal is short or has not grown much since the last one.
void refresh_outline(const store::Stage& stage, store::Volume volume);

// Fills the empty `state` from the outline, and makes the unused `reader` continue from the outline's point. The state
// loads folded directories when it needs them. If there is no usable outline, or it is later than `mark`, both are left
// as they are.
OutlineFile::Point start_from_outline(const store::Stage& stage, store::Volume volume, State& state,
                                      JournalReader& reader, std::optional<uint32_t> mark = {});
// The same for the holder of Stage::try_lock_journals. Nobody else can replace the journal then, so no reader is needed
// to keep it open.
OutlineFile::Point start_from_outline(const store::Stage& stage, store::Volume volume, State& state);

// The pinned base that the journal names last; 0 in a live stage. It looks for no damage.
uint32_t present_base(const store::Stage& stage, store::Volume volume);

}  // namespace stage::layer
