#pragma once

#include <optional>
#include <string_view>

#include "control/editor.h"
#include "store/stage.h"

// The REF `reviewed`: the state that the last whole diff or difftool showed. The stage's file `reviewed` names its
// mark, which is an internal one unless a checkpoint was already there.
namespace stage::stager {

constexpr std::string_view kReviewedRef = "reviewed";

// The mark of the last review, or nothing before the first. That mark may have been removed since.
std::optional<uint32_t> reviewed_mark(const store::Stage& stage);
// Like reviewed_mark(), but returns nothing if the mark has been removed.
std::optional<uint32_t> standing_review(const store::Stage& stage);

// True for a checkpoint, the end of a run, and the mark of a review.
bool can_be_named(const layer::Mark& mark);

enum class ReviewMark { any, own };
// Returns a mark for the present state, which is about to be shown. With `any`, an existing checkpoint may serve; `own`
// makes a new mark, which a difftool's fixes may amend. It waits only a moment for a server or another verb, and then
// throws Error.
uint32_t mark_for_review(const store::Stage& stage, ReviewMark kind);
// Makes such a mark for a difftool that does not count as a review, as when it shows only some paths. It waits for
// other verbs.
uint32_t mark_for_tool(const store::Stage& stage);
// Makes a later mark that keeps the data of a difftool's fixes, for as long as the amended mark exists.
uint32_t mark_fixes(control::Editor& editor);
// Records that the state at `mark` has been shown in full. The marks of earlier reviews are removed, unless an undo
// needs them.
void finish_review(const store::Stage& stage, uint32_t mark);
// Removes the marks of reviews that were made at `limit_ms` or before. It is for gc.
void forget_review_until(const store::Stage& stage, control::Editor& editor, int64_t limit_ms);

}  // namespace stage::stager
