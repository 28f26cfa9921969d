#include "stager/git/kept_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "journal/journal_reader.h"
#include "store/unshared_usage.h"

namespace stage::stager {
namespace {

std::string home_of_kept_objects(const store::Stage& stage) {
  return join(stage.shared_directory(), "objects");
}

std::string label_in(std::string_view directory) {
  return join(directory, "repository");
}

bool has_own_file(const layer::State& state, const layer::Record& top) {
  for (std::vector<const layer::Record*> pending{&top}; !pending.empty();) {
    const layer::Record* record = pending.back();
    pending.pop_back();
    if (record == nullptr) continue;
    if (!record->is_directory() && !record->borrows()) return true;
    if (const layer::State::Entries* entries = state.entries(record->id)) {
      for (const auto& [name, id] : *entries) {
        if (!name.ends_with(".lock")) pending.push_back(state.record(id));
      }
    }
  }
  return false;
}

// The index need not be checked: a stage that changes it by more than a refresh also gets its own copy of HEAD.
bool checkout_leans_on_objects(const layer::State& state, const layer::Record* directory) {
  const layer::State::Entries* entries = directory != nullptr ? state.entries(directory->id) : nullptr;
  return entries != nullptr && std::ranges::any_of(*entries, [&](const auto& entry) {
           const std::string& name = entry.first;
           const bool names_objects = name == "objects" || name == "refs" || name == "packed-refs" || name == "logs" ||
                                      name == "reftable" || name.ends_with("HEAD");
           const layer::Record* record = state.record(entry.second);
           return names_objects && record != nullptr && has_own_file(state, *record);
         });
}

bool stage_leans_on_objects(const store::Stage& stage, store::Volume volume, const std::string& git_directory) {
  // An undo can bring back commits that were applied or discarded, so any undo entry may need the objects.
  if (!list_directory(stage.file("undo")).empty()) return true;
  layer::State state;
  std::set<uint32_t> marks_needing_objects;
  layer::JournalReader reader(stage.journal(volume));
  reader.read([&](layer::Transaction& transaction, uint64_t /*offset*/) {
    for (layer::Step& step : transaction) {
      const auto* added = std::get_if<layer::AddMark>(&step);
      if (added != nullptr && needs_kept_objects(state, git_directory)) marks_needing_objects.insert(added->mark.id);
      state.apply(std::move(step));
    }
    transaction.clear();
    return true;
  });
  try {
    reader.require_sound();
  } catch (const Error&) {
    return true;
  }
  return needs_kept_objects(state, git_directory) || std::ranges::any_of(state.marks(), [&](const layer::Mark& mark) {
           return marks_needing_objects.contains(mark.id);
         });
}

}  // namespace

std::string kept_objects_directory(const store::Stage& stage, store::Volume volume, std::string_view git_directory) {
  return fmt::format("{}/{}-{:016x}/objects", home_of_kept_objects(stage), store::name_of(volume),
                     hash64(git_directory));
}

std::string make_kept_objects_directory(const store::Stage& stage, store::Volume volume,
                                        std::string_view git_directory) {
  std::string path = kept_objects_directory(stage, volume, git_directory);
  const std::string label = label_in(parent_of(path));
  if (read_file_if_present(label) != git_directory) {
    make_directories(std::string(parent_of(path)));
    replace_file(label, git_directory, false);
  }
  make_directories(path);
  return path;
}

std::string kept_lfs_directory(std::string_view kept_objects) {
  return join(parent_of(kept_objects), "lfs");
}

std::string kept_boundaries_file(std::string_view kept_objects) {
  return join(parent_of(kept_objects), "shallow");
}

bool holds_object_files(std::string_view name) {
  return name == "pack" || (name.size() == 2 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos);
}

bool needs_kept_objects(const layer::State& state, const std::string& git_directory) {
  if (checkout_leans_on_objects(state, state.find(git_directory))) return true;
  const layer::Record* linked = state.find(join(git_directory, "worktrees"));
  const layer::State::Entries* entries = linked != nullptr ? state.entries(linked->id) : nullptr;
  return entries != nullptr && std::ranges::any_of(*entries, [&](const auto& entry) {
           return checkout_leans_on_objects(state, state.record(entry.second));
         });
}

uint64_t free_kept_objects(const store::Stage& any) {
  uint64_t freed = 0;
  const std::vector<store::Stage> stages = store::stages_of(any.workspace(), any.home());
  for (const DirectoryEntry& entry : list_directory(home_of_kept_objects(any))) {
    const std::string directory = join(home_of_kept_objects(any), entry.name);
    const std::string objects = join(directory, "objects");
    const store::Volume volume = entry.name.starts_with("git-") ? store::Volume::git : store::Volume::workspace;
    const std::string git_directory = read_file_if_present(label_in(directory)).value_or("");
    // A power cut can damage the `repository` file. Keep the objects then; the next mount writes the file again.
    const bool is_known = kept_objects_directory(any, volume, git_directory) == objects;
    const bool is_needed = std::ranges::any_of(stages, [&](const store::Stage& stage) {
      return !is_known || stage_leans_on_objects(stage, volume, git_directory);
    });
    if (!is_needed) freed += store::unshared_disk_usage(objects);
    if (!is_needed) remove_tree(directory);
    // A killed server may have left copies that it had not finished.
    for (const DirectoryEntry& inner : list_directory(directory)) {
      if (inner.name.starts_with("incoming-")) remove_tree(join(directory, inner.name));
    }
  }
  return freed;
}

}  // namespace stage::stager
