#include "stager/apply/commit/intent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/fault.h"
#include "base/files.h"
#include "base/text.h"
#include "data/whole_content.h"
#include "stager/apply/commit/deferred_signals.h"
#include "stager/apply/commit/file_times.h"
#include "stager/apply/commit/git_locks.h"
#include "stager/apply/commit/origins.h"
#include "stager/apply/commit/pinned_settling.h"
#include "stager/apply/commit/restage.h"
#include "stager/history/new_times.h"
#include "stager/history/past_actions.h"
#include "stager/history/settle.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

using store::Volume;

}  // namespace

Intent::Intent(const store::Stage& stage, Plan plan, control::Editor* editor)
    : roots_(stage),
      data_(stage),
      lease_(data_.lease()),
      plan_(std::move(plan)),
      editor_(editor),
      directory_(intent_directory(stage)) {
  make_directories(join(directory_, "files"));
  scratch_.emplace(roots_, join(directory_, "files"), plan_.scratches);
}

void Intent::save_plan() const {
  replace_file(join(directory_, "plan"), encode_plan(plan_));
}

void Intent::carry_out(std::vector<Draft> drafts, const Options& options) {
  const std::string_view verb = name_of(plan_.action);
  nothing_is_moved_ = true;
  std::optional<DeferredSignals> deferred;
  try {
    prepare(drafts, options);
    if (options.last_check) options.last_check();
    deferred.emplace();  // Ctrl-C would leave the workspace halfway until the next command.
    move_and_settle();
  } catch (const Error& error) {
    if (!time_of_commit(directory_)) {
      std::string rescued;
      try {
        rescued = roll_back();
      } catch (const Error& second) {
        throw Error(fmt::format("{}; and on the way back: {}", error.what(), second.what()),
                    fmt::format("nothing is lost: the next stage command takes the {} back", verb));
      }
      const std::string sentence =
          error.what() + std::string(error.code() == ExitCode::error ? "; nothing was changed" : "");
      if (!rescued.empty()) throw Error(fmt::format("{}; {}", sentence, rescued), error.remedy(), error.code());
      if (error.code() != ExitCode::error) throw;
      throw Error(sentence, error.remedy(), error.code(), error.cause());
    }
  }
  try {
    finish();
  } catch (const Error& error) {
    throw Error(fmt::format("{}; the {} has reached the workspace, but is not finished", error.what(), verb),
                "nothing is lost: the next stage command finishes it");
  }
}

void Intent::prepare(std::vector<Draft>& drafts, const Options& options) {
  // The plan is first saved without its lists, so that the next command reports a kill however early it came.
  std::vector<Settlement> settlements = std::exchange(plan_.settlements, {});
  save_plan();
  // Both calls expand moved directories, which records each file's link count. So they come before prepare_files(),
  // which makes temporary hard links to those files.
  plan_.token = mark_for_undo(*editor_);
  expand_siblings(roots_.stage());
  complete_drafts(drafts, roots_);
  if (options.avoid_state_directory) scratch_->avoid_state_directory();
  std::vector<Place> locks = plan_git_locks(drafts, roots_);
  await_git_locks(locks, roots_);
  for (auto& [move, source] : drafts) {
    if (!move.in_place) move.scratch = scratch_->choose(move.place, [&] { save_plan(); });
    if (move.before && move.before->is_file()) finish_checksums(data_, move.before->version);
  }
  find_surviving_names(drafts, roots_);
  prepare_files(drafts, roots_, *scratch_, plan_.action != Action::undo, options.progress);

  plan_.locks = std::move(locks);
  plan_.settlements = std::move(settlements);
  plan_new_times(drafts, roots_);
  plan_.moves.reserve(drafts.size());
  for (Draft& draft : drafts) plan_.moves.push_back(std::move(draft.move));
  drafts = {};
  origins_.emplace(plan_.moves, roots_).preserve_all();
  fault_point("prepared");
  scratch_->sync();
  save_plan();
  fault_point("intent-recorded");
}

