#include "telemetry/event_tail.h"

#include <utility>

#include "observe/batch.h"
#include "observe/rows.h"

namespace stage::telemetry {
namespace {

constexpr int64_t kRowsAtOnce = 4096;

}  // namespace

EventTail::EventTail(store::Catalogue catalogue, std::string mount_id)
    : catalogue_(std::move(catalogue)), mount_id_(std::move(mount_id)) {}

std::vector<observe::Event> EventTail::next() {
  std::vector<observe::Event> events;
  if (!mount_ && !find_mount()) return events;
  for (bool more = true; more && events.empty();) {
    const store::Transaction moment(catalogue_.database(), store::Transaction::Kind::read);
    more = read_rows(events) || read_batch(events);
  }
  return events;
}

uint64_t EventTail::unrecorded() {
  store::Statement row = catalogue_.database().query("SELECT dropped_events FROM mounts WHERE id = ?", mount_id_);
  return row.next() ? row.number(0) : 0;
}

bool EventTail::find_mount() {
  store::Statement row = catalogue_.database().query(
      "SELECT mount, rules FROM mounts JOIN policies USING (policy) WHERE id = ?", mount_id_);
  if (row.next()) mount_ = store::Mount{.number = row.number(0), .id = mount_id_, .encoded_rules = row.text(1)};
  return mount_.has_value();
}

// Returns the row after which to look for this mount's events, so that the rows of earlier mounts are searched only
// once. If `gc` has removed the last of those, its number may have been reused, and the search starts over.
int64_t EventTail::start_of_search() {
  if (rows_read_ > 0) return last_row_;
  store::Database& database = catalogue_.database();
  const auto [row, mount] = searched_;
  const bool is_valid = database.query("SELECT 1 FROM event_rows WHERE event = ? AND mount = ?", row, mount).next();
  store::Statement last = database.query("SELECT event, mount FROM event_rows ORDER BY event DESC LIMIT 1");
  if (last.next()) searched_ = {last.number(0), last.number(1)};
  return is_valid ? row : 0;
}

bool EventTail::read_rows(std::vector<observe::Event>& events) {
  store::Statement row = catalogue_.database().query(
      "SELECT time_ms, path, op, outcome, first, rule, pid, program, event FROM event_rows CROSS JOIN paths "
      "USING (path_id) WHERE event > ? AND +mount = ? ORDER BY event LIMIT ?",
      start_of_search(), mount_->number, kRowsAtOnce);
  const uint64_t before = rows_read_;
  while (row.next()) {
    last_row_ = row.number(8);
    last_batch_ = 0;
    events_read_ = rows_read_++;
    offer(observe::event_from(row), events);
  }
  return rows_read_ > before;
}

bool EventTail::read_batch(std::vector<observe::Event>& events) {
  store::Statement batch = catalogue_.database().query(
      "SELECT batch, data FROM batches WHERE mount = ? AND kind = ? AND batch > ? ORDER BY batch LIMIT 1",
      mount_->number, observe::kEventBatch, last_batch_);
  if (!batch.next()) return false;
  last_batch_ = batch.number(0);
  for (observe::BatchReader reader(batch.bytes(1)); !reader.at_end();) offer(reader.read_event(), events);
  return true;
}

void EventTail::offer(const observe::Event& event, std::vector<observe::Event>& events) {
  if (events_read_++ < position_) return;
  events.push_back(event);
  ++position_;
}

}  // namespace stage::telemetry
