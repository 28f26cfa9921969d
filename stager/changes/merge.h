#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/data_store.h"
#include "stager/changes/changes.h"

namespace stage::stager {

// What becomes of a change that does not merge with the workspace's.
enum class OnConflict { stop, markers, stage, workspace };

// The file's bytes; nothing if it is binary, or too large to merge.
std::optional<std::string> read_text(const std::optional<layer::Content>& content);

struct MergeTexts {
  std::optional<std::string_view> base;  // without a base, everything that differs is a conflict
  std::string_view workspace;
  std::string_view stage;
};

struct Merged {
  std::string text;
  bool clean = true;  // no lines were changed on both sides, or `on_conflict` picked a side for them
  // Set, instead of `text`, if the file cannot be merged. It is a phrase to follow the file's path.
  std::string refusal;
  bool is_drivers = false;  // the user's merge driver made the text, and may have left out either side's edits
};

// Merges the file at `path` as the workspace's own `merge` and `conflict-marker-size` attributes say. Lines that both
// sides changed go between conflict markers, unless `on_conflict` names a side.
Merged merge_text(const layer::Snapshot& snapshot, std::string_view path, const MergeTexts& texts,
                  OnConflict on_conflict);

// Merges by lines, ignoring git's attributes. Nothing if both sides have changed the same lines.
std::optional<std::string> merge_plainly(const MergeTexts& texts);

// Merges by lines, and takes the stage's lines wherever both sides have changed them.
std::string merge_favouring_stage(const MergeTexts& texts);

// What an apply would write for a file that the workspace has changed too. Nothing if it would write the staged bytes,
// or meet a conflict.
std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot);

}  // namespace stage::stager
