#include "stager/apply/apply.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "data/area.h"
#include "stager/apply/commit/pinned_settling.h"
#include "stager/apply/pinned_source.h"
#include "stager/apply/plan/databases.h"
#include "stager/apply/plan/git_apply.h"
#include "stager/apply/plan/resolve.h"
#include "stager/apply/plan/reverts.h"
#include "stager/changes/classifier.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"
#include "stager/git/directories.h"
#include "stager/history/past_actions.h"
#include "stager/history/undo_history.h"
#include "stager/pin/pin.h"

namespace stage::stager {
namespace {

// A further name for a file that stays where it is has no time of its own to be given.
bool brings_other_bytes(const Target& target) {
  if (target.record == nullptr || !target.record->borrows() || target.moved_from != nullptr) return true;
  return target.present &&
         (target.base == nullptr || target.base->version.identity != target.record->origin->version.identity);
}

// One attempt.
class Application {
 public:
  Application(const store::Stage& stage, const ApplyOptions& options, std::optional<uint32_t> source)
      : stage_(stage), options_(options) {
    report_.snapshots = std::make_shared<Snapshots>(
        stage, source, options.at ? as_of_now(stage, *options.at, Purpose::apply) : layer::Snapshot::Amendment());
    if (const auto base = base_of(stage)) {
      base_ = base->id();
      pinned_.emplace(stage, source, base_).project(*report_.snapshots);
    }
  }

  // False if there are conflicts.
  bool resolve_all() {
    Selection selection(options_.scope.paths);
    for (const store::Volume volume : stage_.applied_volumes()) {
      const layer::Snapshot& snapshot = (*report_.snapshots)[volume];
      volumes_.emplace_back(snapshot, changes_in(snapshot));
    }
    LeftOut left_out = select_for_apply(git_.emplace(all_targets()), options_.scope, selection, options_.rules);
    report_.guarded = std::move(left_out.guarded);
    report_.ignored = left_out.ignored;
    report_.notes = std::move(left_out.notes);
    if (pinned_) report_.leaves_history = pinned_->has_history();
    require_matches(selection);
    for (const Targets* volume : all_targets()) mark_reverts(volumes_.front().targets, volume->snapshot());
    for (VolumeChanges& volume : volumes_) resolve_volume(volume.targets);
    return report_.conflicts.empty();
  }

  void ask() {
    for (VolumeChanges& volume : volumes_) ask_for_apply(volume.targets, options_.chooser);
  }

  void list_selected() {
    report_.git = resolve_git(*git_, options_.on_conflict);
    settle_idle_with_git(*git_);
    for (VolumeChanges& volume : volumes_) settle_idle_with_databases(volume.targets);
    for (const VolumeChanges& volume : volumes_) {
      for (const Target* target : volume.targets.all()) {
        if (target->selected && target->is_own_change()) list(*target, volume.targets);
      }
    }
  }

  void commit(Session& session, Plan plan, const Intent::Options& intent_options) {
    const layer::DataStore data(stage_);
    layer::Area area(data);
    std::vector<Draft> drafts;
    Snapshots present(stage_, plan.before);
    for (VolumeChanges& volume : volumes_) {
      const layer::State* before = options_.at && !pinned_ ? &present[volume.targets.volume()].state() : nullptr;
      add_settlements(volume.targets, before, options_.scope.paths, area, plan.settlements);
      drafts.reserve(drafts.size() + volume.targets.all().size() + 1);
      for (Target* target : volume.targets.all()) {
        if (!target->selected || !target->draft) continue;
        drafts.push_back(std::move(*target->draft));
        drafts.back().source.has_other_bytes = !options_.keep_times && brings_other_bytes(*target);
      }
    }
    const auto [files, in_git] = report_.count_applied();
    plan.changes = (files > 0 ? files : in_git) + report_.yielded.size();
    const auto next_base = pinned_ ? pinned_->next_base(all_targets(), options_.scope.paths) : nullptr;
    if (next_base) std::tie(plan.base_before, plan.base_after) = std::pair(base_, next_base->id());
    if (next_base) next_base->keep();  // If the apply fails, gc frees it.
    if (plan.changes == 0 && drafts.empty()) return let_go_of_idle(session, plan);

    control::Editor& editor = session.editor();  // Until we hold it, a restore may add an entry.
    remove_expired_entries(stage_, 1);
    plan.entry = next_undo_entry(stage_);
    Intent(stage_, std::move(plan), &editor).carry_out(std::move(drafts), intent_options);
    session.keep_marks();
  }

  ApplyReport take_report() { return std::move(report_); }

 private:
  Changes changes_in(const layer::Snapshot& snapshot) {
    Changes changes = find_real_changes(snapshot);
    classify(changes, snapshot, options_.rules);
    return changes;
  }

