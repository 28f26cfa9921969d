#include "stager/apply/apply.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>

#include "base/text.h"
#include "data/area.h"
#include "stager/apply/commit/pinned_settling.h"
#include "stager/apply/pinned_source.h"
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

// Whether the target's file gets a new mtime. After `ln a b`, the new name b does not: it shares the inode of a, which
// has not changed.
bool brings_other_bytes(const Target& target) {
  if (target.record == nullptr || !target.record->borrows() || target.moved_from != nullptr) return true;
  return target.present &&
         (target.base == nullptr || target.base->version.identity != target.record->origin->version.identity);
}

// One attempt at an apply. If the workspace changes meanwhile, the caller starts over with a new object.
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

  // Runs the steps of plan/decisions.h, and fills in the report. Returns nothing if there are conflicts.
  // `before_asking` is called before the user is asked about any change.
  std::optional<Decisions> decide(const std::function<void()>& before_asking) {
    Selection selection(options_.scope.paths);
    for (const store::Volume volume : stage_.applied_volumes()) {
      const layer::Snapshot& snapshot = (*report_.snapshots)[volume];
      volumes_.emplace_back(snapshot, changes_in(snapshot));
    }
    ApplySelection chosen = select_for_apply(git_.emplace(all_targets()), options_.scope, selection, options_.rules);
    report_.guarded = std::move(chosen.guarded);
    report_.ignored = chosen.ignored;
    report_.notes = std::move(chosen.notes);
    if (pinned_) report_.leaves_history = pinned_->has_history();
    require_matches(selection);

    std::vector<const layer::Snapshot*> snapshots;
    for (const VolumeChanges& volume : volumes_) snapshots.push_back(&volume.targets.snapshot());
    const Reverts reverts = find_reverts(git_->work_tree(), snapshots);
    Resolutions resolutions = resolve_files(*git_, chosen.selected, reverts, options_.on_conflict);
    for (const VolumeChanges& volume : volumes_) list_conflicts(volume.targets, resolutions);
    if (!report_.conflicts.empty()) return std::nullopt;

    Decisions decisions{std::move(chosen.selected), std::move(resolutions)};
    if (options_.chooser) {
      before_asking();
      for (const VolumeChanges& volume : volumes_) {
        decisions = ask_for_apply(volume.targets, std::move(decisions), options_.chooser);
      }
    }
    GitResolution with_git = resolve_git(*git_, std::move(decisions), options_.on_conflict);
    report_.git = std::move(with_git.outcomes);
    for (const VolumeChanges& volume : volumes_) list_selected(volume.targets, with_git.decisions);
    return std::move(with_git.decisions);
  }

  void commit(Decisions decisions, Session& session, Plan plan, const Intent::Options& intent_options) {
    const layer::DataStore data(stage_);
    layer::Area area(data);
    std::vector<Draft> drafts;
    Snapshots present(stage_, plan.before);
    for (VolumeChanges& volume : volumes_) {
      const layer::State* before = options_.at && !pinned_ ? &present[volume.targets.volume()].state() : nullptr;
      std::ranges::move(settlements_for(volume.targets, *git_, decisions, before, options_.scope.paths, area),
                        std::back_inserter(plan.settlements));
      drafts.reserve(drafts.size() + volume.targets.all().size() + 1);
      for (const Target* target : volume.targets.all()) {
        if (!decisions.selected.contains(target) || !decisions.resolutions.of(target).draft) continue;
        drafts.push_back(std::move(*decisions.resolutions[target].draft));
        drafts.back().source.has_other_bytes = !options_.keep_times && brings_other_bytes(*target);
      }
    }
    const auto [files, in_git] = report_.count_applied();
    plan.changes = (files > 0 ? files : in_git) + report_.yielded.size();
    const auto next_base = pinned_ ? pinned_->next_base(all_targets(), decisions, options_.scope.paths) : nullptr;
    if (next_base) std::tie(plan.base_before, plan.base_after) = std::pair(base_, next_base->id());
    if (next_base) next_base->keep();  // If the apply fails, gc frees the new base.
    if (plan.changes == 0 && drafts.empty()) return unstage_no_ops(session, plan);

    // This comes before the undo entry is numbered: until we hold the Editor, a restore may add one.
    control::Editor& editor = session.editor();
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

  void list_conflicts(const Targets& targets, const Resolutions& resolutions) {
    for (const Target* target : targets.all()) {
      const std::string& reason = resolutions.of(target).conflict;
      if (reason.empty()) continue;
      Change conflict = shown_change(*target->change, targets.volume());
      conflict.conflict = reason;
      if (!target->is_own_change() && !reason.starts_with("is renamed"))
        conflict.conflict = "is renamed from a directory that " + reason;
      report_.conflicts.push_back(std::move(conflict));
    }
  }

  void list_selected(const Targets& targets, const Decisions& decisions) {
    for (const Target* target : targets.all()) {
      if (decisions.selected.contains(target) && target->is_own_change())
        list(*target, targets, decisions.resolutions.of(target));
    }
  }

  void list(const Target& target, const Targets& targets, const Resolution& resolution) {
    Change change = shown_change(*target.change, targets.volume());
    const bool in_git = outer_git_directory(targets.volume(), target.path).has_value();
    if (resolution.has_markers) {
      report_.with_markers.push_back(change.path);
    } else if (resolution.merged && resolution.draft) {
      report_.merged.push_back(change.path);
    }
    if (target.base != nullptr && target.base->saw_older && resolution.draft && !in_git) {
      report_.notes.push_back(fmt::format(
          "the stage had also read an older version of {}; check that it kept your edits", printable(change.path)));
    }
    (resolution.draft || in_git ? report_.applied : report_.yielded).push_back(std::move(change));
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
    unstage_applied(edit, plan, volume, stage_);
    return edit.finish();
  }

  // With nothing to apply, the no-op entries still leave the stage, since they would hide the user's later edits. That
  // needs no undo entry.
  void unstage_no_ops(Session& session, const Plan& plan) {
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
    application.decide([] {});
    return application.take_report();
  }

  Session session(stage, feedback);
  // With a damaged journal, "all changes" is unknown and the apply refuses. Paths that the user names can be applied.
  const uint32_t before = options.scope.paths.empty() ? session.mark() : session.mark_despite_damage();
  const uint32_t source = options.at.value_or(before);
  ApplyReport report;
  const auto attempt = [&](const Intent::Options& intent_options) {
    const Plan plan{
        .action = Action::apply, .stage = stage.name(), .time = Time::now(), .before = before, .source = source};
    Application application(stage, options, source);
    if (auto decisions = application.decide([&] { session.release_editor(); })) {
      application.commit(std::move(*decisions), session, plan, intent_options);
    }
    report = application.take_report();
  };
  session.retry(attempt, !options.chooser);
  note_head_after_apply(stage);
  return report;
}

}  // namespace stage::stager
