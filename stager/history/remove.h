#pragma once

#include "store/stage.h"

namespace stage::stager {

// Removes a stage atomically, whatever it holds, then frees the data that only it referred to, unless another
// command is reading data just then. The last stage takes the workspace's shared directory along. A mounted stage is an
// Error with cause EBUSY. The caller holds no Editor, and no Snapshot of any stage of the workspace.
// `approve` is called once nothing can change the stage any more, and may throw to keep it.
void remove_stage(const store::Stage& stage, const std::function<void()>& approve = {});
// Removes the stage as remove_stage() does, but frees no shared data. Returns the bytes that the stage's own directory
// took.
uint64_t unlink_stage(const store::Stage& stage, const std::function<void()>& approve = {});

// Takes the journals' lock. If the stage is in use, throws Error with cause EBUSY, saying that nothing was `verb`
// ("removed").
Fd lock_unmounted(const store::Stage& stage, std::string_view verb);

// A stage that has a file of this name is temporary. The process that made it holds the file's exclusive lock until it
// has removed the stage. If that process dies first, gc removes the stage.
constexpr const char* kThrowawayFile = "throwaway";

}  // namespace stage::stager