  void resolve_volume(Targets& targets) {
    for (Target* target : targets.all()) {
      if (target->selected && !is_resolved_with_git(*target, *git_)) {
        resolve(*target, targets, options_.on_conflict);
      }
    }
    yield_to_workspace(targets, options_.on_conflict);
    for (const Target* target : targets.all()) {
      if (!target->selected || target->conflict.empty()) continue;
      Change conflict = shown_change(*target->change, targets.volume());
      conflict.conflict = target->conflict;
      if (!target->is_own_change()) conflict.conflict = "is renamed from a directory that " + target->conflict;
      report_.conflicts.push_back(std::move(conflict));
    }
  }

  void list(const Target& target, const Targets& targets) {
    Change change = shown_change(*target.change, targets.volume());
    const bool in_git = outer_git_directory(targets.volume(), target.path).has_value();
    if (target.has_markers) {
      report_.with_markers.push_back(change.path);
    } else if (target.merged && target.draft) {
      report_.merged.push_back(change.path);
    }
    if (target.base != nullptr && target.base->saw_older && target.draft && !in_git) {
      report_.notes.push_back(fmt::format(
          "the stage had also read an older version of {}; check that it kept your edits", printable(change.path)));
    }
    (target.draft || in_git ? report_.applied : report_.yielded).push_back(std::move(change));
  }

  void require_matches(Selection& selection) const {
    try {
      selection.require_matches();
    } catch (const Error& error) {
      if (!report_.leaves_history || std::ranges::none_of(options_.scope.paths, is_in_git)) throw;
      throw Error("a plain apply of a pinned stage takes only files, and no commit or ref",
                  Remedy::command("make its commits a branch: ", "land", stage_.name()) +
                      Remedy::command("put them on yours:         ", "apply --rebase", stage_.name()));
    }
  }

  std::vector<Targets*> all_targets() {
    std::vector<Targets*> targets;
    for (VolumeChanges& volume : volumes_) targets.push_back(&volume.targets);
    return targets;
  }

  layer::Transaction settle_live(store::Volume volume, const layer::State& present, const Plan& plan) {
    const layer::Snapshot& snapshot = (*report_.snapshots)[volume];
    ViewEdit edit(present, snapshot.workspace(), snapshot.data());
    take_in_apply(edit, plan, volume, stage_);
    return edit.finish();
  }

  // What equals the workspace would hide its later edits, and is nothing to undo.
  void let_go_of_idle(Session& session, const Plan& plan) {
    for (const store::Volume volume : stage_.applied_volumes()) {
      session.editor().edit(volume, [&](const layer::State& present) {
        layer::Transaction steps =
            pinned_ ? settle_pinned(stage_, volume, present, plan, false) : settle_live(volume, present, plan);
        remove_stale_marks(stage_, present, steps);
        return steps;
      });
    }
    session.keep_marks();
  }

  const store::Stage& stage_;
  const ApplyOptions& options_;
  uint32_t base_ = 0;
  std::optional<PinnedSource> pinned_;
  ApplyReport report_;
  std::deque<VolumeChanges> volumes_;
  std::optional<GitGroups> git_;
};

}  // namespace

std::pair<size_t, size_t> ApplyReport::count_applied() const {
  const Summary summary = summarize(applied);
  return {summary.total() - summary.in_git, summary.in_git};
}

ExitCode ApplyReport::exit_code() const {
  if (!conflicts.empty()) return ExitCode::conflict;
  if (!with_markers.empty()) return ExitCode::markers;
  return guarded.empty() ? ExitCode::done : ExitCode::guarded;
}

ApplyReport apply(const store::Stage& stage, const ApplyOptions& options, const Feedback& feedback) {
  if (options.dry_run || !stage.exists()) {
    Application application(stage, options, options.at);
    if (application.resolve_all()) {
      if (options.chooser) application.ask();
      application.list_selected();
    }
    return application.take_report();
  }

  Session session(stage, feedback);
  // With a damaged journal nobody knows what "all" is, but paths that are named can go.
  const uint32_t before = options.scope.paths.empty() ? session.mark() : session.mark_despite_damage();
  const uint32_t source = options.at.value_or(before);
  ApplyReport report;
  const auto attempt = [&](const Intent::Options& intent_options) {
    const Plan plan{
        .action = Action::apply, .stage = stage.name(), .time = Time::now(), .before = before, .source = source};
    Application application(stage, options, source);
    if (application.resolve_all()) {
      if (options.chooser) {
        session.release_editor();
        application.ask();
      }
      application.list_selected();
      application.commit(session, plan, intent_options);
    }
    report = application.take_report();
  };
  session.retry(attempt, !options.chooser);
  return report;
}

}  // namespace stage::stager
