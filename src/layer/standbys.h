#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "layer/space.h"
#include "state/state.h"

namespace stage::layer {

// A file that the stage has only moved, or given other attributes, goes on borrowing, so that the user's edits go
// along. If git could not give it back, a checkpoint also leaves a standby copy, which shows once the workspace has
// lost the file: see DataStore::open. Thread-safe.
class Standbys {
 public:
  // `mutex` guards `state`.
  Standbys(const Workspace& workspace, const DataStore& data, Space& space, const State& state, std::mutex& mutex)
      : workspace_(workspace), data_(data), space_(space), state_(state), state_mutex_(mutex) {}

  // Both with that mutex held.
  void note(const Record& record);
  void note_checkpoint();
  // Without it. Makes the copies that the checkpoints so far ask for, durably. True if the deadline, of monotonic_ns(),
  // came first. A failure is only logged.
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

  std::mutex mutex_;  // before the state's; guards the next
  std::deque<Origin> chosen_;

  std::mutex& state_mutex_;  // guards the rest
  std::vector<NodeId> noted_;
  std::vector<NodeId> due_;
};

}  // namespace stage::layer
