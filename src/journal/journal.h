#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <string>

#include "data/workspace.h"
#include "journal/outline_file.h"
#include "state/state.h"

namespace stage::layer {

// The writer of a journal. Its owner holds Stage::try_lock_journals. Thread-safe.
class Journal {
 public:
  // Replays the journal from `start` into `state`, which must hold the state at that point. Cuts off an end that a
  // power cut has left incomplete. Throws Error, and changes nothing, if the journal is damaged or of a newer format.
  Journal(std::string path, State& state, const OutlineFile::Point& start = {});

  // Once this returns, the steps outlive the process. If it throws, none of them was recorded.
  void append(const Transaction& steps);
  // Preallocates disk space for further frames, or throws ENOSPC. Operations that use space call this first, and
  // deletions do not. So on a full disk there is still room to record a deletion.
  void require_room();
  // Frees the preallocated space. The destructor cannot do this: by then another writer may hold the lock, and
  // truncating would cut off its frames.
  void give_back_room();
  // A position for sync(). It grows with each append, and compaction does not change it.
  uint64_t position() const;
  // Makes the journal durable up to a position. The file data that those frames name must be durable already. After one
  // failure, every later call fails too.
  void sync(uint64_t position);
  // True if the last writer ended without a sync of its changes.
  bool inherits_unsynced_changes() const { return inherits_unsynced_changes_; }

  uint64_t size() const;
  // True once the journal is mostly history. Compaction then costs no more than the appends that led to it.
  bool is_bloated() const;
  // Rewrites the synced part of the journal, keeping only the last step on each key between two marks. append() is
  // blocked only while the last few frames are copied.
  void compact();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void write(const Lock& lock, std::string_view bytes);

  void save();
  void write_note(uint64_t length, bool durable);

  const std::string path_;
  bool inherits_unsynced_changes_ = false;  // immutable
  std::mutex compaction_mutex_;             // taken before sync_mutex_
  std::mutex sync_mutex_;                   // taken before mutex_; file_ changes only with both held
  // Whether the journal's directory entry is durable; guarded by sync_mutex_. It starts false even for an existing
  // journal, since the writer that made or compacted it may not have synced the directory.
  bool named_durably_ = false;
  std::exception_ptr failure_;  // why a sync failed; guarded by sync_mutex_, as is note_
  Fd note_;

  mutable std::mutex mutex_;  // guards the rest
  Fd file_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  uint64_t synced_ = 0;  // the position up to which all steps are durable
  bool is_current_format_ = true;
  uint64_t reserved_ = 0;    // where the room that is set aside ends
  uint64_t steps_ = 0;       // in the file
  uint64_t live_steps_ = 0;  // at the last compaction, or as estimated when it was opened
  std::string buffer_;
};

}  // namespace stage::layer
