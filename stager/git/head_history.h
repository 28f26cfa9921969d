#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "store/stage.h"

// Where the workspace's HEAD was at an earlier time. File times cannot say, since `git gc` rewrites the files, and the
// reflog counts whole seconds and expires. So the stages of a workspace share a file, `heads`, of the values they saw.
namespace stage::stager {

struct Head {
  std::string branch;  // as "main"; empty if detached
  std::string commit;  // empty if the branch is unborn

  bool operator==(const Head&) const = default;
};

// Adds the present HEAD to the file, as having held since its files were written or since `at_latest`. Call it when
// work may begin, and after moving HEAD. It never throws: without a note the reflog has to do.
void note_head(const store::Stage& stage, Time at_latest = Time::now());

// The present HEAD, if it is not what it was at `time`. Throws Error if it cannot be read.
std::optional<Head> head_if_moved_since(const store::Stage& stage, Time time);

// True if the workspace's repository has a commit that is in the file, as a new clone of the same project would.
bool has_noted_commit(const store::Stage& stage);

}  // namespace stage::stager
