#include "stager/history/sweep.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "data/linked_origin.h"
#include "data/renamed_origins.h"
#include "journal/recovery.h"
#include "stager/git/kept_objects.h"
#include "stager/history/free_bases.h"
#include "stager/history/references.h"
#include "stager/history/repair.h"

namespace stage::stager {
namespace {

constexpr int kPollMs = 5;

std::optional<uint32_t> number_in(std::string_view name, int base) {
  uint32_t number = 0;
  const auto [end, failure] = std::from_chars(name.begin(), name.end(), number, base);
  return failure == std::errc() && end == name.end() ? std::optional(number) : std::nullopt;
}

Fd wait_for_lease(const layer::DataStore& data, int patience_ms) {
  for (int waited = 0;; waited += kPollMs) {
    Fd lease = data.try_exclusive_lease();
    if (lease || waited >= patience_ms) return lease;
    std::this_thread::sleep_for(std::chrono::milliseconds(kPollMs));
  }
}

// Tells for each area whether a writer has it open. Call this before the journals are read, so that we miss no record
// of a writer that ends in between. An unlocked area with files never gets a writer again; an empty one may be brand
// new.
std::map<uint32_t, bool> find_live_areas(const layer::DataStore& data) {
  std::map<uint32_t, bool> is_live;
  for (const DirectoryEntry& entry : list_directory(data.areas_directory())) {
    const auto area = number_in(entry.name, 16);
    if (!area) continue;
    const Fd directory = open_at(AT_FDCWD, data.area_path(*area), O_RDONLY | O_DIRECTORY);
    const bool live = !try_lock_file(directory.get(), LockMode::exclusive);
    if (!live && list_directory(directory.get()).empty()) {
      remove_tree(data.area_path(*area));
    } else {
      is_live.emplace(*area, live);
    }
  }
  return is_live;
}

uint64_t punch_pack(const std::string& path, const std::map<uint64_t, uint64_t>& used) {
  const Fd pack = open_at(AT_FDCWD, path, O_WRONLY | O_NOFOLLOW);
  const struct stat before = stat_of(pack.get());
  const auto block = static_cast<uint64_t>(before.st_blksize);
  const auto punch = [&](uint64_t start, uint64_t end) {
    start = (start + block - 1) / block * block;
    end = end / block * block;
    if (start >= end) return;
    const int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    const auto call = [&] {
      return fallocate(pack.get(), mode, static_cast<off_t>(start), static_cast<off_t>(end - start));
    };
    if (retry_interrupted(call) != 0 && errno != EOPNOTSUPP) throw_system_error("free part of", path);
  };
  uint64_t reached = 0;
  for (const auto& [start, end] : used) {
    punch(reached, start);
    reached = std::max(reached, end);
  }
  punch(reached, before.st_size + block - 1);
  return std::max<int64_t>(0, before.st_blocks - stat_of(pack.get()).st_blocks) * S_BLKSIZE;
}

uint64_t sweep_area(const std::string& directory, bool is_live, const References::InArea& used) {
  if (!is_live && used.files.empty() && used.packed.empty()) return free_tree(directory);
  uint64_t freed = 0;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const auto file = number_in(std::string_view(entry.name).substr(0, entry.name.rfind(".map")), 10);
    if (!file || used.files.contains(*file) || (is_live && !used.retired.contains(*file))) continue;
    const std::string path = join(directory, entry.name);
    freed += *file == 0 && !used.packed.empty() ? punch_pack(path, used.packed) : free_tree(path);
  }
  return freed;
}

uint64_t sweep_data(const store::Stage& any, const layer::DataStore& data) {
  const std::map<uint32_t, bool> areas = find_live_areas(data);
  const std::vector<DirectoryEntry> kept = list_directory(data.kept_directory());
  if (areas.empty() && kept.empty()) return 0;
  References references{.allows_for_power_cut = true};
  std::set<uint32_t> set_aside;
  for (const store::Stage& stage : store::stages_of(any.workspace(), any.home())) {
    references.add(stage);
    set_aside.merge(areas_of_damaged_journals(stage));
  }
  uint64_t freed = 0;
  for (const auto& [area, is_live] : areas) {
    if (!set_aside.contains(area)) freed += sweep_area(data.area_path(area), is_live, references.areas[area]);
  }
  layer::RenamedOrigins renamed(data.kept_directory());
  const auto is_borrowed = [&](const layer::Identity& inode) {
    return references.kept.contains(data.kept_path(inode));
  };
  if (renamed.keep_only(is_borrowed) || (renamed.is_damaged() && references.kept.empty())) renamed.save();
  for (const DirectoryEntry& entry : kept) {
    if (entry.name == layer::RenamedOrigins::kName) continue;
    const std::string path = join(data.kept_directory(), entry.name);
    if (references.kept.contains(join(data.kept_directory(), entry.name.substr(0, entry.name.find('.'))))) continue;
    freed += free_tree(layer::DataStore::sums_path(path));
    freed += free_tree(path);
  }
  return freed;
}

// Removes what a killed `fork` or `rm` left. Those directories start with a dot, which no stage's name does.
uint64_t sweep_directories(const store::Stage& any) {
  const Fd nothing_is_created = any.lock_home(LockMode::exclusive);
  const std::string shared = any.shared_directory();
  const std::string stages(parent_of(any.directory()));
  uint64_t freed = 0;
  for (const DirectoryEntry& entry : list_directory(stages)) {
    if (entry.name.starts_with('.')) freed += free_tree(join(stages, entry.name));
  }
  // `applying` and `rescued` hold workspace files that an apply has set aside, so the shared directory stays for them.
  if (!list_directory(stages).empty() || exists(join(shared, "applying")) || exists(join(shared, "rescued")))
    return freed;
  try {
    remove_tree(shared);
  } catch (const Error& error) {
    if (error.cause() != ENOTEMPTY) throw;  // A reader has just made a new lease file.
  }
  return freed;
}

}  // namespace

uint64_t free_tree(const std::string& path) {
  const uint64_t bytes = disk_usage(path);
  remove_tree(path);
  return bytes;
}

void sync_journals(const store::Stage& stage) {
  for (const store::Volume volume : {store::Volume::workspace, store::Volume::git, store::Volume::home}) {
    if (layer::has_unsynced_changes(stage.journal(volume))) layer::DataStore(stage).sync_everything();
    const Fd journal = try_open_at(AT_FDCWD, stage.journal(volume), O_RDONLY);
    if (journal) check(fdatasync(journal.get()), "save", stage.journal(volume));
  }
}

std::optional<uint64_t> sweep(const store::Stage& stage, int patience_ms) {
  const layer::DataStore data(stage);
  Fd lease;
  try {
    lease = wait_for_lease(data, patience_ms);
  } catch (const Error& error) {
    if (error.cause() != ENOENT) throw;
    return 0;  // The workspace has no directory in the state directory.
  }
  if (!lease) return std::nullopt;
  // The previous holder of the lease has removed the shared directory. Any new one has a lease of its own.
  if (stat_of(lease.get()).st_nlink == 0) return 0;
  uint64_t freed = sweep_data(stage, data);
  freed += layer::free_linked_origins(data.areas_directory()) + free_kept_objects(stage) + free_bases(stage);
  return freed + sweep_directories(stage);
}

}  // namespace stage::stager
