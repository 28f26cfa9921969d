#include "stager/apply/commit/intent.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/fault.h"
#include "base/files.h"
#include "base/text.h"
#include "stager/apply/commit/deferred_signals.h"
#include "stager/apply/commit/git_locks.h"
#include "stager/apply/commit/relink.h"
#include "stager/apply/commit/restage.h"
#include "stager/apply/commit/retire.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

using store::Volume;

}  // namespace

Intent::Intent(const store::Stage& stage, Plan plan, control::Editor* editor)
    : roots_(stage), plan_(std::move(plan)), editor_(editor), directory_(intent_directory(stage)) {
  make_directories(join(directory_, "files"));
  scratch_.emplace(roots_, join(directory_, "files"), plan_.scratches);
}

void Intent::save_plan() const {
  replace_file(join(directory_, "plan"), encode_plan(plan_));
}

void Intent::carry_out(std::vector<Draft> drafts, Snapshots& source, const Options& options) {
  const std::string_view verb = name_of(plan_.action);
  at_rest_ = true;
  std::optional<DeferredSignals> deferred;
  try {
    prepare(drafts, options);
    deferred.emplace();  // Ctrl-C would leave the workspace halfway until the next command.
    move_and_settle(source);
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
    finish(source);
  } catch (const Error& error) {
    throw Error(fmt::format("{}; the {} has reached the workspace, but is not finished", error.what(), verb),
                "nothing is lost: the next stage command finishes it");
  }
}

void Intent::prepare(std::vector<Draft>& drafts, const Options& options) {
  // Saved without its lists, so that a kill is reported however early it comes.
  std::vector<Settlement> settlements = std::exchange(plan_.settlements, {});
  save_plan();
  // Both expand moved directories, which must not see the extra links that preparing makes.
  plan_.token = mark_for_undo(*editor_);
  expand_siblings(roots_.stage());
  complete_drafts(drafts, roots_);
  if (options.avoid_state_directory) scratch_->avoid_state_directory();
  std::vector<Place> locks = plan_git_locks(drafts, roots_);
  await_git_locks(locks, roots_);
  for (auto& [move, source] : drafts) {
    if (!move.in_place) move.scratch = scratch_->choose(move.place, [&] { save_plan(); });
  }
  find_twins(drafts, roots_);
  prepare_files(drafts, roots_, *scratch_, plan_.action == Action::apply, options.progress);

  plan_.locks = std::move(locks);
  plan_.settlements = std::move(settlements);
  plan_.moves.reserve(drafts.size());
  for (Draft& draft : drafts) plan_.moves.push_back(std::move(draft.move));
  drafts = {};
  origins_.emplace(plan_.moves, roots_).preserve_all();
  fault_point("prepared");
  scratch_->sync();
  save_plan();
  fault_point("intent-recorded");
}

void Intent::move_and_settle(Snapshots& source) {
  source[Volume::workspace];  // Read before the view is paused.
  editor_->edit(Volume::workspace, [&](const layer::State& present) {
    Mover mover(plan_, roots_, *scratch_);
    try {
      origins_->preserve(Volume::workspace, present);
      take_git_locks(plan_.locks, roots_);
      fault_point("locked");
      at_rest_ = false;
      mover.advance();
      scratch_->sync();
      open_at(AT_FDCWD, join(directory_, "committed"), O_WRONLY | O_CREAT);
    } catch (const Error&) {
      // Here, so that no program in the view sees the moves that were made.
      if (!at_rest_) retreat(mover);
      release_git_locks(plan_.locks, roots_);
      throw;
    }
    return settle(Volume::workspace, source, present);
  });
  settled_.insert(Volume::workspace);
}

layer::Transaction Intent::settle(Volume volume, Snapshots& source, const layer::State& present) {
  const store::Stage& stage = roots_.stage();
  if (std::ranges::count(present.marks(), plan_.token, &layer::Mark::id) == 0) return {};
  sync_directory(directory_);
  fault_point("committed");
  release_git_locks(plan_.locks, roots_);
  drop_extra_links();

  layer::Transaction steps;
  if (plan_.action == Action::apply) {
    steps = retire(plan_, source[volume], present);
    keep_names_linked(steps, plan_, plan_, source[volume], present);
  } else {
    const Plan applied = read_plan(undo_entry_directory(stage, plan_.entry));
    steps = restage(applied, source[volume], present);
    keep_names_linked(steps, plan_, applied, source[volume], present);
  }
  forget_opened_versions(steps, plan_, volume, present);
  remove_stale_marks(stage, present, plan_.before, steps);
  return steps;
}

