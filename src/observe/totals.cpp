#include "observe/totals.h"

#include <algorithm>

#include "base/fields.h"
#include "observe/batch.h"
#include "observe/rows.h"

namespace stage::observe {
namespace {

constexpr int64_t kManyMounts = 20;
// Update the totals once this many newer mounts have been folded into rows, since reading one mount's rows scans them
// all.
constexpr int64_t kMostMountsInRows = 4;

constexpr const char* kTables = R"sql(
CREATE TABLE IF NOT EXISTS totals (last_mount INTEGER NOT NULL, alerts BLOB NOT NULL, paths BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS folded_mounts (mount INTEGER PRIMARY KEY);
CREATE TRIGGER IF NOT EXISTS note_folding AFTER DELETE ON batches
  BEGIN INSERT OR IGNORE INTO folded_mounts VALUES (OLD.mount); END;
)sql";

template <typename... Values>
int64_t number_from(store::Database& database, std::string_view sql, const Values&... values) {
  store::Statement row = database.query(sql, values...);
  return row.next() ? row.number(0) : 0;
}

// Returns 0 if no totals have been saved.
int64_t last_mount_in_totals(store::Database& database) {
  if (number_from(database, "SELECT count(*) FROM sqlite_master WHERE name = 'totals'") == 0) return 0;
  return number_from(database, "SELECT last_mount FROM totals");
}

int64_t count_mounts_in_rows(store::Database& database, int64_t after) {
  return number_from(database, "SELECT count(*) FROM folded_mounts WHERE mount > ?", after);
}

// True if the totals should be updated. An update rewrites everything, so it waits until the smaller parts together are
// half as large as the largest, be that the saved totals or one mount. Each mount then costs a few times its own size,
// and a report reads at most 1.5 times the largest part.
bool is_due(store::Database& database, int64_t last_mount) {
  const int64_t saved = last_mount_in_totals(database);
  if (saved >= last_mount) return false;
  if (saved > 0 && count_mounts_in_rows(database, saved) >= kMostMountsInRows) return true;
  int64_t sum = saved > 0 ? number_from(database, "SELECT length(paths) + length(alerts) FROM totals") : 0;
  int64_t largest = sum;
  store::Statement mount = database.query(
      "SELECT sum(length(data)) FROM batches WHERE mount > ? AND mount <= ? GROUP BY mount", saved, last_mount);
  while (mount.next()) {
    sum += mount.number(0);
    largest = std::max(largest, mount.number(0));
  }
  return 2 * (sum - largest) >= largest;
}

// Adds one operation's counters to `sum`, which is sorted by operation.
void add_to(std::vector<OpCounters>& sum, const OpCounters& more) {
  auto place = std::ranges::lower_bound(sum, more.op, {}, &OpCounters::op);
  if (place == sum.end() || place->op != more.op) place = sum.insert(place, {more.op});
  place->counters += more.counters;
}

// What the events of one alert have in common: everything but the time and the process id.
void alert_key_fields(auto& io, Is<Event> auto& v) {
  io(v.path, v.rule, v.program, up_to(v.op, kLastOp), up_to(v.outcome, Outcome::denied));
}

void alert_fields(auto& io, Is<Event> auto& first, Is<uint64_t> auto& count) {
  alert_key_fields(io, first);
  io(first.time_ms, first.pid, count);
}

}  // namespace

void fields(auto& io, Is<OpCounters> auto& v) {
  auto& sum = v.counters;
  io(up_to(v.op, kLastOp), sum.succeeded, sum.failed, sum.denied, sum.effects, sum.uncertain_effects, sum.bytes_read,
     sum.bytes_written, sum.for_writing);
}

bool is_alert(const Event& event) {
  return event.verdict() != "allowed" || event.rule.starts_with("fs.ask.");
}

bool has_many_mounts(store::Catalogue& catalogue) {
  return number_from(catalogue.database(), "SELECT count(*) FROM mounts") > kManyMounts;
}

void update_totals(store::Catalogue& catalogue) {
  store::Database& database = catalogue.database();
  // Leave out a mount that is still running. Only the last one can be.
  const int64_t last_mount =
      number_from(database, "SELECT iif(ended_ms IS NULL, mount - 1, mount) FROM mounts ORDER BY mount DESC LIMIT 1");
  if (!is_due(database, last_mount)) return;
  store::Transaction transaction(database, store::Transaction::Kind::write);
  if (!is_due(database, last_mount)) return;
  Totals(database, last_mount).save();
  transaction.commit();
}

Totals::Totals(store::Database& database, int64_t last_mount) : database_(database), last_mount_(last_mount) {
  const int64_t saved = last_mount_in_totals(database);
  if (saved > 0) {
    store::Statement row = database.query("SELECT alerts, paths FROM totals");
    row.next();
    for (FieldReader read(row.bytes(0)); !read.at_end();) {
      Event first;
      uint64_t count = 0;
      alert_fields(read, first, count);
      add_alert(first, count);
    }
    saved_paths_ = row.bytes(1);
  }
  const bool has_rows = saved == 0 || count_mounts_in_rows(database, saved) > 0;
  if (has_rows) {
    store::Statement row =
        database.query(std::string(kSelectEvents) +
                           "(rule IS NOT NULL OR outcome = 'denied') AND mount > ? AND mount <= ? ORDER BY event",
                       saved, last_mount);
    while (row.next()) add_alert(event_from(row), 1);
  }
  store::Statement mount =
      database.query("SELECT DISTINCT mount FROM batches WHERE mount > ? AND mount <= ?", saved, last_mount);
  while (mount.next()) add_batches(mount.number(0), has_rows);
  if (has_rows) add_counter_rows(saved);
}

void Totals::add_batches(int64_t mount, bool has_rows) {
  StringMap<std::vector<Cell>> latest;
  std::vector<Cell> cells;
  store::Statement batch = database_.query("SELECT kind, data FROM batches WHERE mount = ? ORDER BY batch", mount);
  while (batch.next()) {
    const bool has_events = batch.bytes(0) == kEventBatch;
    for (BatchReader reader(batch.bytes(1)); !reader.at_end();) {
      if (has_events) {
        add_alert(reader.read_event(), 1);
      } else {
        std::string path = reader.read_counters(cells);
        latest.insert_or_assign(std::move(path), cells);
      }
    }
  }
  for (const auto& [path, last_cells] : latest) {
    if (has_rows) outdated_rows_.emplace_back(mount, hash64(path));
    Ops& sum = later_paths_[path];
    for (const Cell cell : last_cells) {
      OpCounters one{cell.op()};
      one.counters.add(cell.tally(), cell.amount());
      add_to(sum, one);
    }
  }
}

void Totals::add_counter_rows(int64_t after) {
  std::ranges::sort(outdated_rows_);
  store::Statement row = database_.query(
      std::string(kSelectCounters) + "counter_rows CROSS JOIN paths USING (path_id) WHERE mount > ? AND mount <= ?",
      after, last_mount_);
  while (row.next()) {
    if (std::ranges::binary_search(outdated_rows_, std::pair(row.number(2), hash64(row.bytes(0))))) continue;
    add_to(later_paths_[row.text(0)], {op_from(row, 1), counters_from(row, 4)});
  }
}

void Totals::add_alert(const Event& event, uint64_t count) {
  if (!is_alert(event)) return;
  std::string key;
  FieldWriter write(key);
  alert_key_fields(write, event);
  const auto [place, is_new] = places_of_alerts_.try_emplace(std::move(key), alerts_.size());
  if (is_new) alerts_.emplace_back(event, 0);
  auto& [first, sum] = alerts_[place->second];
  if (event.time_ms < first.time_ms) first = event;
  sum += count;
}

void Totals::for_each_path(const PathVisitor& visit) const {
  std::vector<const StringMap<Ops>::value_type*> later;
  later.reserve(later_paths_.size());
  for (const auto& entry : later_paths_) later.push_back(&entry);
  std::ranges::sort(later, [](const auto* one, const auto* other) { return one->first < other->first; });
  auto next = later.begin();
  std::string path;
  Ops ops;
  for (FieldReader read(saved_paths_); !read.at_end();) {
    size_t shared = 0;
    std::string_view rest;
    ops.clear();
    read(shared, rest, ops);
    path.resize(std::min(path.size(), shared));
    path += rest;
    for (; next != later.end() && (*next)->first < path; ++next) visit((*next)->first, (*next)->second);
    if (next != later.end() && (*next)->first == path) {
      for (const OpCounters& more : (*next++)->second) add_to(ops, more);
    }
    visit(path, ops);
  }
  for (; next != later.end(); ++next) visit((*next)->first, (*next)->second);
}

void Totals::for_each_alert(const AlertVisitor& visit) const {
  auto sorted = alerts_;
  std::ranges::stable_sort(sorted, {}, [](const auto& alert) { return alert.first.time_ms; });
  for (const auto& [first, count] : sorted) visit(first, count);
}

void Totals::save() const {
  std::string alerts;
  FieldWriter write_alerts(alerts);
  for (const auto& [first, count] : alerts_) alert_fields(write_alerts, first, count);
  // Each path is stored as the length of the prefix that it shares with the one before, and the rest.
  std::string paths;
  FieldWriter write(paths);
  std::string previous;
  for_each_path([&](const std::string& path, std::span<const OpCounters> ops) {
    const size_t shared =
        std::mismatch(path.begin(), path.end(), previous.begin(), previous.end()).first - path.begin();
    write(shared, std::string_view(path).substr(shared), ops.size());
    for (const OpCounters& op : ops) write(op);
    previous = path;
  });
  database_.execute(kTables);
  // The trigger has only just been made, and a running mount may have been folded before. So assume that it was.
  if (last_mount_in_totals(database_) == 0)
    database_.run("INSERT OR IGNORE INTO folded_mounts SELECT mount FROM mounts WHERE mount > ?", last_mount_);
  database_.execute("DELETE FROM totals");
  database_.run("INSERT INTO totals VALUES (?, ?, ?)", last_mount_, store::Blob{alerts}, store::Blob{paths});
}

}  // namespace stage::observe
