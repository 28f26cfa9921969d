#include "stager/history/reviewed.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "control/edit_lock.h"
#include "control/glance.h"
#include "journal/amendment.h"
#include "stager/history/checkpoints.h"
#include "stager/history/fork.h"
#include "stager/history/undo_history.h"
#include "store/sealed_file.h"

namespace stage::stager {
namespace {

constexpr store::SealedFormat kReviewedFormat{"reviewed", 1};
constexpr std::string_view kReviewLabel = "review";
constexpr std::string_view kFixesLabel = "review fixes";

// Throws unless an Editor could be had at once. A verb that only reads must not wait for a stopped server, nor for an
// `apply -p` that waits for its user.
void require_prompt_editor(const store::Stage& stage) {
  constexpr int kPatienceForEditLockMs = 1000;
  if (const auto problem = control::glance_at(stage).problem) throw Error(*problem);
  if (control::wait_for_free_edit_lock(stage, kPatienceForEditLockMs)) return;
  throw Error("another command is changing the stage", {}, ExitCode::error, EBUSY);
}

std::vector<uint32_t> review_marks_before(const store::Stage& stage, uint32_t limit) {
  const std::vector<uint32_t> needed = marks_needed_by_undo(stage);
  std::vector<uint32_t> spare;
  bool keeps_review = false;
  for (const layer::Mark& mark : marks_of(stage)) {
    if (mark.kind != layer::MarkKind::internal || mark.id >= limit) continue;
    const bool is_needed = std::ranges::binary_search(needed, mark.id);
    if (mark.label == kReviewLabel) keeps_review = is_needed;
    if ((mark.label == kReviewLabel || mark.label == kFixesLabel) && !keeps_review && !is_needed)
      spare.push_back(mark.id);
  }
  return spare;
}

void remove_review_marks(control::Editor& editor, const store::Stage& stage, const std::vector<uint32_t>& marks) {
  remove_marks(editor, stage, marks);
  for (const uint32_t mark : marks) layer::remove_amendment(stage, mark);
}

}  // namespace

std::optional<uint32_t> reviewed_mark(const store::Stage& stage) {
  const auto text = store::read_sealed_file(stage.file("reviewed"), kReviewedFormat);
  return text ? std::optional<uint32_t>(std::strtoul(text->c_str(), nullptr, 10)) : std::nullopt;
}

std::optional<uint32_t> standing_review(const store::Stage& stage) {
  const auto mark = reviewed_mark(stage);
  return mark && has_mark(stage, *mark) ? mark : std::nullopt;
}

bool can_be_named(const layer::Mark& mark) {
  return mark.kind != layer::MarkKind::internal || mark.label == kReviewLabel;
}

uint32_t mark_for_review(const store::Stage& stage, ReviewMark kind) {
  if (kind == ReviewMark::any && !exists(stage.control_socket())) {
    const auto last = final_mark(stage);
    if (last && can_be_named(*last) && !exists(stage.control_socket())) return last->id;
  }
  require_prompt_editor(stage);
  return mark_for_tool(stage);
}

uint32_t mark_for_tool(const store::Stage& stage) {
  return control::Editor(stage).mark(layer::MarkKind::internal, std::string(kReviewLabel)).id;
}

uint32_t mark_fixes(control::Editor& editor) {
  return editor.mark(layer::MarkKind::internal, std::string(kFixesLabel)).id;
}

void finish_review(const store::Stage& stage, uint32_t mark) {
  if (reviewed_mark(stage) == mark) return;
  const auto write_note = [&] {
    store::write_sealed_file(stage.file("reviewed"), kReviewedFormat, std::to_string(mark) + "\n");
  };
  const std::vector<layer::Mark> marks = marks_of(stage);
  const auto shown = std::ranges::find(marks, mark, &layer::Mark::id);
  if (shown == marks.end()) return;  // A review that began later has ended first, and removed this mark.
  const std::vector<uint32_t> earlier = review_marks_before(stage, mark);
  if (earlier.empty() && shown->kind != layer::MarkKind::internal) return write_note();

  require_prompt_editor(stage);
  control::Editor editor(stage);
  // The mark must be durable before the note names it. If a power cut lost it, its id would be used again, for a state
  // that nobody has reviewed.
  editor.sync();
  write_note();
  remove_review_marks(editor, stage, earlier);
}

void forget_review_until(const store::Stage& stage, control::Editor& editor, int64_t limit_ms) {
  const std::vector<layer::Mark> marks = marks_of(stage);
  const auto is_young = [&](const layer::Mark& mark) { return mark.time.unix_ms() > limit_ms; };
  const auto young = std::ranges::find_if(marks, is_young);
  remove_review_marks(editor, stage, review_marks_before(stage, young == marks.end() ? UINT32_MAX : young->id));
}

}  // namespace stage::stager
