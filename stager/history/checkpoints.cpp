#include "stager/history/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "journal/journal_reader.h"
#include "stager/history/activity.h"
#include "stager/history/reviewed.h"
#include "stager/history/steps.h"
#include "store/catalogue.h"

namespace stage::stager {
namespace {

std::optional<uint32_t> end_of_run(const store::Stage& stage, const std::string& id) {
  std::optional<uint32_t> mark;
  store::try_catalogue(stage, [&](store::Catalogue& catalogue) {
    for (const store::Run& run : catalogue.runs()) {
      if (run.id == id) mark = run.mark;
    }
  });
  return mark;
}

}  // namespace

std::vector<layer::Mark> marks_of(const store::Stage& stage) {
  layer::State history;
  layer::JournalReader(stage.journal(store::Volume::workspace)).read([&](layer::Transaction& transaction, uint64_t) {
    for (layer::Step& step : transaction) {
      if (std::holds_alternative<layer::AddMark>(step) || std::holds_alternative<layer::RemoveMark>(step))
        history.apply(std::move(step));
    }
    return true;
  });
  return history.marks();
}

bool has_mark(const store::Stage& stage, uint32_t mark) {
  return std::ranges::count(marks_of(stage), mark, &layer::Mark::id) != 0;
}

std::vector<layer::Mark> checkpoints_of(const store::Stage& stage) {
  std::vector<layer::Mark> marks = marks_of(stage);
  std::erase_if(marks, [](const layer::Mark& mark) { return mark.kind == layer::MarkKind::internal; });
  return marks;
}

std::string ref_of(uint32_t mark) {
  return fmt::format("@{}", mark);
}

uint32_t resolve_ref(const store::Stage& stage, const std::string& ref) {
  const std::vector<layer::Mark> marks = checkpoints_of(stage);
  const auto latest = [&](auto is_meant) {
    const auto found = std::find_if(marks.rbegin(), marks.rend(), is_meant);
    return found != marks.rend() ? std::optional(found->id) : std::nullopt;
  };
  auto mark = latest([&](const auto& each) { return ref_of(each.id) == ref || (!ref.empty() && each.label == ref); });
  if (!mark) mark = latest([&](const auto& each) { return std::to_string(each.id) == ref; });
  if (!mark) mark = latest([run = end_of_run(stage, ref)](const auto& each) { return each.id == run; });
  if (!mark && ref == kReviewedRef) mark = standing_review(stage);
  if (mark) return *mark;
  if (ref == kReviewedRef) {
    throw Error(fmt::format("stage '{}' has not been reviewed, or gc has dropped the review", stage.name()),
                Remedy::command("read all of it: ", "diff", stage.name()));
  }
  throw Error(fmt::format("stage '{}' has no checkpoint '{}'", stage.name(), printable(ref)),
              Remedy::command("see those it has: ", "log", stage.name()));
}

std::optional<uint32_t> resolve_optional_ref(const store::Stage& stage, const std::optional<std::string>& ref) {
  return ref ? std::optional(resolve_ref(stage, *ref)) : std::nullopt;
}

void require_label(const std::string& label) {
  if (label.size() > kLongestLabel) {
    throw Error(fmt::format("a label has at most {} bytes", kLongestLabel), "choose a shorter one", ExitCode::usage);
  }
  if (label.starts_with('@')) {
    throw Error("a label cannot start with @, as the id of a checkpoint does", "choose another", ExitCode::usage);
  }
}

layer::Mark checkpoint(const store::Stage& stage, const std::string& label, layer::MarkKind kind) {
  require_label(label);
  stage.create();
  control::Editor editor(stage);
  layer::Mark mark = editor.mark(kind, label);
  editor.sync();
  return mark;
}

std::optional<layer::Mark> checkpoint_if_changed(const store::Stage& stage, const std::string& label) {
  require_label(label);
  if (!stage.exists()) return std::nullopt;
  note_hook(stage, label);
  // The Editor is taken first, so that two hooks at once do not both see the same changes.
  control::Editor editor(stage);
  if (measure_open_step(stage).is_empty()) return std::nullopt;
  return editor.mark(layer::MarkKind::checkpoint, label);
}

void remove_marks(control::Editor& editor, const store::Stage& stage, const std::vector<uint32_t>& marks) {
  if (marks.empty()) return;
  // The workspace volume loses the marks first. If it alone had a mark after a crash, that checkpoint would show an
  // empty git volume.
  for (const store::Volume volume : stage.applied_volumes()) {
    editor.edit(volume, [&](const layer::State&) {
      layer::Transaction steps;
      for (const uint32_t mark : marks) steps.emplace_back(layer::RemoveMark{mark});
      return steps;
    });
  }
}

}  // namespace stage::stager
