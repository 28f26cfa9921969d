#include "layer/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "data/large_file.h"
#include "data/workspace_lower.h"
#include "journal/amendment.h"
#include "journal/outlining.h"
#include "state/normal_form.h"

namespace stage::layer {
namespace {

uint64_t blocks_of(const Blob& blob, const DataStore& data) {
  try {
    return LargeFile(data.areas_directory(), blob).blocks();
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    return 0;
  }
}

}  // namespace

Transaction measure_growing_files(const State& state, const DataStore& data) {
  Transaction steps;
  for (const NodeId id : state.growing_files()) {
    const Record& record = *state.record(id);
    Record measured = record;
    measured.growing = false;
    if (record.blob.has_map()) measured.blob = latest_whole_version(data.areas_directory(), record.blob);
    const bool may_have_changed = !record.blob.has_map() || measured.blob != record.blob;
    // If the file is missing, opening it will say so.
    if (struct stat status{}; may_have_changed && stat(data.paths_of(record.blob).back().c_str(), &status) == 0) {
      if (!record.blob.has_map()) measured.blob.size = status.st_size;
      measured.attributes.size = measured.blob.size;
      measured.attributes.blocks = record.blob.has_map() ? blocks_of(measured.blob, data) : status.st_blocks;
      measured.attributes.mtime = std::max(measured.attributes.mtime, Time::from(status.st_mtim));
      measured.attributes.ctime = std::max(measured.attributes.ctime, measured.attributes.mtime);
    }
    steps.emplace_back(Put{std::move(measured)});
  }
  return steps;
}

Snapshot::Snapshot(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark,
                   const Amendment& amend)
    : stage_(stage), volume_(volume), workspace_(stage, volume), data_(stage), lease_(data_.lease()) {
  JournalReader reader(stage.journal(volume));
  const auto is_at_mark = [&] { return mark && !state_.marks().empty() && state_.marks().back().id == *mark; };
  start_from_outline(stage, volume, state_, reader, mark);
  reader.read([&](Transaction& transaction, uint64_t) {
    if (is_at_mark()) return false;
    state_.consume(transaction);
    return !is_at_mark();
  });
  if (mark && !is_at_mark()) {
    if (volume == store::Volume::workspace) {
      throw Error(fmt::format("stage '{}' has no checkpoint {}", stage.name(), *mark),
                  Remedy::command("see those it has: ", "log"));
    }
    // Unless this volume has later marks, a power cut has lost this one here while the workspace volume kept it. The
    // volume's last state is then the right one (see Layers::get).
    if (volume != store::Volume::git || state_.epoch() > *mark) state_ = {};
  }
  try {
    reader.require_sound();
  } catch (const Error& error) {
    damage_ = error.what();
  }
  has_lost_changes_ = !mark && reader.scan().lost > 0;
  if (mark && volume == store::Volume::workspace) state_.apply(read_amendment(stage, *mark));
  workspace_.use_base(state_.base());
  state_.apply(measure_growing_files(state_, data_));
  if (amend) amend(state_, *this);
  catch_up(state_, WorkspaceLower(workspace_, data_));
}

Snapshot::Snapshot(const store::Stage& stage, store::Volume volume, State state, std::shared_ptr<const PinnedBase> base)
    : stage_(stage),
      volume_(volume),
      workspace_(stage, volume),
      data_(stage),
      lease_(data_.lease()),
      state_(std::move(state)) {
  workspace_.use_base(std::move(base));
  catch_up(state_, WorkspaceLower(workspace_, data_));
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