void Intent::finish(Snapshots& source) {
  const store::Stage& stage = roots_.stage();
  if (editor_ != nullptr) {
    for (const Volume volume : stage.applied_volumes()) {
      if (settled_.contains(volume)) continue;
      editor_->edit(volume, [&](const layer::State& present) { return settle(volume, source, present); });
    }
  }
  fault_point("settled");
  release_git_locks(plan_.locks, roots_);
  scratch_->remove();
  fault_point("tidied");

  const std::string entry = undo_entry_directory(stage, plan_.entry);
  if (editor_ == nullptr) return discard_directory();
  if (plan_.action == Action::apply) {
    make_directories(std::string(parent_of(entry)));
    check(rename(directory_.c_str(), entry.c_str()), "add to the undo history");
    add_to_ledger(stage, plan_, false);
    return;
  }
  if (exists(entry)) add_to_ledger(stage, read_plan(entry), true);
  remove_undo_entry(stage, plan_.entry);
  discard_directory();
}

// A name in a slot counts among the links of a file that the workspace has, so it goes before the stage looks.
void Intent::drop_extra_links() const {
  if (plan_.action == Action::undo) remove_tree(join(undo_entry_directory(roots_.stage(), plan_.entry), "files"));
  for (size_t index = 0; index < plan_.moves.size(); ++index) {
    const Move& move = plan_.moves[index];
    const int scratch = move.twin.empty() ? -1 : scratch_->directory(move.scratch);
    if (scratch < 0) continue;
    for (const std::string& slot : {Slots(index).incoming, Slots(index).taken()}) {
      if (unlinkat(scratch, slot.c_str(), 0) != 0 && errno != ENOENT) throw_system_error("remove", slot);
    }
  }
}

void Intent::retreat(Mover& mover) {
  for (const size_t index : mover.retreat()) rescue(index, mover.displaced_slot(index).value_or(Slots(index).incoming));
  at_rest_ = true;
}

void Intent::rescue(size_t index, const std::string& slot) {
  const Move& move = plan_.moves[index];
  const int scratch = scratch_->directory(move.scratch);
  const auto version = roots_[move.place.volume].stat(scratch, Name(slot));
  if (!version || !S_ISREG(version->attributes.mode) || move.git_index) return;
  const std::string directory =
      fmt::format("{}/rescued/{}-{}", roots_.stage().shared_directory(), plan_.time.unix_ms(), index);
  const std::string path = join(directory, stage::name_of(move.place.path));
  make_directories(directory);
  if (renameat(scratch, slot.c_str(), AT_FDCWD, path.c_str()) != 0) {
    if (errno != EXDEV) throw_system_error("rescue", move.place.path);
    content_of(open_at(scratch, slot, O_RDONLY)).copy_to(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC).get());
  }
  rescued_.push_back(fmt::format("{} was saved meanwhile and stays so, and its other version is in {}",
                                 printable(shown_path(move.place)), printable(path)));
}

std::string Intent::roll_back() {
  // With its slots half removed, a plan would no longer tell the truth.
  const std::string abandoned = join(directory_, "abandoned");
  if (!at_rest_ && !exists(abandoned)) {
    Mover mover(plan_, roots_, *scratch_);
    retreat(mover);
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
      editor_->edit(volume, [&](const layer::State& now) { return refresh_bases(plan_, roots_[volume], volume, now); });
    }
  }
  std::string sentence;
  for (const std::string& part : rescued_) sentence += (sentence.empty() ? "" : "; ") + part;
  return sentence;
}

// The plan goes first: a directory without one is only litter.
void Intent::discard_directory() const {
  remove_tree(join(directory_, "plan"));
  remove_tree(directory_);
}

}  // namespace stage::stager
