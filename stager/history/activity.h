#pragma once

#include <optional>
#include <string>

#include "stager/changes/summary.h"
#include "store/catalogue.h"

// Summarises what is going on in a stage, for `stage list` and others that show several.
namespace stage::stager {

struct Activity {
  enum class Wait { none, for_answer, for_user };

  // Ignored files count too, since they may exist nowhere else.
  bool holds_something() const { return (summary && summary->total() > 0) || in_other_projects > 0; }
  // "3 files, git, 40 ignored", or "none".
  std::string changes_text() const;

  std::optional<Summary> summary;  // nothing if the stage cannot be read
  StageCount count;
  std::string problem;           // why the stage cannot be read
  size_t in_other_projects = 0;  // changes in the layer over $HOME that are more than a tool's cache

  std::shared_ptr<const layer::PinnedBase> base;  // null in a live stage
  std::optional<store::Run> run;                  // the latest that is running, else the latest
  bool is_running = false;
  Wait wait = Wait::none;
  std::optional<std::string> last_step;  // the label of the latest checkpoint that has one
  int64_t updated_ms = 0;
};

// This asks no server, and reports a failure in `problem`.
Activity activity_of(const store::Stage& stage);

// Call this for each hook of an agent. Some events, given as `label`, mean that the agent now waits for its user.
void note_hook(const store::Stage& stage, std::string_view label);

}  // namespace stage::stager
