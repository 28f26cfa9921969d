#include "observe/signals.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/codec.h"
#include "base/text.h"
#include "observe/path_table.h"

namespace stage::observe {
namespace {

// The limit for each mount. Later events are still in the report.
constexpr size_t kMostSignals = 500;

// The key's columns come first. Otherwise the integrity check of SQLite 3.40 takes a sound row for one with a NULL.
constexpr const char* kSignalsTable = R"sql(
CREATE TABLE IF NOT EXISTS signals (mount INTEGER NOT NULL, path TEXT NOT NULL, op INTEGER NOT NULL,
  outcome INTEGER NOT NULL, first INTEGER NOT NULL, rule TEXT NOT NULL, program TEXT NOT NULL, time_ms INTEGER NOT NULL,
  PRIMARY KEY (mount, path, op, outcome, first, rule, program)) WITHOUT ROWID
)sql";

template <typename Enum>
Enum choice_in(const store::Statement& row, int column, Enum last) {
  if (static_cast<uint64_t>(row.number(column)) > static_cast<uint64_t>(last)) Decoder::malformed();
  return static_cast<Enum>(row.number(column));
}

void visit_signals(store::Catalogue& catalogue, const std::string& mount_id, const AlertVisitor& visit) {
  store::Database& database = catalogue.database();
  const bool has_table = database.query("SELECT 1 FROM sqlite_master WHERE name = 'signals'").next();
  if (has_table) {
    store::Statement row = database.query(
        "SELECT time_ms, path, op, outcome, first, rule, program FROM signals JOIN mounts USING (mount) "
        "WHERE ?1 IN ('', id) ORDER BY time_ms",
        mount_id);
    while (row.next()) {
      visit({row.number(0), row.text(1), choice_in(row, 2, kLastOp), choice_in(row, 3, Outcome::denied),
             choice_in(row, 4, First::change), row.text(5), 0, row.text(6)},
            1);
    }
  }
  // A server of the first release saved no signals, so go through the events of its mounts.
  std::vector<std::string> earlier;
  store::Statement row = database.query(
      fmt::format("SELECT DISTINCT id FROM rule_counters JOIN mounts USING (mount) WHERE ?1 IN ('', id) AND rule != ?2 "
                  "AND rule NOT LIKE 'fs.allow.%' {}",
                  has_table ? "AND mount < (SELECT coalesce(min(mount), 1 << 62) FROM signals)" : ""),
      mount_id, kStageRule);
  while (row.next()) earlier.push_back(row.text(0));
  for (const std::string& id : earlier) Observations(catalogue, {.mount_id = id}).for_each_alert(visit);
}

}  // namespace

void SignalWriter::add(const QueuedEvent& event, std::string_view rule) {
  if (rule.empty() || rule.starts_with("fs.allow.") || events_.size() == kMostSignals) return;
  // Skip mere lookups, except the first: its row shows a reader that this mount has saved its signals.
  const bool is_telling =
      event.outcome == Outcome::denied || (event.outcome == Outcome::succeeded && !only_looks(event.op));
  if (!is_telling && !events_.empty()) return;
  const std::string program(event.caller.program());
  const auto [entry, is_new] =
      events_.try_emplace({event.path, event.rule, event.op, event.outcome, event.first, program});
  if (!is_new) return;
  entry->second = {event.time_ms, event.path->text(), event.op, event.outcome,
                   event.first,   std::string(rule),  0,        program};
  unsaved_.push_back(&entry->second);
}

void SignalWriter::save(store::Database& database, int64_t mount, bool all) {
  if (all) {
    unsaved_.clear();
    for (const auto& [key, event] : events_) unsaved_.push_back(&event);
  }
  if (unsaved_.empty()) return;
  database.execute(kSignalsTable);
  for (const Event* event : std::exchange(unsaved_, {})) {
    database.run(
        "REPLACE INTO signals (mount, time_ms, path, op, outcome, first, rule, program) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        mount, event->time_ms, event->path, static_cast<int>(event->op), static_cast<int>(event->outcome),
        static_cast<int>(event->first), event->rule, event->program);
  }
}

std::vector<Alert> signals_of(store::Catalogue& catalogue, const std::string& mount_id) {
  std::vector<Alert> alerts =
      alerts_among([&](const AlertVisitor& visit) { visit_signals(catalogue, mount_id, visit); });
  std::erase_if(alerts, [](const Alert& alert) { return !alert.is_notable(); });
  // With `--observe light` reads are not seen, so report each lookup that found the file.
  std::vector<std::string> light;
  store::Statement row = catalogue.database().query(
      "SELECT DISTINCT id FROM rule_counters JOIN mounts USING (mount) WHERE ?1 IN ('', id) AND observe = 'light' "
      "AND rule LIKE 'fs.warn.%' AND succeeded > 0",
      mount_id);
  while (row.next()) light.push_back(row.text(0));
  for (const std::string& id : light) {
    Observations observations(catalogue, {.mount_id = id});
    for (Alert& alert : alerts_of(observations)) {
      if (!alert.is_notable() && !alert.all_failed) alerts.push_back(std::move(alert));
    }
  }
  return alerts;
}

std::vector<std::string> texts_of(const std::vector<Alert>& signals, std::string_view path_lead) {
  std::vector<std::string> texts;
  std::set<std::string> seen;
  for (const Alert& signal : signals) {
    const std::string program = signal.program.empty() ? "" : fmt::format(" ({})", printable(signal.program));
    std::string text = fmt::format("{} {}{}{}", signal.verdict == "denied" ? "refused" : signal.action(), path_lead,
                                   signal.path.empty() ? "." : printable(signal.path), program);
    if (seen.insert(text).second) texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace stage::observe
