#include "stager/history/collect.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "home/rescue.h"
#include "stager/changes/home_work.h"
#include "stager/history/checkpoints.h"
#include "stager/history/only_copies.h"
#include "stager/history/past_actions.h"
#include "stager/history/remove.h"
#include "stager/history/reviewed.h"
#include "stager/history/sweep.h"
#include "stager/history/undo_history.h"
#include "stager/history/workspace_lock.h"
#include "store/cache.h"
#include "store/catalogue.h"
#include "store/reserve.h"

namespace stage::stager {
namespace {

constexpr int kPatienceMs = 3000;

bool is_abandoned(const store::Stage& stage) {
  const Fd sign = try_open_at(AT_FDCWD, stage.file(kThrowawayFile), O_RDONLY);
  // A process that decides to keep its stage unlinks the file before it releases the lock, hence the test of the link
  // count.
  return sign && try_lock_file(sign.get(), LockMode::exclusive) && stat_of(sign.get()).st_nlink > 0;
}

void remove_if_abandoned(const store::Stage& stage, Collected& collected) {
  if (!is_abandoned(stage)) return;
  collected.bytes += unlink_stage(stage);
  ++collected.stages;
}

void forget_undo_history(const store::Stage& stage, bool force, Collected& collected) {
  const Fd lock = lock_workspace(stage, {});
  if (exists(intent_directory(stage))) {
    throw Error("an apply or undo was interrupted, so the undo history stays",
                Remedy::command("see what is in its way: ", "status"));
  }
  const control::Editor nobody_adds_an_entry(stage);
  if (const auto copies = force ? std::vector<OnlyCopy>() : find_only_copies(stage, 0); !copies.empty()) {
    throw Error(fmt::format("the undo history of stage '{}' holds the only copy of a version of {}, and stays",
                            stage.name(), printable(copies.front().path)),
                Remedy::command("forget it even so: ", "gc --undo --force", stage.name()));
  }
  for (const uint64_t entry : undo_entries(stage)) {
    collected.bytes += disk_usage(undo_entry_directory(stage, entry));
    remove_undo_entry(stage, entry);
    ++collected.undo_entries;
  }
}

// Deletes the journal of the home layer. The sweep then frees its data.
void empty_home_layer(const store::Stage& stage, bool force, Collected& collected) {
  const control::Editor editor(stage);
  if (editor.is_mounted()) {
    throw Error(fmt::format("stage '{}' is in use, so its layer over $HOME stays", stage.name()),
                "try again when its runs have ended and it is unmounted");
  }
  for (const HomeWork& work : force ? std::vector<HomeWork>() : find_home_work(stage)) {
    if (!work.is_project) continue;
    throw Error(
        fmt::format("stage '{}' holds the only copy of work in {}, so its layer over $HOME stays", stage.name(),
                    printable(work.path)),
        Remedy::command("get it out:       ", "run --also " + shell_quoted(work.path) + " -- true", stage.name()) +
            Remedy::command("empty it even so: ", "gc --home --force", stage.name()));
  }
  home::rescue(stage);
  // The journal is deleted last. If its `.synced` file outlived it, the journal would count as lost, which is damage.
  const std::string journal = stage.journal(store::Volume::home);
  for (const DirectoryEntry& entry : list_directory(stage.directory())) {
    if (stage.file(entry.name).starts_with(journal + ".")) collected.bytes += free_tree(stage.file(entry.name));
  }
  sync_directory(stage.directory());
  collected.bytes += free_tree(journal);
  sync_directory(stage.directory());
}

void remove_old_runs(const store::Stage& stage, int64_t limit_ms, Collected& collected) {
  const auto usage = [&] {
    return disk_usage(stage.file("catalogue.db")) + disk_usage(stage.file("catalogue.db-wal")) +
           disk_usage(stage.file("home.db")) + disk_usage(stage.file("own.db"));
  };
  const uint64_t before = usage();
  if (before == 0) return;
  const auto failure = store::try_catalogue(
      stage, [&](store::Catalogue& catalogue) { collected.runs += catalogue.remove_runs_until(limit_ms); });
  for (const store::Book book : {store::Book::home, store::Book::own}) {
    if (!exists(stage.file(file_of(book)))) continue;
    store::try_catalogue(
        stage, [&](store::Catalogue& catalogue) { catalogue.remove_runs_until(limit_ms); }, book);
  }
  collected.lacked_room |= failure && failure->cause() == ENOSPC;
  collected.bytes += before - std::min(before, usage());
}

void drop_history(const store::Stage& stage, std::optional<int64_t> limit_ms, Collected& collected) {
  control::Editor editor(stage);
  if (!editor.is_mounted()) collected.bytes += free_tree(stage.file("tmp"));  // A killed server leaves `tmp` behind.
  collected.bytes += expire_undo_history(stage, editor);
  if (!limit_ms) return;
  const std::vector<uint32_t> needed = marks_needed_by_undo(stage);
  std::vector<uint32_t> old;
  for (const layer::Mark& mark : checkpoints_of(stage)) {
    if (mark.time.unix_ms() <= *limit_ms && !std::binary_search(needed.begin(), needed.end(), mark.id))
      old.push_back(mark.id);
  }
  remove_marks(editor, stage, old);
  collected.checkpoints += old.size();
  forget_review_until(stage, editor, *limit_ms);
  forget_outlived_actions(stage);
}

void compact(const store::Stage& stage, Collected& collected) {
  const auto usage = [&] {
    uint64_t bytes = 0;
    for (const store::Volume volume : stage.applied_volumes()) bytes += disk_usage(stage.journal(volume));
    return bytes;
  };
  const uint64_t before = usage();
  control::Editor(stage).compact();
  remove_tree(store::cache_directory(stage));  // The caches describe the old journals, and data that has been freed.
  collected.bytes += before - std::min(before, usage());
}

// Runs `work` for each stage, and goes on after the errors that gc must expect: a stage that is busy or has just been
// removed, and a full disk.
template <typename Work>
void for_each_stage(const store::Stage& any, Collected& collected, Work work) {
  for (const store::Stage& stage : store::stages_of(any.workspace(), any.home())) {
    try {
      work(stage);
    } catch (const Error& error) {
      const int cause = error.cause();
      const bool is_transient = cause == EBUSY || cause == ENOENT || cause == ENOSPC || cause == EDQUOT;
      collected.lacked_room |= cause == ENOSPC || cause == EDQUOT;
      if (!is_transient && stage.exists()) throw;
    }
  }
}

void collect_once(const store::Stage& any, const CollectOptions& options, Collected& collected) {
  const auto limit_ms =
      options.older_than_ms ? std::optional(Time::now().unix_ms() - *options.older_than_ms) : std::nullopt;
  const auto is_meant = [&](const store::Stage& stage) {
    return options.only_stage.value_or(stage.name()) == stage.name();
  };
  for_each_stage(any, collected, [&](const store::Stage& stage) {
    store::use_reserve_if_full(stage);
    remove_if_abandoned(stage, collected);
  });
  for_each_stage(any, collected, [&](const store::Stage& stage) {
    if (exists(stage.file(kThrowawayFile))) return;
    if (is_meant(stage) && options.undo) forget_undo_history(stage, options.force, collected);
    if (is_meant(stage) && options.home) empty_home_layer(stage, options.force, collected);
    drop_history(stage, is_meant(stage) ? limit_ms : std::nullopt, collected);
  });
  const auto freed = sweep(any, kPatienceMs);
  collected.bytes += freed.value_or(0);
  collected.is_whole = collected.is_whole && freed;
  for_each_stage(any, collected, [&](const store::Stage& stage) {
    if (exists(stage.file(kThrowawayFile))) return;
    // This comes after the sweep, since SQLite needs free space to delete rows.
    if (is_meant(stage) && limit_ms) remove_old_runs(stage, *limit_ms, collected);
    // Compaction comes last. It erases the removed marks, from which the sweep learns which files a running server no
    // longer needs.
    if (freed) compact(stage, collected);
    if (exists(stage.journal(store::Volume::workspace))) store::set_room_aside(stage);
  });
}

}  // namespace

void collect_garbage(const store::Stage& any, const CollectOptions& options, Collected& collected) {
  const bool lacked_room_elsewhere = std::exchange(collected.lacked_room, false);
  collect_once(any, options, collected);
  // If the disk was too full for some step, the first pass may have freed enough for a second to succeed.
  if (std::exchange(collected.lacked_room, false)) collect_once(any, options, collected);
  collected.lacked_room |= lacked_room_elsewhere;
}

}  // namespace stage::stager
