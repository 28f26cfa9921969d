#include <algorithm>

#include "layer/compare.h"
#include "stager/apply/plan/choose.h"
#include "stager/apply/plan/conflicts.h"
#include "stager/apply/plan/resolve.h"
#include "stager/apply/session.h"
#include "stager/git/directories.h"

namespace stage::stager {
namespace {

// Whether -p asks about this target. It does not ask about a new, deleted or renamed directory with changes inside,
// which goes wherever those go.
bool is_asked_about(const Target& target, const Targets& targets, const TargetSet& selected) {
  const bool follows = !target.children.empty() && target.change != nullptr && target.change->kind != Kind::modified &&
                       target.change->kind != Kind::type_changed;
  return selected.contains(&target) && target.is_own_change() && !follows &&
         !outer_git_directory(targets.volume(), target.path);
}

// Single hunks are offered only for a text file that has one name and exists on both sides.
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
                    record->attributes.links == 1;
  return question;
}

void unselect(std::vector<const Target*> declined, const Targets& targets, TargetEdges edges, TargetSet& selected) {
  for (size_t at = targets.all().size(); at-- > 0;) {
    const Target* target = targets.all()[at];
    const bool has_selected_child = std::ranges::any_of(target->children, [&](const Target* child) {
      return selected.contains(child) && !std::ranges::binary_search(declined, child);
    });
    if (!target->children.empty() && !is_asked_about(*target, targets, selected) && !has_selected_child) {
      selected.erase(target);
    }
  }
  unselect_reachable(std::move(declined), edges, selected);
}

template <typename Ask>
std::vector<const Target*> ask_each(const Targets& targets, const TargetSet& selected, Ask ask) {
  std::vector<const Target*> declined;
  for (const Target* target : targets.all()) {
    if (is_asked_about(*target, targets, selected) && !ask(*target)) declined.push_back(target);
  }
  std::ranges::sort(declined);
  return declined;
}

}  // namespace

Decisions ask_for_apply(const Targets& targets, Decisions decisions, const Chooser& chooser) {
  std::vector<const Target*> declined = ask_each(targets, decisions.selected, [&](const Target& target) {
    Resolution& resolution = decisions.resolutions[&target];
    Question question =
        question_for(target, targets.snapshot(), resolution.draft ? resolution.draft->source.bytes : std::nullopt);
    question.splits &= resolution.draft && !resolution.has_markers;
    Answer answer = chooser(question);
    if (answer.choice != Answer::Choice::some) return answer.choice == Answer::Choice::yes;
    HunkSplit& split = decisions.splits[&target] = {answer.with_chosen};
    // If the user has edited a hunk, the stage gets the edit too. Otherwise the next apply would revert it.
    if (resolution.merged || answer.with_all != question.after) split.rest = std::move(answer.with_all);
    resolution.draft = draft_with_bytes(target, targets, resolution.draft, std::move(answer.with_chosen));
    return true;
  });
  unselect(std::move(declined), targets, &Target::needed_by, decisions.selected);
  return decisions;
}

Decisions ask_for_discard(const Targets& targets, Decisions decisions, const Chooser& chooser) {
  const layer::Snapshot& snapshot = targets.snapshot();
  std::vector<const Target*> declined = ask_each(targets, decisions.selected, [&](const Target& target) {
    auto merged = merged_text(*target.change, snapshot);
    const bool is_merged = merged.has_value();
    decisions.resolutions[&target].merged = is_merged;
    const bool agrees = is_merged || (target.base != nullptr && target.present && !target.base->has_unseen_edit &&
                                      holds_base(snapshot.workspace(), target.path, *target.present, *target.base));
    Question question = question_for(target, snapshot, std::move(merged));
    question.splits &= agrees;
    Answer answer = chooser(question);
    if (answer.choice != Answer::Choice::some) return answer.choice == Answer::Choice::yes;
    HunkSplit& split = decisions.splits[&target];
    if (is_merged) split.taken = std::move(question.before);
    split.rest = std::move(answer.with_others);
    return true;
  });
  unselect(std::move(declined), targets, &Target::needs, decisions.selected);
  return decisions;
}

}  // namespace stage::stager
