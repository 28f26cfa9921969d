#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "layer/data_store.h"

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

}  // namespace stage::stager
