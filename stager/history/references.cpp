#include "stager/history/references.h"

#include <algorithm>
#include <unordered_map>

#include "base/files.h"
#include "control/client.h"
#include "data/file_map.h"
#include "journal/journal_reader.h"
#include "stager/history/past_actions.h"
#include "stager/history/undo_history.h"
#include "stager/history/workspace_lock.h"

namespace stage::stager {
namespace {

// The stored data that one version of a record or claim refers to.
struct Use {
  layer::Blob blob;
  std::optional<layer::Identity> borrowed;
  uint32_t first_mark = 0;  // how many marks the journal had when the use began
  uint64_t ended_at = 0;    // the offset in the journal at which it ended
};

// Works out which data a journal still needs. A use lasts from one step on its record or claim to the next. It is
// needed if it is current, or if a mark that still exists falls within it. That is decided at the end, so that the
// journal is read only once, and a compaction cannot come between two readings.
class Lifetimes {
 public:
  // `position` is where the step's frame ends.
  void take(const layer::Step& step, uint64_t position = 0) {
    position_ = position;
    if (const auto* put = std::get_if<layer::Put>(&step)) {
      const layer::Record& record = put->record;
      const bool borrows = record.borrows();
      begin(records_[record.id],
            {record.blob, borrows ? std::optional(record.origin->version.identity) : std::nullopt});
    } else if (const auto* drop = std::get_if<layer::Drop>(&step)) {
      begin(records_[drop->id], {});
    } else if (const auto* claim = std::get_if<layer::Claim>(&step)) {
      begin(claims_[claim->path], {claim->base.text.value_or(layer::Blob{})});
    } else if (const auto* release = std::get_if<layer::Release>(&step)) {
      begin(claims_[release->path], {});
    } else if (const auto* added = std::get_if<layer::AddMark>(&step)) {
      standing_.insert(positions_[added->mark.id] = mark_count_++);
    } else if (const auto* removed = std::get_if<layer::RemoveMark>(&step)) {
      if (positions_.contains(removed->id)) removals_.emplace_back(positions_.at(removed->id), position_);
    }
  }

  // Data that the journal dropped after the offset `durable` still counts, since a power cut could bring it back.
  void add_to(References& references, const layer::DataStore& data, uint64_t durable = UINT64_MAX) {
    for (const auto& [mark, position] : removals_) {
      if (position <= durable) standing_.erase(mark);
    }
    const auto add = [&](const Use& use) {
      if (use.borrowed) references.kept.insert(data.kept_path(*use.borrowed));
      if (use.blob.is_file() && references.areas[use.blob.area].files.insert(use.blob.file).second) {
        for (const layer::Blob& earlier : layer::blobs_under(data.areas_directory(), use.blob)) {
          references.areas[earlier.area].files.insert(earlier.file);
        }
      }
      if (!use.blob.is_packed()) return;
      uint64_t& end = references.areas[use.blob.area].packed[use.blob.offset];
      end = std::max(end, use.blob.offset + use.blob.size);
    };
    for (const auto& [id, use] : records_) add(use);
    for (const auto& [path, use] : claims_) add(use);
    for (const auto& [use, end] : ended_) {
      const auto mark = standing_.lower_bound(use.first_mark);
      if ((mark != standing_.end() && *mark < end) || use.ended_at > durable) {
        add(use);
      } else if (use.blob.is_file() && use.first_mark < end) {
        references.areas[use.blob.area].retired.insert(use.blob.file);
      }
    }
  }

 private:
  void begin(Use& current, Use next) {
    current.ended_at = position_;
    if (current.blob.area != 0 || current.borrowed) ended_.emplace_back(current, mark_count_);
    current = next;
    current.first_mark = mark_count_;
  }

