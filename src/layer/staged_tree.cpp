#include "layer/staged_tree.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "journal/journal_reader.h"
#include "journal/outlining.h"
#include "layer/freshness.h"
#include "layer/snapshot.h"
#include "state/expansion.h"
#include "store/killed_server.h"

namespace stage::layer {
namespace {

// Tells the area which files the journal's unsynced frames name. If the next sync fails, it must write those again.
void note_unsynced_blobs(const std::string& journal, Area& area) {
  JournalReader reader(journal);
  reader.read([&](const Transaction& transaction, uint64_t end) {
    if (end <= reader.scan().durable) return true;
    for (const Step& step : transaction) {
      const auto* put = std::get_if<Put>(&step);
      const auto* claim = std::get_if<Claim>(&step);
      if (put != nullptr && put->record.blob.area != 0) area.note_unsynced_levels(put->record.blob);
      if (claim != nullptr && claim->base.text) area.note_unsynced(*claim->base.text);
    }
    return true;
  });
}

}  // namespace

StagedTree::StagedTree(const store::Stage& stage, store::Volume volume, const Workspace& workspace,
                       const DataStore& data, Area& area, Quota* quota, LayerMutex& mutex, NodeTable& nodes,
                       Ticker& poller, Ticker& housekeeper)
    : volume_(volume),
      data_(data),
      area_(area),
      mutex_(mutex),
      nodes_(nodes),
      poller_(poller),
      housekeeper_(housekeeper),
      journal_(stage.journal(volume), state_, start_from_outline(stage, volume, state_)),
      space_(data, area, journal_, quota),
      standbys_(workspace, data, space_, state_, mutex) {}

// A killed writer may have left records marked `growing`, data that no sync has covered, and standby copies unmade.
void StagedTree::recover(const LayerLock& /*lock*/, const store::Stage& stage) {
  if (journal_.inherits_unsynced_changes()) note_unsynced_blobs(stage.journal(volume_), area_);
  Transaction steps = measure_growing_files(state_, data_);
  is_modified_ = !steps.empty() || journal_.inherits_unsynced_changes();
  if (is_modified_) area_.note_all_unsynced();
  for (const Step& step : steps) area_.note_unsynced(std::get<Put>(step).record.blob);
  try {
    journal_.append(steps);
  } catch (const Error& error) {
    log::warn(error.what());  // The disk may be full. The next reader measures the files again.
  }
  state_.apply(std::move(steps));
  if (volume_ == store::Volume::workspace && (is_modified_ || store::was_server_killed(stage))) {
    for (const auto& [id, record] : state_.records()) standbys_.note(record);
  }
}

void StagedTree::commit(const LayerLock& lock, Transaction& steps) {
  journal_.append(steps);
  is_modified_ = true;
  unsaved_ids_ = 0;
  housekeeper_.poke();
  for (Step& step : steps) {
    if (const auto* drop = std::get_if<Drop>(&step)) {
      Node* node = nodes_.find(drop->id);
      if (node != nullptr && node->record_ != nullptr) orphan(lock, *node, *node->record_);
    }
    const auto* put = std::get_if<Put>(&step);
    const NodeId id = put != nullptr ? put->record.id : 0;
    if (put != nullptr && is_changed_link(put->record)) may_need_expansion_ = true;
    if (put != nullptr && volume_ == store::Volume::workspace) standbys_.note(put->record);
    const auto* link = std::get_if<Link>(&step);
    if (link != nullptr && volume_ == store::Volume::workspace) standbys_.note_new_name(link->node);
    state_.apply(std::move(step));
    Node* node = put != nullptr ? nodes_.find(id) : nullptr;
    if (node == nullptr) continue;
    const Record& record = *state_.record(id);
    if (node->record_ == &record ||
        (comes_from(record, node->version) && same_type(record.attributes, node->attributes()))) {
      bind(lock, *node, record);
    } else {
      nodes_.unindex(*node);  // The id now belongs to another file than this node's.
    }
  }
  invariants_.after_transaction(state_);
}

// The housekeeper soon syncs a checkpoint. Other marks alone are not worth a sync, not even when the layer is closed.
void StagedTree::commit_marks(const LayerLock& lock, Transaction& steps) {
  const auto* added = std::get_if<AddMark>(&steps.front());
  const bool is_checkpoint = added != nullptr && added->mark.kind == MarkKind::checkpoint;
  if (added != nullptr && added->mark.kind != MarkKind::internal) standbys_.note_checkpoint();
  const bool was_modified = is_modified_;
  commit(lock, steps);
  is_modified_ = was_modified || is_checkpoint;
  has_unsynced_checkpoint_ |= is_checkpoint;
}

void StagedTree::update_growing(const LayerLock& /*lock*/, Node& node, Record record) {
  if (node.is_orphan()) {
    *node.extras->orphan_ = std::move(record);
  } else {
    state_.apply(Put{std::move(record)});
  }
}

void StagedTree::bind(const LayerLock& lock, Node& node, const Record& record) {
  const bool borrowed = node.borrows();
  node.record_ = &record;
  Freshness::note_new_record(lock, node, borrowed);
  if (!record.borrows()) {
    node.attributes() = record.attributes;
    return;
  }
  // Until the origin is next examined, the attributes that the node has shown so far are the best guess at it.
  node.attributes() = merge_attributes(record, borrowed ? node.attributes() : record.attributes);
  if (node.is_open()) poller_.poke();
}

void StagedTree::unbind(const LayerLock& /*lock*/, Node& node) {
  node.record_ = nullptr;
  if (node.extras) node.extras->orphan_.reset();
  node.is_removed_ = false;
}

void StagedTree::orphan(const LayerLock& lock, Node& node, Record record) {
  record.attributes.links = 0;
  nodes_.unindex(node);
  node.is_removed_ = true;
  bind(lock, node, node.make_extras().orphan_.emplace(std::move(record)));
}

void StagedTree::adopt_orphan(const LayerLock& lock, Node& node, NodeId id) {
  nodes_.index(node, id);
  bind(lock, node, *state_.record(id));
  node.extras->orphan_.reset();
  node.is_removed_ = false;
}

void StagedTree::discard_orphan(const LayerLock& lock, Node& node) {
  if (node.is_orphan()) discard_blob(lock, std::exchange(*node.extras->orphan_, {}).blob);
}

void StagedTree::discard_blob(const LayerLock& lock, const Blob& blob) {
  if (blob.area == 0 || state_.is_frozen(blob)) return;
  const auto discard = [this, blob] {
    space_.discard(blob);
    housekeeper_.poke();
  };
  // Discarding a data file examines it, which can wait until the lock is dropped. Under --max-size it cannot: the rest
  // of this request may need the room.
  if (blob.is_file() && !space_.is_limited()) return lock.run_after_unlock(discard);
  discard();
}

void StagedTree::sync_new_checkpoint() {
  LayerLock lock(mutex_, LayerLock::DuringPause());
  const bool is_due = std::exchange(has_unsynced_checkpoint_, false);
  lock.unlock();
  if (is_due) space_.sync();
}

void StagedTree::sync_if_modified() {
  LayerLock lock(mutex_, LayerLock::DuringPause());
  const bool is_due = is_modified_;
  lock.unlock();
  if (is_due) space_.sync();
}

void StagedTree::compact_if_bloated() {
  if (journal_.is_bloated()) space_.compact();
}

}  // namespace stage::layer