void Intent::move_and_settle() {
  Mover mover(plan_, roots_, *scratch_);
  editor_->edit(Volume::workspace, [&](const layer::State& present) {
    ViewEdit edit(present, roots_[Volume::workspace], data_);
    try {
      if (present.base() == 0) origins_->preserve(Volume::workspace, edit.seen());
      take_git_locks(plan_.locks, roots_);
      fault_point("locked");
      nothing_is_moved_ = false;
      mover.advance();
      scratch_->sync();
      commit();
    } catch (const Error&) {
      // The moves are taken back while the view is still paused, so that no program in it sees them.
      if (!nothing_is_moved_) take_back(mover);
      release_git_locks(plan_.locks, roots_);
      throw;
    }
    return settle(Volume::workspace, edit);
  });
  settled_.insert(Volume::workspace);
}

// Creates `committed`, the point of no return. Its mtime is the start of the files' new times. We set that ourselves,
// because the kernel would use the coarser time of its last clock tick.
void Intent::commit() {
  const std::string draft = join(directory_, "committing");
  const Time now = Time::now();
  give_times(open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT).get(), {.atime = now, .mtime = now}, directory_);
  check(rename(draft.c_str(), join(directory_, "committed").c_str()), "commit the plan in", directory_);
}

bool Intent::is_settled(const layer::State& present) const {
  return std::ranges::count(present.marks(), plan_.token, &layer::Mark::id) == 0;
}

control::Edit Intent::settle(Volume volume, ViewEdit& edit) {
  const store::Stage& stage = roots_.stage();
  sync_directory(directory_);
  fault_point("committed");
  release_git_locks(plan_.locks, roots_);
  drop_extra_links();
  roots_.forget_directories();
  set_new_times(plan_, *time_of_commit(directory_));
  if (volume == Volume::workspace) give_new_times(plan_, roots_);
  if (edit.present().base() != 0) {
    const bool is_undo = plan_.action == Action::undo;
    layer::Transaction steps = settle_pinned(stage, volume, edit.present(), is_undo ? taken_back() : plan_, is_undo);
    remove_stale_marks(stage, edit.present(), steps);
    return steps;
  }
  if (plan_.action == Action::apply) {
    unstage_applied(edit, plan_, volume, stage);
  } else if (plan_.action == Action::undo && taken_back().action != Action::land) {
    restage(edit, taken_back(), plan_, volume);
  }
  control::Edit settled;
  for (const PlannedMove& move : plan_.moves) {
    if (move.place.volume != volume || move.in_place || edit.seen().claim(move.place.path) != nullptr) continue;
    settled.moved_paths.push_back(move.place.path);
  }
  settled.steps = edit.finish();
  remove_stale_marks(stage, edit.seen(), settled.steps);
  return settled;
}

const Plan& Intent::taken_back() {
  if (!taken_back_) taken_back_ = load_plan(roots_.stage(), undo_entry_directory(roots_.stage(), plan_.entry));
  return *taken_back_;
}

void unstage_applied(ViewEdit& edit, const Plan& plan, Volume volume, const store::Stage& stage) {
  const SettleOptions options{.was_unstaged = unstaged_between(stage, plan.source, UINT32_MAX)};
  settle_apply(edit.view(), plan, volume, options, edit.workspace(), edit.data());
  keep_later_times(edit, plan, volume);
  // Where the staged version was dropped, the view now shows other bytes, so the file needs a new mtime in the view. A
  // file that the apply has written already has one.
  std::vector<std::string> given_up;
  for (const Settlement& settlement : settlements_in(plan, volume)) {
    const PlannedMove* move = plan.move_at(settlement.place);
    const bool is_renewed = move != nullptr && (move->time_rank != 0 || !settlement.merged);
    if (settlement.is_no_op || is_renewed || edit.view().is_staged(settlement.place.path)) continue;
    if (gets_other_bytes(edit, settlement.place.path)) given_up.push_back(settlement.place.path);
  }
  renew_times(edit, volume, given_up);
}

