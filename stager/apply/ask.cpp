#include <algorithm>

#include "layer/compare.h"
#include "stager/apply/plan/choose.h"
#include "stager/apply/plan/conflicts.h"
#include "stager/apply/plan/resolve.h"
#include "stager/apply/session.h"
#include "stager/git/directories.h"

namespace stage::stager {
namespace {

// A directory with changes in it follows them.
bool is_asked_about(const Target& target, const Targets& targets) {
  const bool follows = !target.children.empty() && target.change != nullptr && target.change->kind != Kind::modified &&
                       target.change->kind != Kind::type_changed;
  return target.selected && target.is_own_change() && !follows && !outer_git_directory(targets.volume(), target.path);
}

// Hunks are offered for a text file under one name, which both sides have.
Question question_for(const Target& target, const layer::Snapshot& snapshot, std::optional<std::string> merged) {
  Question question{shown_change(*target.change, snapshot.volume())};
  const layer::Record* record = target.record;
  const Target& source = target.moved_from != nullptr ? *target.moved_from : target;
  const bool had_file = source.present && S_ISREG(source.present->attributes.mode);
  const bool gets_file = record != nullptr && record->is_file();
  auto before = had_file ? read_text(workspace_content(snapshot.workspace(), source.path)) : "";
  auto after = merged ? std::move(merged) : gets_file ? read_text(staged_content(snapshot, *record)) : "";
  if (!before || !after || before == after) return question;
  question.before = std::move(*before);
  question.after = std::move(*after);
  question.splits = target.change->kind == Kind::modified && had_file && gets_file && !record->borrows() &&
                    record->attributes.links == 1 && !target.has_markers;
  return question;
}

void unselect(std::vector<Target*> declined, Targets& targets, std::vector<Target*> Target::*edges) {
  for (size_t at = targets.all().size(); at-- > 0;) {
    Target* target = targets.all()[at];
    const bool has_selected_child = std::ranges::any_of(target->children, [&](const Target* child) {
      return child->selected && !std::ranges::binary_search(declined, child);
    });
    if (target->selected && !target->children.empty() && !is_asked_about(*target, targets) && !has_selected_child) {
      target->selected = false;
    }
  }
  spread(std::move(declined), edges, [](Target& target) { return std::exchange(target.selected, false); });
}

template <typename Ask>
std::vector<Target*> ask_each(Targets& targets, Ask ask) {
  std::vector<Target*> declined;
  for (Target* target : targets.all()) {
    if (is_asked_about(*target, targets) && !ask(*target)) declined.push_back(target);
  }
  std::ranges::sort(declined);
  return declined;
}

}  // namespace

void ask_for_apply(Targets& targets, const Chooser& chooser) {
  std::vector<Target*> declined = ask_each(targets, [&](Target& target) {
    Question question =
        question_for(target, targets.snapshot(), target.draft ? target.draft->source.bytes : std::nullopt);
    question.splits &= target.draft.has_value();
    Answer answer = chooser(question);
    if (answer.choice != Answer::Choice::some) return answer.choice == Answer::Choice::yes;
    target.taken = answer.with_chosen;
    // With an edit, the stage takes it too. Otherwise the next apply would take it back.
    if (target.merged || answer.with_all != question.after) target.rest = std::move(answer.with_all);
    take_bytes(target, targets, std::move(answer.with_chosen));
    return true;
  });
  unselect(std::move(declined), targets, &Target::needed_by);
}

void ask_for_discard(Targets& targets, const Chooser& chooser) {
  const layer::Snapshot& snapshot = targets.snapshot();
  std::vector<Target*> declined = ask_each(targets, [&](Target& target) {
    auto merged = merged_text(*target.change, snapshot);
    target.merged = merged.has_value();
    const bool agrees = target.merged || (target.base != nullptr && target.present && !target.base->has_unseen_edit &&
                                          holds_base(snapshot.workspace(), target.path, *target.present, *target.base));
    Question question = question_for(target, snapshot, std::move(merged));
    question.splits &= agrees;
    Answer answer = chooser(question);
    if (answer.choice != Answer::Choice::some) return answer.choice == Answer::Choice::yes;
    if (target.merged) target.taken = std::move(question.before);
    target.rest = std::move(answer.with_others);
    return true;
  });
  unselect(std::move(declined), targets, &Target::needs);
}

}  // namespace stage::stager
