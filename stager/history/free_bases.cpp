#include "stager/history/free_bases.h"

#include <charconv>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "data/pinned_base.h"
#include "journal/journal_reader.h"
#include "stager/history/sweep.h"
#include "stager/history/undo_history.h"
#include "stager/history/workspace_lock.h"

namespace stage::stager {
namespace {

void add_from_journal(const std::string& path, std::set<uint32_t>& needed) {
  uint32_t present = 0;
  std::map<uint32_t, uint32_t> at_marks;
  layer::JournalReader reader(path);
  reader.read([&](const layer::Transaction& transaction, uint64_t) {
    for (const layer::Step& step : transaction) {
      if (const auto* base = std::get_if<layer::SetBase>(&step)) present = base->id;
      if (const auto* added = std::get_if<layer::AddMark>(&step)) at_marks[added->mark.id] = present;
      if (const auto* removed = std::get_if<layer::RemoveMark>(&step)) at_marks.erase(removed->id);
    }
    return true;
  });
  reader.require_sound();
  needed.insert(present);
  for (const auto& [mark, base] : at_marks) needed.insert(base);
}

void add_from_plan(const std::string& directory, std::set<uint32_t>& needed) {
  if (const auto plan = read_header(directory)) needed.insert({plan->base_before, plan->base_after});
}

// Objects that the workspace still has take no room of their own.
uint64_t bytes_only_in(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return 0;
  uint64_t bytes = S_ISDIR(status.st_mode) || status.st_nlink == 1 ? status.st_blocks * S_BLKSIZE : 0;
  if (!S_ISDIR(status.st_mode)) return bytes;
  for (const DirectoryEntry& entry : list_directory(path)) bytes += bytes_only_in(join(path, entry.name));
  return bytes;
}

}  // namespace

uint64_t free_bases(const store::Stage& any) {
  // This is settled before the journals are read. Whoever makes a base keeps its lock until a journal names it.
  std::set<uint32_t> unused;
  for (const DirectoryEntry& entry : list_directory(layer::bases_directory(any))) {
    uint32_t id = 0;
    std::from_chars(entry.name.data(), entry.name.data() + entry.name.size(), id, 16);
    const Fd directory = try_open_at(AT_FDCWD, layer::base_directory(any, id), O_RDONLY | O_DIRECTORY);
    if (directory && try_lock_file(directory.get(), LockMode::exclusive)) unused.insert(id);
  }
  if (unused.empty()) return 0;

  std::set<uint32_t> named;
  for (const store::Stage& stage : store::stages_of(any.workspace(), any.home())) {
    for (const store::Volume volume : stage.applied_volumes()) add_from_journal(stage.journal(volume), named);
    add_from_plan(intent_directory(stage), named);
    for (const uint64_t entry : undo_entries(stage)) add_from_plan(undo_entry_directory(stage, entry), named);
    sync_journals(stage);  // A power cut must not bring back a state whose base is gone.
  }
  std::vector<uint32_t> pending(named.begin(), named.end());
  while (!pending.empty()) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (id == 0 || !exists(layer::base_directory(any, id))) continue;
    const layer::Manifest manifest(layer::manifest_path(any, id, store::Volume::workspace));
    for (const uint32_t holder : manifest.info().holders) unused.erase(holder);
    if (named.insert(manifest.info().unapplied).second) pending.push_back(manifest.info().unapplied);
  }

  uint64_t freed = 0;
  for (const uint32_t id : unused) {
    const std::string path = layer::base_directory(any, id);
    const Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (!directory || !try_lock_file(directory.get(), LockMode::exclusive)) continue;
    freed += bytes_only_in(path);
    remove_tree(path);
  }
  return freed;
}

}  // namespace stage::stager
