#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "store/stage.h"

// Tells where the workspace's HEAD was at an earlier time. File times cannot tell, since `git gc` rewrites the files.
// The reflog is not enough, since it has whole seconds and expires. So the stages of a workspace share a file, `heads`,
// in which they note each value that they see.
namespace stage::stager {

struct Head {
  std::string branch;  // such as "main"; empty if HEAD is detached
  std::string commit;  // empty if the branch is unborn

  bool operator==(const Head&) const = default;
};

// Adds the present HEAD to `heads`. It is noted as valid since its files were last written, or since `at_latest` if
// that is earlier. Call this when an agent may start working, and after moving HEAD. It never throws: without a note,
// the reflog is used alone.
void note_head(const store::Stage& stage, Time at_latest = Time::now());

// Returns the present HEAD if it differs from the one at `time`. Throws Error if HEAD cannot be read.
std::optional<Head> head_if_moved_since(const store::Stage& stage, Time time);

// True if the workspace's repository has a commit that is noted in `heads`, as a new clone of the same project would.
bool has_noted_commit(const store::Stage& stage);

}  // namespace stage::stager
