#pragma once

#include "store/stage.h"

namespace stage::stager {

// Removes a stage at one stroke, whatever it holds, then frees the data that only it referred to, unless another
// command is reading data just then. The last stage takes the workspace's shared directory along. A mounted stage is an
// Error with cause EBUSY. The caller holds no Editor, and no Snapshot of any stage of the workspace.
// `approve` is called once nothing can change the stage any more, and may throw to keep it.
void remove_stage(const store::Stage& stage, const std::function<void()>& approve = {});
// The first half of that. Returns the bytes that the stage's own directory took.
uint64_t unlink_stage(const store::Stage& stage, const std::function<void()>& approve = {});

// The journals' lock. A stage that is in use is an Error with cause EBUSY, which says that nothing was `verb`.
Fd lock_unmounted(const store::Stage& stage, std::string_view verb);

// A stage with a file of this name is a throwaway. Its maker holds the file's exclusive lock until it has removed the
// stage; if the maker dies first, gc removes it.
constexpr const char* kThrowawayFile = "throwaway";

}  // namespace stage::stager
