#include "stager/history/repair.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"
#include "base/fault.h"
#include "base/files.h"
#include "base/text.h"
#include "control/edit_lock.h"
#include "data/large_file.h"
#include "journal/journal_reader.h"
#include "journal/recovery.h"
#include "layer/snapshot.h"
#include "policy/kept_guards.h"
#include "stager/history/free_bases.h"
#include "stager/history/salvage.h"
#include "stager/history/undo_history.h"
#include "stager/pin/manifest_files.h"
#include "store/labels.h"

namespace stage::stager {
namespace {

using store::Volume;

// The undo history holds data from epochs whose marks the journal may have lost, and all of that must stay frozen.
uint32_t last_epoch_in_undo(const store::Stage& stage) {
  uint32_t epoch = 0;
  for (const uint64_t entry : undo_entries(stage)) {
    const auto plan = read_header(undo_entry_directory(stage, entry));
    if (plan) epoch = std::max({epoch, plan->before, plan->source, plan->token});
  }
  return epoch;
}

// Copies a damaged journal into `damaged/`, and returns the copy's path. It also lists every data area there, as empty
// files in `areas`, so that gc keeps whatever the unreadable part may name.
std::string set_aside(const store::Stage& stage, const std::string& journal) {
  const std::string directory = stage.file("damaged");
  make_directories(join(directory, "areas"));
  for (const DirectoryEntry& area : list_directory(layer::DataStore(stage).areas_directory())) {
    open_at(AT_FDCWD, join(join(directory, "areas"), area.name), O_WRONLY | O_CREAT);
  }
  std::string copy = fmt::format("{}/{}-{}", directory, stage::name_of(journal), Time::now().unix_ms());
  replace_file(copy, read_file_if_present(journal).value_or(""), false);
  return copy;
}

// Returns nothing if the file's map is damaged too.
std::optional<layer::LargeFile> open_large_file(const layer::DataStore& data, const layer::Blob& blob) {
  try {
    return std::optional<layer::LargeFile>(std::in_place, data.areas_directory(), blob);
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    return std::nullopt;
  }
}

// A file with no sound copy must not stop the other repairs. The verification that follows names it.
template <typename Repair>
void unless_beyond_repair(Repair repair) {
  try {
    repair();
  } catch (const Error& error) {
    if (error.cause() != EIO && error.cause() != 0) throw;
  }
}

}  // namespace

bool is_journal_damaged(const std::string& journal) {
  layer::JournalReader reader(journal);
  reader.read([](layer::Transaction&, uint64_t) { return true; });
  return reader.scan().damage.has_value();
}

std::vector<std::string> repair_journals(const store::Stage& stage) {
  std::vector<Volume> damaged{Volume::workspace, Volume::git, Volume::home};
  const auto leave_out_sound = [&] {
    std::erase_if(damaged, [&](Volume volume) { return !is_journal_damaged(stage.journal(volume)); });
  };
  leave_out_sound();
  if (damaged.empty()) return {};
  const Fd edit_lock = control::take_edit_lock(stage);
  const Fd lock = control::take_over_journals(stage);
  if (!lock) {
    throw Error(fmt::format("the journal of stage '{}' is damaged, and the stage is in use", stage.name()),
                Remedy::command("unmount it, then try again: ", "unmount", stage.name()));
  }
  leave_out_sound();
  const layer::DataStore data(stage);
  const Fd lease = data.lease();
  std::vector<std::string> sentences;
  for (const Volume volume : damaged) {
    const std::string journal = stage.journal(volume);
    const std::string bytes = salvage_journal(stage, volume, last_epoch_in_undo(stage));
    const std::string copy = set_aside(stage, journal);
    data.sync_everything();
    remove_tree(stage.file("cache"));
    // The journal is replaced before its `.synced` note. After a kill in between, it may still count as damaged, which
    // is safe. The other order could hide that the old journal had lost its end.
    replace_file(journal, bytes);
    fault_point("journal-repaired");
    replace_file(layer::synced_note_path(journal), layer::encode_synced_note(bytes.size()));
    sentences.push_back(fmt::format(
        "the journal {} was damaged, and now holds all that was readable; some changes may be missing, or be older "
        "versions. The old one is {}",
        printable(journal), printable(copy)));
  }
  return sentences;
}

std::vector<std::string> repair_stage(const store::Stage& stage) {
  store::mend_labels(stage);
  std::vector<std::string> sentences = repair_journals(stage);
  unless_beyond_repair([&] { policy::repair_guard_files(stage); });
  unless_beyond_repair([&] {
    for (const uint32_t base : bases_needed_by(stage)) {
      for (const Volume volume : stage.applied_volumes()) {
        if (has_manifest(stage, base, volume)) repair_manifest_files(stage, base, volume);
      }
    }
  });
  return sentences;
}

std::set<uint32_t> areas_of_damaged_journals(const store::Stage& stage) {
  std::set<uint32_t> areas;
  for (const DirectoryEntry& entry : list_directory(stage.file("damaged/areas"))) {
    uint32_t area = 0;
    std::from_chars(entry.name.data(), entry.name.data() + entry.name.size(), area, 16);
    areas.insert(area);
  }
  return areas;
}

std::vector<SalvagedFile> salvage_files(const store::Stage& stage, const std::string& directory) {
  if (mkdir(directory.c_str(), S_IRWXU) != 0) {
    const int reason = errno;
    throw Error(fmt::format("cannot create {}: {}", printable(directory), errno_text(reason)),
                "name a new directory, in one that exists", ExitCode::error, reason);
  }
  const layer::Snapshot snapshot(stage);
  std::vector<SalvagedFile> salvaged;
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (!record.is_file() || record.borrows() || !record.blob.has_map()) return;
    const auto file = open_large_file(snapshot.data(), record.blob);
    if (!file || file->salvage([](std::string_view, uint64_t) {}) == 0) return;
    const std::string place = join(directory, path);
    make_directories(std::string(parent_of(place)));
    const Fd copy = open_at(AT_FDCWD, place, O_WRONLY | O_CREAT | O_EXCL);
    const uint64_t lost = file->salvage([&](std::string_view bytes, uint64_t at) { write_at(copy.get(), bytes, at); });
    check(ftruncate(copy.get(), static_cast<off_t>(record.blob.size)), "set the size of", place);
    salvaged.push_back({path, lost});
  });
  std::ranges::sort(salvaged, {}, &SalvagedFile::path);
  return salvaged;
}

}  // namespace stage::stager
