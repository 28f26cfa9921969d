#pragma once

#include <optional>
#include <string_view>

#include "control/editor.h"
#include "store/stage.h"

// The REF `reviewed`: the state that the last whole diff or difftool showed. The stage's file `reviewed` names its
// mark, which is an internal one unless a checkpoint was already there.
namespace stage::stager {

constexpr std::string_view kReviewedRef = "reviewed";

// Nothing before the first review. The mark may have been removed since.
std::optional<uint32_t> reviewed_mark(const store::Stage& stage);
// Nothing if it has been, too.
std::optional<uint32_t> standing_review(const store::Stage& stage);

// True for a checkpoint, the end of a run, and the mark of a review.
bool can_be_named(const layer::Mark& mark);

enum class ReviewMark { any, own };
// A mark for the present state, which is about to be shown. Only one of the review's `own` may be amended. It waits
// just a moment for a server or another verb, and then throws Error.
uint32_t mark_for_review(const store::Stage& stage, ReviewMark kind);
// The same for a difftool that is no review, as of some paths only. It waits for its turn.
uint32_t mark_for_tool(const store::Stage& stage);
// A later mark, which keeps the blobs of an amendment for as long as the amended mark stays.
uint32_t mark_fixes(control::Editor& editor);
// All of that state has been shown. The marks of earlier reviews go, unless an undo needs them.
void finish_review(const store::Stage& stage, uint32_t mark);
// For gc: forgets the review if its mark is no younger than that.
void forget_review_until(const store::Stage& stage, control::Editor& editor, int64_t limit_ms);

}  // namespace stage::stager
