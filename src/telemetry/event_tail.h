#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "observe/counters.h"
#include "store/catalogue.h"

namespace stage::telemetry {

// Follows the events of one mount as its server saves them, like `tail -f`. It only reads the catalogue, and holds no
// transaction between calls. So the server never waits for it, and it may fall behind by any amount.
class EventTail {
 public:
  EventTail(store::Catalogue catalogue, std::string mount_id);

  // Returns the next events, a few thousand at most, or none if there are no more for now.
  std::vector<observe::Event> next();
  // Returns how many events next() has returned so far.
  uint64_t position() const { return position_; }
  // Returns the mount's row, or nullopt until the server's first save.
  const std::optional<store::Mount>& mount() const { return mount_; }
  // Returns how many events the server has had to drop so far.
  uint64_t unrecorded();

 private:
  bool find_mount();
  int64_t start_of_search();
  // These return false if they found nothing more to read.
  bool read_rows(std::vector<observe::Event>& events);
  bool read_batch(std::vector<observe::Event>& events);
  void offer(const observe::Event& event, std::vector<observe::Event>& events);

  store::Catalogue catalogue_;
  std::string mount_id_;
  std::optional<store::Mount> mount_;
  uint64_t position_ = 0;

  // A mount's events are first its rows, and then those in its batches. Any report may fold the first batches into
  // rows, in the same order. So an event that was read from a batch may be met again as a row, and is recognised by its
  // position.
  int64_t last_row_ = 0;
  uint64_t rows_read_ = 0;
  int64_t last_batch_ = 0;
  uint64_t events_read_ = 0;  // the events in the rows, and in the batches up to last_batch_

  // Until this mount has a row: the last row of the table that was searched, and that row's mount.
  std::pair<int64_t, int64_t> searched_{0, 0};
};

}  // namespace stage::telemetry
