#include "observe/saver.h"

#include <utility>

#include "base/clock.h"
#include "observe/fold.h"
#include "observe/totals.h"

namespace stage::observe {
namespace {

// While saving fails, up to this many batches of events wait in memory, about 32 MiB. Later ones are dropped.
constexpr size_t kMostEventBatches = 128;
// A mount folds its own batches into rows as long as they are smaller than this. A busier one leaves that to the
// reports.
constexpr size_t kMostBytesToFold = 4 << 10;
// Once the paths have been saved this many times over, their batches are replaced by one copy of all. That bounds the
// space on disk.
constexpr size_t kCopiesBeforeRewrite = 4;
constexpr size_t kFewestPathsBeforeRewrite = 200'000;

int64_t save_policy(store::Database& database, std::string_view rules) {
  store::Statement known = database.query("SELECT policy FROM policies WHERE rules = ?", store::Blob{rules});
  if (known.next()) return known.number(0);
  database.run("INSERT INTO policies (rules) VALUES (?)", store::Blob{rules});
  return database.last_row();
}

}  // namespace

void Saver::collect_events(std::vector<Event>* copies) {
  tables_.events.drain([&](const QueuedEvent& event) {
    std::string_view rule;
    if (event.rule != QueuedEvent::kNoRule) rule = tables_.rule_ids[event.rule];
    events_.add(event, rule);
    signals_.add(event, rule);
    if (events_.is_full()) close_event_batch();
    if (copies == nullptr) return;
    copies->push_back({event.time_ms, event.path->text(), event.op, event.outcome, event.first, std::string(rule),
                       event.caller.pid, std::string(event.caller.program())});
  });
}

void Saver::close_event_batch() {
  const size_t events = events_.entries();
  std::string bytes = events_.take();
  if (event_batches_.size() < kMostEventBatches) {
    event_batches_.push_back(std::move(bytes));
  } else {
    events_given_up_ += events;
  }
}

int64_t Saver::save_mount(store::Database& database, bool ended) {
  int64_t number = mount_.number;
  if (number == 0) {
    store::Statement known = database.query("SELECT mount FROM mounts WHERE id = ?", mount_.id);
    if (known.next()) number = known.number(0);
  }
  if (number == 0) {
    database.run("INSERT INTO mounts VALUES (NULL, ?, ?, ?, NULL, 0, 0, ?)", mount_.id, mount_.observe,
                 mount_.started_ms, save_policy(database, mount_.encoded_rules));
    number = database.last_row();
  }
  database.run("UPDATE mounts SET ended_ms = ?, overflow_hits = ?, dropped_events = ? WHERE mount = ?",
               ended ? std::optional(Time::now().unix_ms()) : std::nullopt, tables_.overflow_hits.load(),
               tables_.events.dropped() + events_given_up_, number);
  return number;
}

void Saver::save_rules(store::Database& database, int64_t mount, bool all) {
  std::optional<store::Statement> row;
  tables_.rules.take_dirty(all, [&](uint32_t rule, const Counters& sum) {
    if (!row) row = database.prepare("REPLACE INTO rule_counters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    row->with(mount, tables_.rule_ids[rule], sum.succeeded, sum.failed, sum.denied, sum.effects, sum.uncertain_effects,
              sum.bytes_read, sum.bytes_written)
        .next();
  });
}

void Saver::save_batch(store::Database& database, int64_t mount, std::string_view kind, std::string_view bytes) {
  if (bytes.empty()) return;
  database.run("INSERT INTO batches VALUES (NULL, ?, ?, ?)", mount, kind, store::Blob{bytes});
  unfolded_bytes_ += bytes.size();
}

void Saver::save_paths(store::Database& database, int64_t mount, bool all) {
  BatchWriter batch;
  const auto write = [&](const Path& path) {
    batch.add(path);
    ++paths_since_rewrite_;
    if (batch.is_full()) save_batch(database, mount, kCounterBatch, batch.take());
  };
  if (all || paths_since_rewrite_ > kCopiesBeforeRewrite * tables_.paths.size() + kFewestPathsBeforeRewrite) {
    database.run("DELETE FROM batches WHERE mount = ? AND kind = ?", mount, kCounterBatch);
    paths_since_rewrite_ = 0;
    tables_.paths.take_dirty([](const Path&) {});
    tables_.paths.for_each(write);
  } else {
    tables_.paths.take_dirty(write);
  }
  save_batch(database, mount, kCounterBatch, batch.take());
}

void Saver::save(bool mount_ended) {
  const bool all = std::exchange(last_save_failed_, true);
  if (all || !catalogue_) {
    // Open the catalogue again after a failure. The user may have removed a damaged one, as the error message advises.
    mount_.number = 0;
    catalogue_.emplace(stage_, book_);
  }
  store::Database& database = catalogue_->database();

  store::Transaction transaction(database, store::Transaction::Kind::write);
  const int64_t mount = save_mount(database, mount_ended);
  save_rules(database, mount, all);
  signals_.save(database, mount, all);
  save_paths(database, mount, all);
  for (const std::string& batch : event_batches_) save_batch(database, mount, kEventBatch, batch);
  save_batch(database, mount, kEventBatch, events_.bytes());
  transaction.commit();

  mount_.number = mount;
  event_batches_.clear();
  events_.take();
  last_save_failed_ = false;
  if (has_many_mounts(*catalogue_)) {
    if (mount_ended) update_totals(*catalogue_);
    return;
  }
  if (unfolded_bytes_ == 0 || unfolded_bytes_ > kMostBytesToFold) return;
  fold(*catalogue_, mount);
  unfolded_bytes_ = 0;
}

}  // namespace stage::observe
