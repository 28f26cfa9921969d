#include "stager/history/free_bases.h"

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "data/pinned_base.h"
#include "journal/outlining.h"
#include "stager/history/sweep.h"
#include "stager/history/undo_history.h"
#include "stager/history/workspace_lock.h"
#include "state/fields.h"
#include "store/cache.h"
#include "store/unshared_usage.h"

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

void add_from_undo(const store::Stage& stage, std::set<uint32_t>& needed) {
  add_from_plan(intent_directory(stage), needed);
  for (const uint64_t entry : undo_entries(stage)) add_from_plan(undo_entry_directory(stage, entry), needed);
}

void add_from_checkpoints(const store::Stage& stage, std::set<uint32_t>& needed) {
  for (const store::Volume volume : stage.applied_volumes()) add_from_journal(stage.journal(volume), needed);
}

// A base shares the stored files of earlier bases. Returns every base whose directory the `named` ones need.
std::set<uint32_t> holders_of(const store::Stage& any, std::set<uint32_t> named) {
  std::set<uint32_t> holders;
  for (std::vector<uint32_t> pending(named.begin(), named.end()); !pending.empty();) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (id == 0 || !exists(layer::base_directory(any, id))) continue;
    const layer::Manifest manifest(layer::manifest_path(any, id, store::Volume::workspace));
    holders.insert(manifest.info().holders.begin(), manifest.info().holders.end());
    if (named.insert(manifest.info().unapplied).second) pending.push_back(manifest.info().unapplied);
  }
  return holders;
}

}  // namespace

void fields(auto& io, Is<BaseSizes> auto& v) {
  io(v.present, v.undo, v.checkpoints);
}

uint64_t free_bases(const store::Stage& any) {
  // The unlocked bases are listed before the journals are read. The maker of a base holds its lock until a journal
  // names it, so no new base can be missed.
  std::set<uint32_t> unused;
  for (const DirectoryEntry& entry : list_directory(layer::bases_directory(any))) {
    uint32_t id = 0;
    std::from_chars(entry.name.data(), entry.name.data() + entry.name.size(), id, 16);
    const Fd directory = try_open_at(AT_FDCWD, layer::base_directory(any, id), O_RDONLY | O_DIRECTORY);
    if (directory && try_lock_file(directory.get(), LockMode::exclusive)) unused.insert(id);
  }
  const std::vector<store::Stage> stages = store::stages_of(any.workspace(), any.home());
  // Most bases are the present base of some stage. That is quick to find, so it is tried before the slower sources.
  const auto add_present = [](const store::Stage& stage, std::set<uint32_t>& needed) {
    needed.insert(layer::present_base(stage, store::Volume::workspace));
  };
  for (const auto add : {+add_present, add_from_checkpoints, add_from_undo}) {
    if (unused.empty()) return 0;
    std::set<uint32_t> named;
    for (const store::Stage& stage : stages) add(stage, named);
    for (const uint32_t holder : holders_of(any, std::move(named))) unused.erase(holder);
  }
  if (unused.empty()) return 0;
  // A power cut must not bring back a state whose base is gone.
  for (const store::Stage& stage : stages) sync_journals(stage);

  uint64_t freed = 0;
  for (const uint32_t id : unused) {
    const std::string path = layer::base_directory(any, id);
    const Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (!directory || !try_lock_file(directory.get(), LockMode::exclusive)) continue;
    freed += store::unshared_disk_usage(path);
    remove_tree(path);
  }
  return freed;
}

std::set<uint32_t> bases_needed_by(const store::Stage& stage) {
  std::set<uint32_t> named;
  add_from_checkpoints(stage, named);
  add_from_undo(stage, named);
  return holders_of(stage, std::move(named));
}

BaseSizes sizes_of_bases(const store::Stage& stage) {
  const uint32_t present = layer::present_base(stage, store::Volume::workspace);
  if (present == 0) return {};
  const std::string key = fmt::format("{} {}", present, next_undo_entry(stage));
  if (const auto cached = store::read_cache(stage, "bases", key)) {
    BaseSizes sizes;
    FieldReader{cached->value}(sizes);
    return sizes;
  }
  std::set<uint32_t> named{present};
  std::set<uint32_t> counted;
  const auto added = [&] {
    uint64_t bytes = 0;
    for (const uint32_t id : holders_of(stage, named)) {
      if (counted.insert(id).second) bytes += store::unshared_disk_usage(layer::base_directory(stage, id));
    }
    return bytes;
  };
  BaseSizes sizes{.present = added()};
  add_from_undo(stage, named);
  sizes.undo = added();
  add_from_checkpoints(stage, named);
  sizes.checkpoints = added();
  std::string bytes;
  FieldWriter{bytes}(sizes);
  store::save_cache(stage, "bases", key, bytes);
  return sizes;
}

}  // namespace stage::stager
