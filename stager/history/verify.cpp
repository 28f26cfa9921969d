#include "stager/history/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/file_map.h"
#include "data/pinned_base.h"
#include "data/renamed_origins.h"
#include "journal/journal_reader.h"
#include "layer/snapshot.h"
#include "policy/kept_guards.h"
#include "stager/git/index.h"
#include "stager/history/checkpoints.h"
#include "stager/history/slots.h"
#include "stager/history/undo_history.h"
#include "stager/pin/manifest_files.h"
#include "store/catalogue.h"
#include "store/labels.h"

namespace stage::stager {
namespace {

using layer::Blob;
using store::Volume;

// Calls `read`, and returns the message of any damage that it meets.
template <typename Read>
std::optional<std::string> problem_in(Read read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.cause() == EIO) return error.what();
    if (error.cause() != EACCES) throw;
  }
  return std::nullopt;
}

std::string path_in(Volume volume, const std::string& path) {
  return volume == Volume::home ? path : shown_path({volume, path});
}

class Verifier {
 public:
  explicit Verifier(const store::Stage& stage) : stage_(stage), data_(stage), lease_(data_.lease()) {}

  Verification run() {
    for (const Volume volume : {Volume::workspace, Volume::git, Volume::home}) check_volume(volume);
    for (const auto& [volume, id] : bases_) note("base", std::nullopt, [&, v = volume, i = id] { check_base(v, i); });
    for (const uint64_t entry : undo_entries(stage_)) {
      note("undo", std::nullopt, [&] { check_undo_entry(undo_entry_directory(stage_, entry)); });
    }
    check_others();
    return std::move(found_);
  }

 private:
  // The records and claims that have changed since the last checkpoint.
  struct Touched {
    std::set<layer::NodeId> records;
    std::set<std::string> claims;
  };

  template <typename Read>
  void note(const std::string& part, std::optional<std::string_view> path, Read read) {
    auto problem = problem_in(read);
    if (!problem) return;
    Damage& damage = found_.damage.emplace_back(Damage{.part = part, .problem = std::move(*problem)});
    if (path) damage.path = *path;
  }

  void note_damaged_copies(const std::string& part, const std::vector<std::string>& files) {
    for (const std::string& file : files) {
      found_.damage.push_back({part, std::nullopt, printable(file) + " is damaged; its other copy is in use"});
    }
  }

  // Checks one level of a large file. The versions of a file that only grew share their bytes, so those are read only
  // once.
  bool is_whole_level(const Blob& level) {
    // A linked workspace file may differ where the stage has overwritten it.
    if (origin_of(data_.areas_directory(), level)) return false;
    uint64_t& checked = checked_[{level.area, level.file}];
    if (!is_whole_beyond(data_.areas_directory(), level, checked)) return false;
    checked = std::max(checked, level.offset);
    return true;
  }

  void check_blob(const Blob& blob) {
    const layer::Content content = data_.open(blob);
    const bool is_whole = blob.has_map() && is_whole_level(blob) &&
                          std::ranges::all_of(blobs_under(data_.areas_directory(), blob),
                                              [&](const Blob& level) { return is_whole_level(level); });
    const auto version = std::tuple(blob.area, blob.file, blob.offset);
    if (is_whole || (blob.has_map() && sound_versions_.contains(version))) return;
    content.verify();  // A level is damaged, but perhaps only in bytes that this version has replaced.
    if (blob.has_map()) sound_versions_.insert(version);
  }

  void check_volume(Volume volume) {
    const std::string part = volume == Volume::home ? "home" : "stage";
    std::set<uint32_t> marks;
    layer::JournalReader survey(stage_.journal(volume));
    survey.read([&](const layer::Transaction& transaction, uint64_t) {
      for (const layer::Step& step : transaction) {
        if (const auto* added = std::get_if<layer::AddMark>(&step)) marks.insert(added->mark.id);
        if (const auto* removed = std::get_if<layer::RemoveMark>(&step)) marks.erase(removed->id);
      }
      return true;
    });
    note(part, std::nullopt, [&] { survey.require_sound(); });
    if (survey.scan().end == 0) return;

    layer::State state;
    Touched touched;
    std::vector<Damage> at_marks;
    layer::JournalReader(stage_.journal(volume)).read([&](layer::Transaction& transaction, uint64_t) {
      for (layer::Step& step : transaction) {
        if (const auto* put = std::get_if<layer::Put>(&step)) touched.records.insert(put->record.id);
        if (const auto* claim = std::get_if<layer::Claim>(&step)) touched.claims.insert(claim->path);
        const auto* added = std::get_if<layer::AddMark>(&step);
        if (added != nullptr && marks.contains(added->mark.id)) {
          const bool is_listed = added->mark.kind != layer::MarkKind::internal;
          check_state(state, volume, std::exchange(touched, {}),
                      is_listed ? "checkpoint " + ref_of(added->mark.id) : "undo", at_marks);
        }
        state.apply(std::move(step));
      }
      return true;
    });
    state.apply(layer::measure_growing_files(state, data_));
    // Data that was found damaged at a checkpoint is checked again, since the present state may share it.
    touched.records.merge(damaged_.records);
    touched.claims.merge(damaged_.claims);
    check_state(state, volume, touched, part, found_.damage);
    found_.damage.insert(found_.damage.end(), at_marks.begin(), at_marks.end());
    damaged_ = {};
  }

