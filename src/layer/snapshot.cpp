#include "layer/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "journal/journal_reader.h"

namespace stage::layer {
namespace {

// Calls `visit` for each entry, which returns whether to go into it. The stack is our own, since depth has no limit.
template <typename Visit>
void walk_entries(const State& state, Visit visit) {
  std::vector<std::pair<NodeId, std::string>> pending{{kRootId, ""}};
  std::unordered_set<NodeId> entered;  // A damaged journal could hold a loop.
  while (!pending.empty()) {
    const auto [directory, path] = std::move(pending.back());
    pending.pop_back();
    const State::Entries* entries = state.entries(directory);
    if (entries == nullptr || !entered.insert(directory).second) continue;
    for (const auto& [name, id] : *entries) {
      const Record* record = state.record(id);
      if (record != nullptr && visit(path, name, *record)) pending.emplace_back(id, join(path, name));
    }
  }
}

class Expansion {
 public:
  Expansion(const State& state, const Workspace& workspace) : state_(state), workspace_(workspace) {}

  void expand(const Record& moved) {
    pending_.push_back(moved);
    while (!pending_.empty()) {
      Record directory = std::move(pending_.back());
      pending_.pop_back();
      const size_t steps = steps_.size();
      const size_t pending = pending_.size();
      try {
        take_over(directory);
      } catch (const Error& error) {
        if (error.cause() != EACCES) throw;
        steps_.resize(steps);  // It cannot be read, and so goes on borrowing.
        pending_.resize(pending);
      }
    }
  }

  Transaction take_steps() { return std::move(steps_); }

 private:
  void take_over(Record& directory) {
    const Origin& origin = *directory.origin;
    const auto live = workspace_.stat(origin.path);
    if (live && S_ISDIR(live->attributes.mode)) {
      for (const auto& entry : workspace_.list(origin.path)) take_child(directory, Name(entry.name));
      directory.attributes = merge_attributes(directory, live->attributes);
      if (!directory.owns(kOwnXattrs)) directory.xattrs = workspace_.xattrs(origin.path);
    }
    directory.own |= kOwnContent | kOwnXattrs;
    steps_.emplace_back(Put{std::move(directory)});
  }

  void take_child(const Record& directory, Name name) {
    const std::string path = join(directory.origin->path, name);
    const auto version = state_.claim(path) == nullptr ? workspace_.stat(path) : std::nullopt;
    if (!version) return;
    if (const Record* shadow = state_.child(directory.id, name)) {
      // A directory on the way has moved along. Any other entry hides one that the stage never saw.
      if (shadow->is_directory() && shadow->borrows() && shadow->origin->path == path) {
        steps_.emplace_back(Claim{path, {shadow->origin->version}});
      }
      return;
    }
    const State::Match match = state_.match(*version);
    if (match.record == nullptr) {
      Record record = borrowing_record(match.id, path, *version);
      if (S_ISLNK(version->attributes.mode)) record.target = workspace_.read_link(path);
      if (record.is_directory()) pending_.push_back(record);
      steps_.emplace_back(Put{std::move(record)});
    }
    steps_.emplace_back(Link{directory.id, std::string(name), match.id});
    steps_.emplace_back(Claim{path, {match.record != nullptr ? match.record->origin->version : *version}});
  }

  const State& state_;
  const Workspace& workspace_;
  std::vector<Record> pending_;
  Transaction steps_;
};

}  // namespace

void for_each_entry(const State& state, const std::function<void(const std::string&, const Record&)>& visit) {
  walk_entries(state, [&](const std::string& parent, const std::string& name, const Record& record) {
    visit(join(parent, name), record);
    return record.is_directory();
  });
}

Transaction expand_moved_directories(const State& state, const Workspace& workspace) {
  Expansion expansion(state, workspace);
  walk_entries(state, [&](const std::string& parent, const std::string& name, const Record& record) {
    if (!record.is_directory()) return false;
    if (record.borrows() && record.origin->path != join(parent, name)) expansion.expand(record);
    return true;
  });
  return expansion.take_steps();
}

Transaction measure_growing_files(const State& state, const DataStore& data) {
  Transaction steps;
  for (const auto& [id, record] : state.records()) {
    if (!record.growing) continue;
    Record measured = record;
    measured.growing = false;
    // If the file is missing, opening it will say so.
    if (struct stat status{}; stat(data.path_of(record.blob).c_str(), &status) == 0) {
      measured.blob.size = measured.attributes.size = status.st_size;
      measured.attributes.blocks = status.st_blocks;
      measured.attributes.mtime = std::max(measured.attributes.mtime, Time::from(status.st_mtim));
      measured.attributes.ctime = std::max(measured.attributes.ctime, measured.attributes.mtime);
    }
    steps.emplace_back(Put{std::move(measured)});
  }
  return steps;
}

Snapshot::Snapshot(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark)
    : stage_(stage), volume_(volume), workspace_(stage, volume), data_(stage), lease_(data_.lease()) {
  JournalReader reader(stage.journal(volume));
  const auto is_at_mark = [&] { return mark && !state_.marks().empty() && state_.marks().back().id == *mark; };
  reader.read([&](Transaction& transaction, uint64_t) {
    state_.consume(transaction);
    return !is_at_mark();
  });
  if (mark && !is_at_mark()) {
    if (volume == store::Volume::workspace) {
      throw Error(fmt::format("stage '{}' has no checkpoint {}", stage.name(), *mark), "see those it has: stage log");
    }
    state_ = {};
  }
  try {
    reader.require_sound();
  } catch (const Error& error) {
    damage_ = error.what();
  }
  state_.apply(measure_growing_files(state_, data_));
  state_.apply(expand_moved_directories(state_, workspace_));
}

void Snapshot::for_each_entry(const std::function<void(const std::string&, const Record&)>& visit) const {
  walk_entries(state_, [&](const std::string& parent, const std::string& name, const Record& record) {
    const std::string path = join(parent, name);
    if (state_.is_hollow(record, path) && !data_.stat(*record.origin, workspace_)) return false;
    visit(path, record);
    return record.is_directory();
  });
}

Attributes Snapshot::attributes(const Record& record) const {
  const auto live = record.borrows() ? data_.stat(*record.origin, workspace_) : std::nullopt;
  return live ? merge_attributes(record, live->attributes) : record.attributes;
}

Xattrs Snapshot::xattrs(const Record& record) const {
  return record.borrows() && !record.owns(kOwnXattrs) ? data_.xattrs(*record.origin, workspace_) : record.xattrs;
}

std::optional<Content> Snapshot::content(const Record& record) const {
  if (!record.borrows()) return data_.open(record.blob);
  auto borrowed = data_.open(*record.origin, workspace_);
  if (!borrowed) return std::nullopt;
  return std::move(borrowed->content);
}

}  // namespace stage::layer
