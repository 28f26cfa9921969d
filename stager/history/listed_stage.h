#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "stager/history/activity.h"
#include "store/stage.h"

namespace stage::stager {

// One row of `stage list`.
struct ListedStage {
  store::Stage stage;
  Activity activity;
  std::optional<std::string> mount_point;
  std::optional<uint64_t> bytes;
  std::string problem;  // what could not be read; empty if all could

  std::string_view state() const {
    return !activity.summary ? "unreadable" : activity.count.changes > 0 ? "staged" : "clean";
  }
};

// A failure becomes the `problem`, so that one unreadable stage does not hide the others.
ListedStage examine_stage(const store::Stage& stage);

}  // namespace stage::stager
