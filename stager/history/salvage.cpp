#include "stager/history/salvage.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"
#include "layer/snapshot.h"

namespace stage::stager {
namespace {

using layer::NodeId;
using layer::Record;

constexpr const char* kLostAndFound = "lost+found";
constexpr uint32_t kDirectoryMode = S_IFDIR | 0755;

class Salvage {
 public:
  Salvage(const store::Stage& stage, store::Volume volume) : workspace_(stage, volume), data_(stage) {
    layer::JournalReader reader(stage.journal(volume));
    reader.read([&](layer::Transaction& transaction, uint64_t) {
      for (layer::Step& step : transaction) keep(std::move(step), reader.scan().damage.has_value());
      return true;
    });
    workspace_.use_base(state_.base());
  }

  std::string finish(uint32_t last_epoch) {
    for (layer::Step& step : measure_growing_files(state_, data_)) commit(std::move(step));
    drop_unreadable_records();
    reach(layer::kRootId);
    adopt_orphans();
    commit(layer::Advance{std::max(last_epoch_, last_epoch) + 1, 0});
    layer::frame_sync_mark(0, bytes_);
    return layer::journal_header() + bytes_;
  }

 private:
  void commit(layer::Step step) {
    layer::frame_steps({&step, 1}, bytes_);
    state_.apply(std::move(step));
  }

  void keep(layer::Step step, bool past_damage) {
    if (const auto* put = std::get_if<layer::Put>(&step)) last_epoch_ = std::max(last_epoch_, put->record.blob.epoch);
    // An entry may name a node whose record was lost. Its id is reserved, so that no new node gets it.
    if (const auto* link = std::get_if<layer::Link>(&step)) {
      for (const NodeId id : {link->directory, link->node}) {
        if (layer::State::is_new_id(id)) state_.apply(layer::Advance{0, id + 1});
      }
    }
    const auto* added = std::get_if<layer::AddMark>(&step);
    if (added != nullptr) last_epoch_ = std::max(last_epoch_, added->mark.id);
    if (added == nullptr || (!past_damage && added->mark.kind != layer::MarkKind::internal)) commit(std::move(step));
  }

  // Drops the records whose data is gone. Such data was freed when a later record replaced it, and that record has been
  // lost.
  void drop_unreadable_records() {
    std::vector<NodeId> unreadable;
    for (const auto& [id, record] : state_.records()) {
      try {
        data_.open(record.blob);
      } catch (const Error& error) {
        if (error.cause() != EIO) throw;
        unreadable.push_back(id);
      }
    }
    for (const NodeId id : unreadable) commit(layer::Drop{id});
  }

  // Finds the path of each node under `top`. It removes any entry that closes a loop, or has no record.
  void reach(NodeId top) {
    for (std::vector<NodeId> pending{top}; !pending.empty();) {
      const NodeId directory = pending.back();
      pending.pop_back();
      const auto* entries = state_.entries(directory);
      for (const auto& [name, id] : entries != nullptr ? *entries : layer::State::Entries()) {
        const std::string path = join(reached_.at(directory), name);
        const Record* record = state_.record(id);
        if (record != nullptr && reached_.emplace(id, path).second) {
          pending.push_back(id);
        } else if (record == nullptr || record->is_directory()) {
          commit(layer::Unlink{directory, name});
          if (state_.claim(path) != nullptr) commit(layer::Release{path});
        }
      }
    }
  }

  void adopt_orphans() {
    std::map<NodeId, std::vector<std::pair<std::string, NodeId>>> strays;  // the entries of lost directories
    std::set<NodeId> held;
    for (const auto& [directory, entries] : state_.all_entries()) {
      if (state_.record(directory) == nullptr && directory != layer::kRootId) {
        strays[directory].assign(entries.begin(), entries.end());
      }
      for (const auto& [name, id] : entries) held.insert(id);
    }
    std::vector<NodeId> orphans;
    for (const auto& [id, record] : state_.records()) {
      // The record of a workspace file with several hard links is valid without an entry.
      const bool needs_entry = record.is_directory() || !record.origin || record.origin->version.attributes.links < 2;
      if (id != layer::kRootId && !held.contains(id) && needs_entry) orphans.push_back(id);
    }
    for (const auto& [directory, entries] : strays) {
      for (const auto& [name, id] : entries) commit(layer::Unlink{directory, name});
    }
    for (const auto& [directory, entries] : strays) {
      const std::string home = former_path(directory, entries);
      for (const auto& [name, id] : entries) place(id, join(home, name));
    }
    for (const NodeId id : orphans) {
      const auto& origin = state_.record(id)->origin;
      place(id, origin ? origin->path : join(kLostAndFound, std::to_string(id)));
    }
  }

  std::string former_path(NodeId directory, const std::vector<std::pair<std::string, NodeId>>& entries) const {
    for (const auto& [name, id] : entries) {
      const Record* record = state_.record(id);
      if (record != nullptr && record->origin && stage::name_of(record->origin->path) == name) {
        return std::string(parent_of(record->origin->path));
      }
    }
    return join(kLostAndFound, std::to_string(directory));
  }

  void place(NodeId id, std::string path) {
    if (state_.record(id) == nullptr || reached_.contains(id)) return;
    auto parent = state_.find(path) == nullptr ? make_way(parent_of(path)) : std::nullopt;
    if (!parent) {
      path = join(kLostAndFound, std::to_string(id));
      parent = make_way(kLostAndFound);
    }
    if (!parent) return;
    commit(layer::Link{*parent, std::string(stage::name_of(path)), id});
    const auto& origin = state_.record(id)->origin;
    const bool on_the_way = origin && state_.record(id)->is_directory() && state_.record(id)->borrows();
    if (origin && origin->path == path && !on_the_way && state_.claim(path) == nullptr) {
      commit(layer::Claim{path, {origin->version}});
    }
    reached_.emplace(id, path);
    reach(id);
  }

  // Gives each directory down to `path` a record and an entry, and returns the last. Returns nothing if a file is in
  // the way.
  std::optional<NodeId> make_way(std::string_view path) {
    NodeId directory = layer::kRootId;
    std::string above;
    for (const Name name : components_of(path)) {
      above = join(above, name);
      if (state_.child(directory, name) == nullptr) {
        Record record = directory_record(above);
        commit(layer::Link{directory, std::string(name), record.id});
        reached_.emplace(record.id, above);
        commit(layer::Put{std::move(record)});
      }
      const Record* inner = state_.child(directory, name);
      if (!inner->is_directory()) return std::nullopt;
      directory = inner->id;
    }
    return directory;
  }

  Record directory_record(const std::string& path) const {
    const auto version = state_.claim(path) == nullptr ? workspace_.stat(path) : std::nullopt;
    if (version && S_ISDIR(version->attributes.mode)) {
      return layer::borrowing_record(state_.match(*version).id, path, *version);
    }
    layer::Attributes attributes = workspace_.stat("")->attributes;
    attributes.mode = kDirectoryMode;
    return {.id = state_.next_id(), .attributes = attributes};
  }

  layer::Workspace workspace_;
  layer::DataStore data_;
  layer::State state_;
  std::string bytes_;
  uint32_t last_epoch_ = 1;
  std::map<NodeId, std::string> reached_{{layer::kRootId, ""}};
};

}  // namespace

std::string salvage_journal(const store::Stage& stage, store::Volume volume, uint32_t last_epoch) {
  return Salvage(stage, volume).finish(last_epoch);
}

}  // namespace stage::stager
