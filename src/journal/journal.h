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
  // Replays the journal into a `state` that is as at `start`, and drops what a power cut has torn. Throws Error, and
  // changes nothing, if it is damaged or of a newer format.
  Journal(std::string path, State& state, const OutlineFile::Point& start = {});

  // Once this returns, the steps outlive the process. If it throws, none of them was recorded.
  void append(const Transaction& steps);
  // Throws ENOSPC unless some room is set aside. Changes that take up space ask first, and so leave room on a full
  // disk for those that free it.
  void require_room();
  // Not left to the destructor: by then the lock may be another writer's, whose frames it would cut off.
  void give_back_room();
  // Rises with each append, and is not moved by compaction.
  uint64_t position() const;
  // Makes the journal durable up to a position. The data that it names there must be already. Once that has failed it
  // always does.
  void sync(uint64_t position);
  // True if the last writer ended without a sync of its changes.
  bool inherits_unsynced_changes() const { return inherits_unsynced_changes_; }

  uint64_t size() const;
  // True once the journal is mostly history. Compaction then costs no more than the appends that led to it.
  bool is_bloated() const;
  // Rewrites what has been synced with only the last step on each key between two marks. Appends wait only for its
  // last part.
  void compact();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void write(const Lock& lock, std::string_view bytes);

  void save();
  void write_note(uint64_t length, bool durable);

  const std::string path_;
  bool inherits_unsynced_changes_ = false;  // immutable
  std::mutex compaction_mutex_;             // before sync_mutex_
  std::mutex sync_mutex_;                   // before mutex_; file_ changes only with both held
  // Guarded by sync_mutex_. It starts false even for a journal that exists: the writer that made or compacted it may
  // not have synced its directory.
  bool named_durably_ = false;
  std::exception_ptr failure_;  // of a sync; guarded by sync_mutex_, as is the next
  Fd note_;

  mutable std::mutex mutex_;  // guards the rest
  Fd file_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  uint64_t synced_ = 0;  // a position; only sync marks lie beyond it, if it equals position_
  bool is_current_format_ = true;
  uint64_t reserved_ = 0;    // where the room that is set aside ends
  uint64_t steps_ = 0;       // in the file
  uint64_t live_steps_ = 0;  // at the last compaction, or as estimated when it was opened
  std::string buffer_;
};

}  // namespace stage::layer
