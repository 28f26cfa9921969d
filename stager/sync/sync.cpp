#include "stager/sync/sync.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/fault.h"
#include "base/mount_table.h"
#include "control/mounts.h"
#include "control/users.h"
#include "data/area.h"
#include "journal/journal_format.h"
#include "journal/recovery.h"
#include "stager/git/work_trees.h"
#include "stager/history/checkpoints.h"
#include "stager/history/past_actions.h"
#include "stager/history/snapshots.h"
#include "stager/history/undo_history.h"
#include "stager/pin/pin.h"
#include "stager/sync/file_merge.h"
#include "stager/sync/git_move.h"

namespace stage::stager {
namespace {

using store::Volume;

constexpr auto kPatience = std::chrono::seconds(5);
// A git that runs for longer than this is probably waiting for a pager or an editor, so the sync goes ahead. If that
// git then goes on, its own checks of the refs stop it.
constexpr auto kPatienceWithProcesses = std::chrono::seconds(3);
constexpr auto kPollDelay = std::chrono::milliseconds(2);

// Throws GitIsBusy if a git process uses the view. Between two of its steps git may hold no lock, and would fail if its
// branch moved then.
void require_no_git_running(const store::Stage& stage) {
  for (const MountEntry& mount : mount_table()) {
    if (!mount.is_view() || mount.source != stage.directory()) continue;
    if (std::ranges::count(control::users_of(mount.mount_point), "git", &control::User::program) > 0)
      throw GitIsBusy("git is running in the stage");
  }
}

// One attempt at a sync. All of it happens while the view is paused, so no program sees a state in between or loses a
// write.
class Synchronization {
 public:
  Synchronization(const store::Stage& stage, const SyncOptions& options, BaseDraft& draft, SyncReport& report)
      : stage_(stage),
        options_(options),
        draft_(draft),
        report_(report),
        data_(stage),
        area_(data_),
        old_(stage, std::nullopt) {}

  void commit(control::Editor& editor, bool waits_for_git) {
    if (waits_for_git) require_no_git_running(stage_);
    editor.edit(Volume::workspace, [&](const layer::State& present) {
      if (waits_for_git) require_no_git_running(stage_);
      presents_[Volume::workspace] = &present;
      if (!stage_.root(Volume::git)) {
        plan_all();
        return std::move(steps_[Volume::workspace]);
      }
      editor.edit(Volume::git, [&](const layer::State& in_git) {
        presents_[Volume::git] = &in_git;
        plan_all();
        return std::move(steps_[Volume::git]);
      });
      // A kill here leaves the commits on the new base and the files on the old. The next sync brings those along.
      fault_point("git-synced");
      return std::move(steps_[Volume::workspace]);
    });
  }

 private:
  void plan_all() {
    for (const auto& [volume, present] : presents_) {
      old_.put(volume, *present, std::make_shared<const layer::PinnedBase>(stage_, volume, present->base()));
    }
    const GitMove git = move_git(old_, draft_, options_, report_);
    std::map<Volume, FileMerge> merges;
    for (const auto& [volume, present] : presents_) {
      merges.try_emplace(volume, old_[volume], draft_, git, options_.on_conflict, report_);
    }
    if (!report_.conflicts.empty()) return;

    draft_.publish();
    for (const auto& [volume, present] : presents_) report_.checkpoint = std::max(report_.checkpoint, present->epoch());
    for (auto& [volume, merge] : merges) {
      layer::Transaction& steps = steps_[volume] = difference(*presents_[volume], merge.finish(area_));
      steps.emplace(steps.begin(),
                    layer::AddMark{{report_.checkpoint, layer::MarkKind::checkpoint, Time::now(), "before sync"}});
      steps.emplace_back(layer::SetBase{draft_.id()});
      steps.emplace_back(layer::AddMark{undo_mark(report_.checkpoint + 1)});
    }
    area_.sync();
    draft_.keep();
    fault_point("sync-planned");
  }

