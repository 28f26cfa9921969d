#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/data_store.h"
#include "stager/changes/changes.h"

namespace stage::stager {

// What becomes of a change that does not merge with the workspace's.
enum class OnConflict { stop, markers, stage, workspace };

// Nothing for a file that is binary, or too large to merge.
std::optional<std::string> read_text(const std::optional<layer::Content>& content);

struct MergeTexts {
  std::optional<std::string_view> base;  // without one nothing merges: the markers go around all that differs
  std::string_view workspace;
  std::string_view stage;
};

struct Merged {
  std::string text;
  bool clean = true;  // no lines were changed on both sides, or `on_conflict` picked a side for them
  // If set there is no text: why the file is not merged by lines, as the rest of a sentence that starts with its path.
  std::string refusal;
  bool is_drivers = false;  // a driver of the user's made the text, and may have left out either side's edits
};

// Merges the file at `path` as the workspace's own `merge` and `conflict-marker-size` attributes say. Lines that both
// sides changed go between conflict markers, unless `on_conflict` names a side.
Merged merge_text(const layer::Snapshot& snapshot, std::string_view path, const MergeTexts& texts,
                  OnConflict on_conflict);

// By lines, whatever any attribute says. Nothing if some were changed on both sides.
std::optional<std::string> merge_plainly(const MergeTexts& texts);

// By lines too, with the stage's wherever both sides have changed them.
std::string merge_favouring_stage(const MergeTexts& texts);

// What an apply would write for a file that the workspace has changed too. Nothing if it would write the staged bytes,
// or meet a conflict.
std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot);

}  // namespace stage::stager
