#pragma once

#include <optional>
#include <string>
#include <vector>

#include "observe/batch.h"
#include "observe/signals.h"
#include "observe/tables.h"
#include "store/catalogue.h"

namespace stage::observe {

// Saves the Tables of one mount to the catalogue. Only one thread may use it.
class Saver {
 public:
  // It uses the id, the mode, the rules and the start time of `mount`.
  Saver(store::Stage stage, store::Book book, store::Mount mount, Tables& tables)
      : stage_(std::move(stage)), book_(book), mount_(std::move(mount)), tables_(tables) {}

  const store::Stage& stage() const { return stage_; }
  // Moves the queued events into a batch for the next save. It also appends them to `copies`, unless that is null.
  void collect_events(std::vector<Event>* copies);
  // Saves all that is new, in one transaction. If it throws, the next call saves that too.
  void save(bool mount_ended);

 private:
  void close_event_batch();
  int64_t save_mount(store::Database& database, bool ended);
  void save_rules(store::Database& database, int64_t mount, bool all);
  void save_paths(store::Database& database, int64_t mount, bool all);
  void save_batch(store::Database& database, int64_t mount, std::string_view kind, std::string_view bytes);

  const store::Stage stage_;
  const store::Book book_;
  store::Mount mount_;  // its `number` is 0 until it has been looked up in the catalogue
  Tables& tables_;
  SignalWriter signals_;
  std::optional<store::Catalogue> catalogue_;

  BatchWriter events_;
  std::vector<std::string> event_batches_;
  uint64_t events_given_up_ = 0;
  bool last_save_failed_ = false;
  size_t paths_since_rewrite_ = 0;
  size_t unfolded_bytes_ = 0;
};

}  // namespace stage::observe
