#pragma once

#include <optional>
#include <string>
#include <vector>

#include "observe/batch.h"
#include "observe/signals.h"
#include "observe/tables.h"
#include "store/catalogue.h"

namespace stage::observe {

// Copies the tables of one mount to the catalogue. For one thread.
class Saver {
 public:
  // Of `mount` it takes the id, the mode, the rules and the start.
  Saver(store::Stage stage, store::Book book, store::Mount mount, Tables& tables)
      : stage_(std::move(stage)), book_(book), mount_(std::move(mount)), tables_(tables) {}

  const store::Stage& stage() const { return stage_; }
  // Empties the queue into memory, for the next save; and into `copies` too, unless that is null.
  void collect_events(std::vector<Event>* copies);
  // All that is new, in one transaction. If it throws, the next call saves that too.
  void save(bool mount_ended);

 private:
  void close_event_batch();
  int64_t save_mount(store::Database& database, bool ended);
  void save_rules(store::Database& database, int64_t mount, bool all);
  void save_paths(store::Database& database, int64_t mount, bool all);
  void save_batch(store::Database& database, int64_t mount, std::string_view kind, std::string_view bytes);

  const store::Stage stage_;
  const store::Book book_;
  store::Mount mount_;  // its number is 0 while it has to be looked up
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
