#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "layer/layer_lock.h"
#include "layer/space.h"
#include "state/state.h"

namespace stage::layer {

// A file that the stage has only moved or chmodded goes on borrowing, so that it shows the user's edits. It would be
// lost if the user deleted the original. So a checkpoint makes a *standby copy* of each such file that git could not
// restore, and the view reads that copy once the original is gone (see DataStore::open). Thread-safe.
class Standbys {
 public:
  // `mutex` guards `state`.
  Standbys(const Workspace& workspace, const DataStore& data, Space& space, const State& state, LayerMutex& mutex)
      : workspace_(workspace), data_(data), space_(space), state_(state), state_mutex_(mutex) {}

  // Call these three with that mutex held: for each record that is put, each that gets a name, and each checkpoint.
  void note(const Record& record);
  void note_new_name(NodeId id);
  void note_checkpoint();
  // Call this without that mutex. It makes, and syncs, the copies that the checkpoints so far need. True if `deadline`,
  // a time of monotonic_ns(), came first. A failure is only logged.
  bool make(int64_t deadline = INT64_MAX) noexcept;

 private:
  struct Candidate {
    Origin origin;
    std::string carrier;  // see carrier_of()
  };

  std::vector<Candidate> take_candidates();
  void choose(std::vector<Candidate> candidates);
  void copy_some();
  Fd start_copy(const Origin& origin, const std::string& draft);

  const Workspace& workspace_;
  const DataStore& data_;
  Space& space_;
  const State& state_;

  std::mutex mutex_;  // taken before state_mutex_; guards chosen_
  std::deque<Origin> chosen_;

  LayerMutex& state_mutex_;  // guards the rest
  std::vector<NodeId> noted_;
  std::vector<NodeId> due_;
};

}  // namespace stage::layer
