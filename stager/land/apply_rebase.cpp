#include "stager/land/apply_rebase.h"

#include <fmt/core.h>

#include "base/fault.h"
#include "base/text.h"
#include "data/area.h"
#include "layer/compare.h"
#include "stager/changes/git_report.h"
#include "stager/changes/git_summary.h"
#include "stager/history/undo_history.h"
#include "stager/land/applied_commits.h"
#include "stager/land/delivery.h"
#include "stager/land/landings.h"
#include "stager/pin/pin.h"
#include "stager/sync/sync.h"

namespace stage::stager {
namespace {

// One attempt at `apply --rebase`. The Session makes another if the user changes something meanwhile.
class Rebaser {
 public:
  Rebaser(const store::Stage& stage, const RebaseOptions& options, std::optional<uint32_t> mark)
      : stage_(stage),
        options_(options),
        snapshots_(stage, mark),
        roots_(stage),
        checkout_(snapshots_, roots_),
        users_(*checkout_.users()),
        drafts_(roots_),
        before_(users_.head()) {}

  // Decides what to do, and fills the report. Returns true if there is something to carry out.
  bool plan() {
    require_whole(snapshots_, stage_);
    checkout_.require_at_rest();
    require_user_at_rest();
    const Changes changes = find_real_changes(checkout_.work_tree());
    uncommitted_ = find_uncommitted(checkout_, changes);
    report_.uncommitted_files = uncommitted_.only_in_stage;
    report_.is_pinned = checkout_.is_pinned();
    own_ = checkout_.own_commits();
    report_.has_commits = !own_.empty();
    if (own_.empty() || !replay_commits()) return false;
    if (!checkout_.is_pinned()) applied_.emplace(checkout_, uncommitted_);

    delivery_.emplace(checkout_, options_.rules, tip_, applied_ ? applied_->objects_in_use() : ObjectIds());
    const Git& checked = delivery_->shipment().git();
    report_.changes = paths_between(checked, before_.commit, tip_);
    delivery_->check_guards("", report_.changes);
    if (!options_.includes_guarded) report_.guarded.assign(delivery_->guarded().begin(), delivery_->guarded().end());
    if (!report_.guarded.empty() || !update_checkout()) return false;
    if (applied_) applied_->require_nothing_taken_back(changes, report_.merged, drafts_);

    report_.notes.insert(report_.notes.end(), delivery_->notes().begin(), delivery_->notes().end());
    report_.git = {".git", commits_between(checked, ids_of(before_.commit), {tip_}).size()};
    if (before_.commit == tip_) return true;
    const Checkout checkout{.name = users_.home().checkout, .location = stage_.workspace(), .top = ""};
    report_.git.checkouts = {{checkout, before_, {before_.branch, tip_}}};
    if (!before_.branch.empty()) report_.git.refs = {{before_.branch, before_.commit, tip_}};
    return true;
  }

  // Changes the workspace. Returns false if that made no entry in the undo history.
  bool carry_out(Session& session, Plan plan, Intent::Options intent_options) {
    const GitHome& home = users_.home();
    const std::string message = "stage apply --rebase: from stage " + stage_.name();
    add_landing(stage_, {own_.front().id, tip_, checkout_.head().branch});
    if (before_.commit == tip_ && !applied_) return false;
    delivery_->add_to(drafts_, message);
    if (before_.commit != tip_) {
      const bool is_detached = before_.branch.empty();
      users_.draft({{home.directory, is_detached ? home.head() : before_.branch, before_.commit.value_or(""), tip_}},
                   message, drafts_, is_detached ? "" : home.head());
    }
    const layer::DataStore data(stage_);
    layer::Area area(data);
    if (applied_) plan.settlements = applied_->settlements(delivery_->shipment(), drafts_, area);
    plan.commits = report_.git.commits > 0 ? report_.git.commits : own_.size();
    plan.changes = report_.changes.size();
    plan.index_listing = index_listing_;
    plan.kept_edits = kept_edits_;
    control::Editor& editor = session.editor();
    remove_expired_entries(stage_, checkout_.is_pinned() ? 2 : 1);
    plan.entry = next_undo_entry(stage_);
    intent_options.last_check = [&] {
      delivery_->require_still_whole();
      require_user_at_rest();
    };
    Intent(stage_, std::move(plan), &editor).carry_out(drafts_.take(), intent_options);
    session.keep_marks();
    return true;
  }

  const std::string& staged_tip() const { return own_.front().id; }
  const std::string& tip() const { return tip_; }
  RebaseReport take_report() { return std::move(report_); }

 private:
  void require_user_at_rest() const {
    const std::string operation = operation_under_way(
        [&](const char* name) { return exists(users_.path_of(join(users_.home().checkout, name))); });
    if (operation.empty()) return;
    throw Error(fmt::format("{} is under way in the workspace; nothing was applied", operation),
                "finish or abort it, then try again", ExitCode::conflict);
  }