  void check_state(const layer::State& state, Volume volume, const Touched& touched, const std::string& part,
                   std::vector<Damage>& damage) {
    if (state.base() != 0) bases_.emplace(volume, state.base());
    std::map<layer::NodeId, std::string> problems;
    for (const layer::NodeId id : touched.records) {
      const layer::Record* record = state.record(id);
      if (record == nullptr || !record->is_file()) continue;
      ++found_.files;
      const auto read = [&] {
        record->borrows() ? data_.check_kept(record->origin->version.identity) : check_blob(record->blob);
      };
      if (auto problem = problem_in(read)) problems.emplace(id, std::move(*problem));
    }
    const size_t first = damage.size();
    if (!problems.empty()) {
      layer::for_each_entry(state, [&](const std::string& path, const layer::Record& record) {
        if (!problems.contains(record.id)) return;
        damaged_.records.insert(record.id);
        damage.push_back({part, path_in(volume, path), problems.at(record.id)});
      });
    }
    std::sort(damage.begin() + static_cast<ptrdiff_t>(first), damage.end(),
              [](const Damage& one, const Damage& other) { return one.path < other.path; });
    for (const std::string& path : touched.claims) {
      const layer::Base* base = state.claim(path);
      if (base == nullptr || !base->text) continue;
      if (const auto problem = problem_in([&] { check_blob(*base->text); })) {
        damaged_.claims.insert(path);
        damage.push_back({part, path_in(volume, path), "its old text cannot be merged from: " + *problem});
      }
    }
  }

  void check_base(Volume volume, uint32_t id) {
    const layer::PinnedBase base(stage_, volume, id);
    note_damaged_copies("base", damaged_manifest_files(stage_, id, volume));
    for (const auto& [directory, entries] : base.manifest().tree()) {
      for (const auto& [name, entry] : entries) {
        if (!entry.is_file() || entry.source == layer::ByteSource::none) continue;
        const std::string path = join(directory, name);
        if (entry.source == layer::ByteSource::git_blob && !blobs_read_.insert(entry.object).second) continue;
        ++found_.files;
        note("base", path_in(volume, path), [&, &file = entry] { base.open_source(path, file); });
      }
    }
  }

  void check_undo_entry(const std::string& directory) {
    const Plan plan = read_plan(directory);
    for (size_t index = 0; index < plan.moves.size(); ++index) {
      const PlannedMove& move = plan.moves[index];
      if (!move.takes_file() || !move.before->is_file()) continue;
      const Slots slots(index);
      const std::string files = join(directory, "files");
      const std::string kept = slots.find_displaced(files).value_or(join(files, slots.taken()));
      if (!exists(kept) && !move.surviving_name.empty()) continue;  // The file was only renamed, and needs no copy.
      ++found_.files;
      note("undo", shown_path(move.place), [&] { require_sound_displaced_file(move, kept); });
    }
    for (const Settlement& settlement : plan.settlements) {
      const auto& record = settlement.before.record;
      if (!record || !record->is_file() || record->borrows()) continue;
      ++found_.files;
      note("undo", shown_path(settlement.place), [&] { check_blob(record->blob); });
    }
  }

  void check_others() {
    for (const std::string& file : store::damaged_labels(stage_)) {
      found_.damage.push_back({"labels", std::nullopt, printable(file) + " is damaged"});
    }
    if (const layer::RenamedOrigins renamed(data_.kept_directory()); renamed.is_damaged()) {
      const std::string_view loss = " is damaged, so checkpoints may lack the files that an apply has renamed";
      found_.damage.push_back({"renames", std::nullopt, printable(renamed.file()).append(loss)});
    }
    if (const auto failure =
            store::try_catalogue(stage_, [](store::Catalogue& catalogue) { check_pages(catalogue); })) {
      found_.damage.push_back({"catalogue", std::nullopt, failure->what()});
    }
    try {
      note_damaged_copies("guards", policy::damaged_guard_files(stage_));
    } catch (const Error& error) {
      found_.damage.push_back({"guards", std::nullopt, error.what()});
    }
  }

  static void check_pages(store::Catalogue& catalogue) {
    store::Statement result = catalogue.database().query("PRAGMA quick_check(1)");
    if (result.next() && result.text(0) != "ok") {
      throw Error(fmt::format("the catalogue is damaged: {}", printable(result.text(0))));
    }
  }

  const store::Stage& stage_;
  const layer::DataStore data_;
  const Fd lease_;
  Verification found_;
  Touched damaged_;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> checked_;  // how much of each map and its data has been checked
  std::set<std::pair<Volume, uint32_t>> bases_;
  std::set<std::string> blobs_read_;
  std::set<std::tuple<uint32_t, uint32_t, uint64_t>> sound_versions_;
};

}  // namespace

Verification verify_stage(const store::Stage& stage) {
  return Verifier(stage).run();
}

// A program that had the file open when it was displaced may have gone on appending to it, and that is no damage.
void require_sound_displaced_file(const PlannedMove& move, const std::string& kept) {
  const Image& image = *move.before;
  if (!image.is_file()) return;
  const auto file = std::make_shared<const Fd>(try_open_at(AT_FDCWD, kept, O_RDONLY | O_NOFOLLOW));
  if (!*file && errno == EACCES) return;  // An unreadable file was displaced unread, and undo puts it back unread.
  if (!*file && errno != ENOENT) throw_system_error("open", kept);
  const auto is_sound = [&] {
    const auto size = static_cast<uint64_t>(stat_of(file->get()).st_size);
    if (move.git_index)
      return !image.digest || image.digest == digest_of_index(layer::Content{file, 0, size}.read_all());
    const layer::Content content{file, 0, image.attributes().size};
    return size >= content.size && (!image.digest || image.digest == content.fingerprint());
  };
  if (*file && is_sound()) return;
  throw Error(fmt::format("the undo history's copy of {} is {}: {}", printable(shown_path(move.place)),
                          *file ? "damaged" : "missing", printable(kept)),
              "nothing was changed; this apply cannot be taken back", ExitCode::error, EIO);
}

}  // namespace stage::stager
