#pragma once

#include <cstdint>

#include "base/ticker.h"
#include "journal/journal.h"
#include "layer/layer_lock.h"
#include "layer/node_table.h"
#include "layer/space.h"
#include "layer/standbys.h"
#include "state/invariants.h"

namespace stage::layer {

// A mounted volume's State together with its journal. Nothing else can change either. It appends each transaction to
// the journal before it applies it, under the layer's lock, so the journal has the steps in the state's order. It also
// keeps each node's RecordPart pointing at the right record.
class StagedTree {
 public:
  // Replays the journal. `housekeeper` is poked when there is something to sync or to free, and `poller` when an open
  // file needs polling.
  StagedTree(const store::Stage& stage, store::Volume volume, const Workspace& workspace, const DataStore& data,
             Area& area, Quota* quota, LayerMutex& mutex, NodeTable& nodes, Ticker& poller, Ticker& housekeeper);
  // Call this once, before any commit. It finishes what a writer that was killed has left undone.
  void recover(const LayerLock& lock, const store::Stage& stage);

  // The layer's lock guards the state.
  const State& state() const { return state_; }
  Space& space() { return space_; }

  // An id for a record that the next commit will add. Each call gives another.
  NodeId new_id(const LayerLock& /*lock*/) { return state_.next_id() + unsaved_ids_++; }
  // Appends the steps to the journal and applies them, which moves their contents away. If the append throws, nothing
  // has changed. A node whose record is dropped becomes an orphan.
  void commit(const LayerLock& lock, Transaction& steps);
  // Commits steps that only add or remove marks.
  void commit_marks(const LayerLock& lock, Transaction& steps);
  // Replaces the record of a growing file in memory only. The file's map has the new version, so no frame is needed.
  void update_growing(const LayerLock& lock, Node& node, Record record);

  // Points a node at a record of the state, and takes its attributes from there.
  void bind(const LayerLock& lock, Node& node, const Record& record);
  // Makes a node one that the stage has not touched, whatever it was.
  static void unbind(const LayerLock& lock, Node& node);
  // Records that the last name of a node without a record has been removed.
  static void mark_removed(const LayerLock& /*lock*/, Node& node) { node.is_removed_ = true; }
  // Makes a node an orphan with this record.
  void orphan(const LayerLock& lock, Node& node, Record record);
  // Binds an orphan that link(2) has given a name to the record that was committed for it.
  void adopt_orphan(const LayerLock& lock, Node& node, NodeId id);
  // Keeps an orphan's blob from being freed with the node, because a checkpoint may still name it.
  static void freeze_orphan(const LayerLock& /*lock*/, Node& node) { node.extras->orphan_->blob.epoch = 0; }
  // Frees an orphan's blob, once nobody can read the node any more. It does nothing for any other node.
  void discard_orphan(const LayerLock& lock, Node& node);
  // Has a blob that no record names any more freed in the background. A frozen one is left to gc.
  void discard_blob(const LayerLock& lock, const Blob& blob);

  // False if expansion (see state/expansion.h) is known to have nothing to do.
  bool may_need_expansion(const LayerLock& /*lock*/) const { return may_need_expansion_; }
  void set_may_need_expansion(const LayerLock& /*lock*/, bool may_need) { may_need_expansion_ = may_need; }

  // The rest wait for the disk. Call them without the layer's lock.

  // Makes everything durable, if a checkpoint has been added since the last call.
  void sync_new_checkpoint();
  // Makes everything durable, unless this writer has changed nothing that is worth a sync.
  void sync_if_modified();
  // See Standbys::make.
  bool make_standbys(int64_t deadline = INT64_MAX) { return standbys_.make(deadline); }
  void compact_if_bloated();
  // See Journal::give_back_room.
  void give_back_room() { journal_.give_back_room(); }

 private:
  const store::Volume volume_;
  const DataStore& data_;
  Area& area_;
  LayerMutex& mutex_;
  NodeTable& nodes_;
  Ticker& poller_;
  Ticker& housekeeper_;

  State state_;  // guarded by the layer's lock
  // These three guard themselves.
  Journal journal_;
  Space space_;
  Standbys standbys_;

  // The layer's lock guards the rest.
  InvariantChecker invariants_;
  uint32_t unsaved_ids_ = 0;  // how many new_id() has given out since the last commit
  bool may_need_expansion_ = true;
  bool is_modified_ = false;
  bool has_unsynced_checkpoint_ = false;
};

}  // namespace stage::layer
