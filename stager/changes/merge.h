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

struct Merged {
  std::string text;
  bool clean = true;  // no lines were changed on both sides, or `on_conflict` picked a side for them
};

// Lines that both sides changed go between conflict markers, unless `on_conflict` names a side.
Merged merge_text(std::string_view base, std::string_view workspace, std::string_view stage, OnConflict on_conflict);

// What an apply would write for a file that the workspace has changed too. Nothing if it would write the staged bytes,
// or meet a conflict.
std::optional<std::string> merged_text(const Change& change, const layer::Snapshot& snapshot);

}  // namespace stage::stager