  const store::Stage& stage_;
  const SyncOptions& options_;
  BaseDraft& draft_;
  SyncReport& report_;
  const layer::DataStore data_;
  layer::Area area_;
  Snapshots old_;
  std::map<Volume, const layer::State*> presents_;
  std::map<Volume, layer::Transaction> steps_;
};

std::optional<std::string> commit_to_move_to(const store::Stage& stage, const SyncOptions& options) {
  if (options.onto) return resolve_base(stage, *options.onto, "--onto");
  return common_git_directory(stage.workspace()) ? resolve_base(stage, "HEAD", "--onto") : std::nullopt;
}

}  // namespace

ExitCode SyncReport::exit_code() const {
  return !conflicts.empty() ? ExitCode::conflict : !with_markers.empty() ? ExitCode::markers : ExitCode::done;
}

SyncReport sync(const store::Stage& stage, const SyncOptions& options, Session& session) {
  const auto old = base_of(stage);
  if (!old) {
    throw Error(fmt::format("stage '{}' is live, so it shows the workspace as it is already", stage.name()),
                Remedy::command("pin a copy of it: ", "fork NAME --base HEAD", stage.name()));
  }
  const auto draft = pin_workspace(stage, {commit_to_move_to(stage, options), old->info().branch, {}, old->id()});
  if (draft->tree(Volume::git).empty() == stage.root(Volume::git).has_value()) {
    throw Error("the workspace's git directory has moved since the stage was made",
                "land or apply its work, and make a new stage");
  }
  draft->publish();

  SyncReport report;
  for (const auto start = std::chrono::steady_clock::now();; std::this_thread::sleep_for(kPollDelay)) {
    const auto waited = std::chrono::steady_clock::now() - start;
    report = {old->info(), draft->info()};
    try {
      Synchronization(stage, options, *draft, report).commit(session.editor(), waited < kPatienceWithProcesses);
      break;
    } catch (const GitIsBusy&) {
      if (waited > kPatience) throw;
      // Each attempt pauses the view, so frequent ones would slow down the git that holds the lock.
      if (waited >= kPatienceWithProcesses) std::this_thread::sleep_for(50 * kPollDelay);
    }
  }
  if (!report.conflicts.empty()) return report;

  fault_point("synced");
  remove_expired_entries(stage, 1);
  Plan plan{Action::sync,      stage.name(),         Time::now(), next_undo_entry(stage), 0,
            report.checkpoint, report.checkpoint + 1};
  plan.changes = report.given_up;
  plan.undoes_with_previous = options.undoes_with_previous;
  add_undo_entry(stage, plan);
  add_to_ledger(stage, plan, false);
  return report;
}

void pin_live_stage(const store::Stage& stage, const std::vector<std::string>& held) {
  const auto draft = pin_workspace(stage, {.held = held});
  draft->publish();
  if (!draft->tree(Volume::git).empty()) stage.set_root(Volume::git, common_git_directory(stage.workspace()).value());
  {
    // The checkpoints were made over the live workspace, to which the stage cannot go back.
    control::Editor editor(stage);
    std::vector<uint32_t> marks;
    for (const layer::Mark& mark : marks_of(stage)) marks.push_back(mark.id);
    remove_marks(editor, stage, marks);
  }
  for (const Volume volume : stage.applied_volumes()) {
    // A pinned stage's journal starts with its base.
    std::string journal = layer::journal_header();
    const std::string frames = read_file_if_present(stage.journal(volume)).value_or("").erase(0, journal.size());
    const layer::Step step = layer::SetBase{draft->id()};
    layer::frame_steps({&step, 1}, journal);
    journal += frames;
    layer::frame_sync_mark(0, journal);
    replace_file(stage.journal(volume), journal);
    replace_file(layer::synced_note_path(stage.journal(volume)), layer::encode_synced_note(journal.size()), false);
  }
  draft->keep();
}

}  // namespace stage::stager