  std::unordered_map<layer::NodeId, Use> records_;
  StringMap<Use> claims_;
  std::vector<std::pair<Use, uint32_t>> ended_;  // each with the number of marks before its end
  // each removed mark's position among the marks, and the offset of its removal
  std::vector<std::pair<uint32_t, uint64_t>> removals_;
  uint64_t position_ = 0;
  uint32_t mark_count_ = 0;
  std::map<uint32_t, uint32_t> positions_;  // each mark's position among the marks, by its id
  std::set<uint32_t> standing_;             // the positions of the marks that still exist
};

// Adds the data that a stored plan needs. Undo needs all that the plan took out of the stage. Once it cannot be undone,
// only the records of an `apply --at` are needed, to bring other checkpoints up to date.
void add_plan(const std::string& directory, bool can_be_undone, const layer::DataStore& data, References& references) {
  const auto header = read_header(directory);
  if (!header || header->needs_journal_marks) return;
  if (!can_be_undone && (header->action != Action::apply || header->source == header->before)) return;
  const auto add = [&](const layer::Step& step) {
    Lifetimes use;
    use.take(step);
    use.add_to(references, data);
  };
  const auto add_shown = [&](const layer::Shown& shown) {
    if (shown.record) add(layer::Put{*shown.record});
    if (shown.base) add(layer::Claim{"", *shown.base});
  };
  for (const Settlement& settlement : read_plan(directory).settlements) {
    if (can_be_undone) add_shown(settlement.before);
    if (settlement.applied) add_shown(*settlement.applied);
    for (const auto& blob : {settlement.taken, settlement.rest}) {
      if (blob) add(layer::Put{{.blob = *blob}});
    }
  }
}

}  // namespace

void References::add_volume(const store::Stage& stage, store::Volume volume, At at) {
  const layer::DataStore data(stage);
  Lifetimes lifetimes;
  layer::JournalReader reader(stage.journal(volume));
  reader.read([&](const layer::Transaction& transaction, uint64_t end) {
    for (const layer::Step& step : transaction) {
      if (at == At::any_mark || !std::holds_alternative<layer::AddMark>(step)) lifetimes.take(step, end);
    }
    return true;
  });
  reader.require_sound();
  lifetimes.add_to(*this, data, allows_for_power_cut ? reader.scan().durable : UINT64_MAX);
}

void References::add_steps(const store::Stage& stage, const layer::Transaction& steps) {
  Lifetimes lifetimes;
  for (const layer::Step& step : steps) lifetimes.take(step);
  lifetimes.add_to(*this, layer::DataStore(stage));
}

void References::add_undo(const store::Stage& stage) {
  const layer::DataStore data(stage);
  add_plan(intent_directory(stage), true, data, *this);
  for (const uint64_t entry : undo_entries(stage)) add_plan(undo_entry_directory(stage, entry), true, data, *this);
}

void References::add_past_actions(const store::Stage& stage) {
  const layer::DataStore data(stage);
  for (const std::string& directory : past_action_directories(stage)) add_plan(directory, false, data, *this);
}

void References::add(const store::Stage& stage) {
  for (const store::Volume volume : {store::Volume::workspace, store::Volume::git, store::Volume::home}) {
    add_volume(stage, volume);
  }
  // A plan moves from the intent to the undo history to `past`. Reading them in that order cannot miss one that is
  // moving.
  add_undo(stage);
  add_past_actions(stage);
  const layer::DataStore data(stage);
  // The server is asked last. A deleted file passes from the journal to its open files and never back, so it cannot be
  // missed.
  if (auto server = control::Client::connect(stage)) {
    for (const layer::Step& step : server->nameless_files()) {
      Lifetimes open;  // Each file gets its own, as their ids need not differ.
      open.take(step);
      open.add_to(*this, data);
    }
  }
}

uint64_t References::bytes(const store::Stage& stage) const {
  const layer::DataStore data(stage);
  uint64_t bytes = 0;
  for (const auto& [area, used] : areas) {
    for (const uint32_t file : used.files) {
      for (const std::string& path : data.paths_of({.area = area, .file = file, .is_checked = true}))
        bytes += disk_usage(path);
    }
    for (const auto& [start, end] : used.packed) bytes += end - start;
  }
  for (const std::string& path : kept) bytes += disk_usage(path) + disk_usage(path + ".standby");
  return bytes;
}

}  // namespace stage::stager