  // Replays the stage's commits on the user's HEAD, and sets `tip_`. Returns false at a conflict.
  bool replay_commits() {
    tip_ = staged_tip();
    if (!before_.commit) return true;
    ReplayRequest request{ids_of(checkout_.start()), tip_, *before_.commit, stage_.workspace()};
    // Skip the commits of an earlier landing that the user has merged. They may have been rewritten on the way, so git
    // could not recognise them by itself.
    for (const Landing& landing : landings_of(stage_)) {
      if (is_ancestor(checkout_.git(), landing.landed, *before_.commit)) request.upstream.push_back(landing.source);
    }
    request.upstream = existing_objects(checkout_.git(), request.upstream);
    if (options_.on_conflict == OnConflict::stage) request.winner = Winner::theirs;
    if (options_.on_conflict == OnConflict::workspace) request.winner = Winner::ours;
    request.stops_at_conflict = request.winner == Winner::neither;
    Replayed replayed = replay(checkout_.git(), request);
    if (!replayed.tip) {
      report_.conflict = std::move(replayed.conflicts.back());
      return false;
    }
    for (const ReplayConflict& conflict : replayed.conflicts) {
      for (const std::string& path : conflict.paths) {
        report_.notes.push_back(fmt::format("in the commit '{}', the {}'s side has won the conflict in {}",
                                            printable(conflict.subject),
                                            request.winner == Winner::ours ? "workspace" : "stage", printable(path)));
      }
    }
    tip_ = *replayed.tip;
    report_.dropped = replayed.dropped;
    return true;
  }

  // True if the agent's commit already includes the user's uncommitted edit of this file, because the agent started
  // from the edited version.
  bool has_users_edit(const PathChange& change, const IndexEntries& committed) {
    const layer::Base* base = checkout_.work_tree().state().claim(change.path);
    const Place place{store::Volume::workspace, change.path};
    const auto& present = drafts_.present(place);
    if (base == nullptr || base->has_unseen_edit || !present || !S_ISREG(change.new_mode)) return false;
    if (!committed.contains(change.path) || committed.at(change.path).id != change.new_id) return false;
    return !uncommitted_.files.contains(change.path) &&
           layer::holds_base(roots_[place.volume], change.path, *present, *base);
  }

  bool update_checkout() {
    const IndexEntries committed = read_tree(checkout_.git(), staged_tip());
    CheckoutUpdate::Outcome outcome =
        update_.emplace(checkout_, delivery_->shipment(), options_.on_conflict, drafts_)
            .run(before_.commit, tip_, [&](const PathChange& change) { return has_users_edit(change, committed); });
    report_.conflicts = std::move(outcome.conflicts);
    if (!report_.conflicts.empty()) return false;
    report_.merged = std::move(outcome.merged);
    report_.with_markers = std::move(outcome.with_markers);
    report_.notes.insert(report_.notes.end(), outcome.notes.begin(), outcome.notes.end());
    index_listing_ = outcome.index_listing;
    kept_edits_ = std::move(outcome.kept_edits);
    return true;
  }

  const store::Stage& stage_;
  const RebaseOptions& options_;
  Snapshots snapshots_;
  const Roots roots_;
  StagedCheckout checkout_;
  const UsersRepository& users_;
  DraftSet drafts_;
  const CheckoutHead before_;
  Uncommitted uncommitted_;
  std::vector<Commit> own_;
  std::string tip_;  // the commit that the user's HEAD is to move to
  std::optional<AppliedCommits> applied_;
  std::optional<Delivery> delivery_;
  std::optional<CheckoutUpdate> update_;
  std::optional<Digest> index_listing_;
  std::vector<Place> kept_edits_;
  RebaseReport report_;
};

// Syncs a pinned stage onto the user's new HEAD. The workspace has the commits by now, so a failure is only reported.
void follow_workspace(const store::Stage& stage, SyncOptions options, Session& session, RebaseReport& report) {
  try {
    // A stage made with `--base now` has shown the user's uncommitted work, so its new base must include that too.
    if (base_of(stage)->info().kind == layer::BaseKind::snapshot) options.onto = kNow;
    const SyncReport synced = sync(stage, options, session);
    if (!synced.conflicts.empty()) {
      report.sync_failure = printable(synced.conflicts[0].path) + " " + synced.conflicts[0].reason;
    }
  } catch (const Error& error) {
    report.sync_failure = error.what();
  }
}

}  // namespace

ExitCode RebaseReport::exit_code() const {
  if (conflict || !conflicts.empty()) return ExitCode::conflict;
  if (!guarded.empty()) return ExitCode::guarded;
  return with_markers.empty() ? ExitCode::done : ExitCode::markers;
}

RebaseReport apply_rebase(const store::Stage& stage, const RebaseOptions& options, const Feedback& feedback) {
  if (options.dry_run || !stage.exists()) {
    Rebaser rebaser(stage, options, std::nullopt);
    rebaser.plan();
    return rebaser.take_report();
  }
  Session session(stage, feedback);
  RebaseReport report;
  std::optional<SyncOptions> following;
  session.retry([&](const Intent::Options& intent_options) {
    const uint32_t mark = session.mark();
    Rebaser rebaser(stage, options, mark);
    if (rebaser.plan()) {
      const Plan plan{Action::apply, stage.name(), Time::now(), 0, 0, mark, mark};
      const bool has_entry = rebaser.carry_out(session, plan, intent_options);
      following = {rebaser.tip(), OnConflict::stop, {rebaser.staged_tip()}, has_entry};
    }
    report = rebaser.take_report();
  });
  if (following && report.is_pinned) {
    fault_point("rebase-applied");
    session.expect_stale_marks();
    follow_workspace(stage, std::move(*following), session, report);
  }
  note_head_after_apply(stage);
  return report;
}

}  // namespace stage::stager