void Intent::finish() {
  const store::Stage& stage = roots_.stage();
  if (editor_ != nullptr) {
    for (const Volume volume : stage.applied_volumes()) {
      if (settled_.contains(volume)) continue;
      editor_->edit(volume, [&](const layer::State& present) {
        if (is_settled(present)) return control::Edit();
        ViewEdit edit(present, roots_[volume], data_, ViewEdit::Workspace::already_changed);
        return settle(volume, edit);
      });
    }
  }
  fault_point("settled");
  release_git_locks(plan_.locks, roots_);
  scratch_->remove();
  fault_point("tidied");

  const std::string entry = undo_entry_directory(stage, plan_.entry);
  if (editor_ == nullptr) return discard_directory();
  if (plan_.action != Action::undo) {
    if (plan_.action == Action::apply) remember_action(stage, plan_, directory_);
    make_directories(std::string(parent_of(entry)));
    check(rename(directory_.c_str(), entry.c_str()), "add to the undo history");
    add_to_ledger(stage, plan_, false);
    return;
  }
  if (exists(entry)) {
    remember_new_times(stage, plan_);
    release_kept_origins(plan_.moves, roots_);
    forget_action(stage, taken_back());
    add_to_ledger(stage, taken_back(), true);
  }
  remove_undo_entry(stage, plan_.entry);
  discard_directory();
}

// A renamed file is linked at its new path while its old name still lies in a slot. That name is removed before the
// stage examines the file, which would otherwise look like a hard link.
void Intent::drop_extra_links() const {
  if (plan_.action == Action::undo) remove_tree(join(undo_entry_directory(roots_.stage(), plan_.entry), "files"));
  for (size_t index = 0; index < plan_.moves.size(); ++index) {
    const PlannedMove& move = plan_.moves[index];
    const int scratch = move.surviving_name.empty() ? -1 : scratch_->directory(move.scratch);
    if (scratch < 0) continue;
    const auto remove = [&](const std::string& slot) {
      if (unlinkat(scratch, slot.c_str(), 0) != 0 && errno != ENOENT) throw_system_error("remove", slot);
    };
    if (move.brings_file()) remove(Slots(index).incoming);
    remove(Slots(index).taken());
  }
}

void Intent::take_back(Mover& mover) {
  for (const size_t index : mover.take_back())
    rescue(index, mover.displaced_slot(index).value_or(Slots(index).incoming));
  nothing_is_moved_ = true;
}

void Intent::rescue(size_t index, const std::string& slot) {
  const PlannedMove& move = plan_.moves[index];
  const int scratch = scratch_->directory(move.scratch);
  const auto version = roots_[move.place.volume].stat(scratch, Name(slot));
  if (!version || !S_ISREG(version->attributes.mode) || move.git_index) return;
  const std::string directory =
      fmt::format("{}/rescued/{}-{}", roots_.stage().shared_directory(), plan_.time.unix_ms(), index);
  const std::string path = join(directory, stage::name_of(move.place.path));
  make_directories(directory);
  if (renameat(scratch, slot.c_str(), AT_FDCWD, path.c_str()) != 0) {
    if (errno != EXDEV) throw_system_error("rescue", move.place.path);
    layer::whole_content(open_at(scratch, slot, O_RDONLY))
        .copy_to(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC).get());
  }
  rescued_.push_back(fmt::format("{} was saved meanwhile and stays so, and its other version is in {}",
                                 printable(shown_path(move.place)), printable(path)));
}

std::string Intent::roll_back() {
  // Recovery reads the slots to see how far each move came, so it must not do that once we have begun to delete them.
  // The file `abandoned` says that all moves have been taken back.
  const std::string abandoned = join(directory_, "abandoned");
  if (!nothing_is_moved_ && !exists(abandoned)) {
    Mover mover(plan_, roots_, *scratch_);
    take_back(mover);
  }
  release_git_locks(plan_.locks, roots_);
  fault_point("rolled-back");
  if (!plan_.moves.empty()) {
    scratch_->sync();
    open_at(AT_FDCWD, abandoned, O_WRONLY | O_CREAT);
  }
  scratch_->remove();
  discard_directory();

  if (editor_ != nullptr && !plan_.moves.empty()) {
    roots_.forget_directories();
    for (const Volume volume : roots_.stage().applied_volumes()) {
      editor_->edit(volume, [&](const layer::State& now) {
        return now.base() != 0 ? layer::Transaction() : refresh_bases(plan_, roots_[volume], volume, now);
      });
    }
  }
  std::string sentence;
  for (const std::string& part : rescued_) sentence += (sentence.empty() ? "" : "; ") + part;
  return sentence;
}

// The plan is removed first. Recovery simply deletes a directory that has none.
void Intent::discard_directory() const {
  remove_tree(join(directory_, "plan"));
  remove_tree(directory_);
}

}  // namespace stage::stager
