#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/editor.h"
#include "state/record.h"
#include "store/stage.h"

namespace stage::stager {

constexpr size_t kLongestLabel = 1000;

// All marks that have not been removed, oldest first.
std::vector<layer::Mark> marks_of(const store::Stage& stage);
bool has_mark(const store::Stage& stage, uint32_t mark);
// The marks that users see, oldest first: checkpoints and the ends of runs.
std::vector<layer::Mark> checkpoints_of(const store::Stage& stage);

// How a mark is named to users: "@3". No label starts that way.
std::string ref_of(uint32_t mark);
// The mark that a REF names: an id, a label (its latest use), a run's id (the run's end), an id without its "@", or
// `reviewed` where that is no label. Throws Error if there is none.
uint32_t resolve_ref(const store::Stage& stage, const std::string& ref);
// Resolves `ref` if there is one. Otherwise it returns nothing, which a Snapshot takes as the present state.
std::optional<uint32_t> resolve_optional_ref(const store::Stage& stage, const std::optional<std::string>& ref);

// Throws a usage error for a label that could not be used as a REF.
void require_label(const std::string& label);
// These two functions take the stage's Editor, so the caller must not hold one.
layer::Mark checkpoint(const store::Stage& stage, const std::string& label,
                       layer::MarkKind kind = layer::MarkKind::checkpoint);
// Makes no checkpoint, and returns nothing, if the view has not changed since the last one.
std::optional<layer::Mark> checkpoint_if_changed(const store::Stage& stage, const std::string& label);

// Removes the marks from every volume that has them. Their data is left for gc.
void remove_marks(control::Editor& editor, const store::Stage& stage, const std::vector<uint32_t>& marks);

}  // namespace stage::stager
