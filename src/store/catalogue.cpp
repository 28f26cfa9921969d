#include "store/catalogue.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/presence.h"

namespace stage::store {
namespace {

constexpr int kFormat = 1;

// No foreign keys: a run may be saved before its server's thread has saved the mount.
constexpr const char* kSchema = R"sql(
CREATE TABLE mounts (mount INTEGER PRIMARY KEY, id TEXT NOT NULL, observe TEXT NOT NULL, started_ms INTEGER NOT NULL,
  ended_ms INTEGER, overflow_hits INTEGER NOT NULL, dropped_events INTEGER NOT NULL, policy INTEGER NOT NULL);
CREATE TABLE policies (policy INTEGER PRIMARY KEY, rules BLOB NOT NULL);
CREATE TABLE runs (id TEXT PRIMARY KEY, kind TEXT NOT NULL, mount_id TEXT NOT NULL, command TEXT NOT NULL,
  started_ms INTEGER NOT NULL, ended_ms INTEGER, state TEXT NOT NULL, exit_code INTEGER, mark INTEGER) WITHOUT ROWID;
CREATE TABLE bundles (run TEXT PRIMARY KEY, bundle TEXT NOT NULL);
CREATE TABLE ledger (entry INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, user TEXT NOT NULL, action TEXT NOT NULL,
  summary TEXT NOT NULL);
CREATE TABLE ledger_paths (entry INTEGER NOT NULL, path TEXT NOT NULL);
CREATE TABLE batches (batch INTEGER PRIMARY KEY, mount INTEGER NOT NULL, kind TEXT NOT NULL,
  data BLOB NOT NULL);
CREATE INDEX batches_of_mount ON batches (mount);
CREATE TABLE rule_counters (mount INTEGER, rule TEXT, succeeded INTEGER, failed INTEGER, denied INTEGER,
  effects INTEGER, uncertain_effects INTEGER, bytes_read INTEGER, bytes_written INTEGER,
  allowed INTEGER AS (succeeded + failed), hits INTEGER AS (allowed + denied), PRIMARY KEY (mount, rule)) WITHOUT ROWID;
CREATE TABLE paths (path_id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);
CREATE TABLE counter_rows (path_id INTEGER, op TEXT, mount INTEGER, succeeded INTEGER, failed INTEGER, denied INTEGER,
  effects INTEGER, uncertain_effects INTEGER, bytes_read INTEGER, bytes_written INTEGER, for_writing INTEGER,
  PRIMARY KEY (path_id, op, mount)) WITHOUT ROWID;
CREATE TABLE event_rows (event INTEGER PRIMARY KEY, mount INTEGER NOT NULL, time_ms INTEGER NOT NULL,
  path_id INTEGER NOT NULL, op TEXT NOT NULL, outcome TEXT NOT NULL, rule TEXT, first TEXT, pid INTEGER, program TEXT);
CREATE VIEW counters AS SELECT mount, path, op, succeeded + failed + denied AS hits, succeeded + failed AS allowed,
  denied, succeeded, failed, effects, uncertain_effects, bytes_read, bytes_written
  FROM paths JOIN counter_rows USING (path_id);
CREATE VIEW events AS SELECT event, mount, time_ms, path, op, outcome, rule, first, pid, program
  FROM event_rows JOIN paths USING (path_id);
)sql";

// These tables are created when they are first needed, because a catalogue of the first release lacks them.
constexpr const char* kLaterTables = R"sql(
CREATE TABLE IF NOT EXISTS change_lists (run TEXT PRIMARY KEY, list BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS hashes (version BLOB PRIMARY KEY, sha256 TEXT NOT NULL) WITHOUT ROWID;
)sql";

constexpr const char* kRemoveLeftovers = R"sql(
DELETE FROM bundles WHERE run NOT IN (SELECT id FROM runs);
DELETE FROM batches WHERE mount NOT IN (SELECT mount FROM mounts);
DELETE FROM rule_counters WHERE mount NOT IN (SELECT mount FROM mounts);
DELETE FROM counter_rows WHERE mount NOT IN (SELECT mount FROM mounts);
DELETE FROM event_rows WHERE mount NOT IN (SELECT mount FROM mounts);
DELETE FROM paths WHERE path_id NOT IN (SELECT path_id FROM counter_rows UNION ALL SELECT path_id FROM event_rows);
DELETE FROM policies WHERE policy NOT IN (SELECT policy FROM mounts);
DROP TRIGGER IF EXISTS note_folding;
DROP TABLE IF EXISTS folded_mounts;
DROP TABLE IF EXISTS totals;
)sql";

int64_t format_of(Database& database, const Stage& stage) {
  Statement version = database.query("PRAGMA user_version");
  version.next();
  if (version.number(0) <= kFormat) return version.number(0);
  throw Error(fmt::format("the catalogue of stage '{}' has format version {}, and this release reads up to {}; it was "
                          "left untouched",
                          stage.name(), version.number(0), kFormat),
              "use the newer release of stage that wrote it", ExitCode::error, ENOTSUP);
}

std::string user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  if (getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found) == 0 && found != nullptr) {
    return entry.pw_name;
  }
  return std::to_string(getuid());
}

}  // namespace

std::string new_run_id() {
  return fmt::format("run-{:08x}", random64() & 0xffffffff);
}

std::string_view file_of(Book book) {
  return book == Book::workspace ? "catalogue.db" : book == Book::home ? "home.db" : "own.db";
}

Catalogue::Catalogue(const Stage& stage, Book book)
    : stage_(stage), database_(stage.exists() ? stage.file(file_of(book)) : ":memory:") {
  if (format_of(database_, stage) == kFormat) return;
  database_.use_write_ahead_log();
  Transaction creation(database_, Transaction::Kind::write);
  if (format_of(database_, stage) == kFormat) return;
  database_.execute(kSchema);
  database_.execute(fmt::format("PRAGMA user_version = {}", kFormat).c_str());
  creation.commit();
}

std::vector<Mount> Catalogue::mounts() {
  std::vector<Mount> mounts;
  Statement row = database_.query(
      "SELECT mount, id, observe, rules, started_ms, ended_ms, overflow_hits, dropped_events "
      "FROM mounts JOIN policies USING (policy) ORDER BY mount");
  while (row.next()) {
    Mount mount{row.number(0), row.text(1), row.text(2), row.text(3), row.number(4), row.number_or_null(5)};
    mount.state = mount.ended_ms                    ? Mount::State::ended
                  : is_mount_live(stage_, mount.id) ? Mount::State::live
                                                    : Mount::State::abrupt;
    mount.overflow_hits = row.number(6);
    mount.dropped_events = row.number(7);
    mounts.push_back(std::move(mount));
  }
  return mounts;
}

std::vector<Policy> Catalogue::policies(const std::string& mount_id) {
  std::vector<Policy> policies;
  Statement row = database_.query(
      "SELECT rules, last FROM (SELECT policy, min(mount) AS first, max(mount) AS last FROM mounts "
      "WHERE ?1 IN ('', id) GROUP BY policy) JOIN policies USING (policy) ORDER BY first",
      mount_id);
  while (row.next()) policies.push_back({row.text(0), row.number(1)});
  return policies;
}

std::vector<Run> Catalogue::runs() {
  std::vector<Run> runs;
  StringMap<int> runs_on_mount;
  Statement row = database_.query(
      "SELECT id, kind, mount_id, command, started_ms, ended_ms, state, exit_code, mark FROM runs ORDER BY started_ms");
  while (row.next()) {
    Run run{row.text(0),   row.text(1),           row.text(2), row.text(3),
            row.number(4), row.number_or_null(5), row.text(6), row.number_or_null(7)};
    run.mark = row.number_or_null(8);
    if (run.state == "running" && !is_mount_live(stage_, run.mount_id)) run.state = "abrupt";
    if (!run.mount_id.empty()) ++runs_on_mount[run.mount_id];
    runs.push_back(std::move(run));
  }
  for (Run& run : runs) run.overlapping = runs_on_mount[run.mount_id] > 1;
  return runs;
}

std::optional<int64_t> Catalogue::time_of_last_action() {
  Statement row = database_.query("SELECT time_ms FROM ledger ORDER BY rowid DESC LIMIT 1");
  return row.next() ? row.number_or_null(0) : std::nullopt;
}

void Catalogue::save_run(const Run& run) {
  database_.run("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", run.id, run.kind, run.mount_id, run.command,
                run.started_ms, run.ended_ms, run.state, run.exit_code, run.mark);
}

Run Catalogue::find_run(std::string_view id) {
  const std::vector<Run> all = runs();
  if (id == "last" && !all.empty()) return all.back();
  const auto found = std::find_if(all.begin(), all.end(), [&](const Run& run) { return run.id == id; });
  if (found != all.end()) return *found;
  if (all.empty()) throw Error(fmt::format("stage '{}' has had no run", stage_.name()), "start one: stage run");
  throw Error(fmt::format("stage '{}' has no run '{}'", stage_.name(), printable(id)),
              Remedy::command("see those it has: ", "log"));
}

void Catalogue::save_bundle(const std::string& run_id, std::string_view text, std::string_view change_list) {
  Transaction transaction(database_, Transaction::Kind::write);
  database_.run("REPLACE INTO bundles VALUES (?, ?)", run_id, text);
  if (!change_list.empty()) {
    database_.execute(kLaterTables);
    database_.run("REPLACE INTO change_lists VALUES (?, ?)", run_id, Blob{change_list});
  }
  transaction.commit();
}

bool Catalogue::has_later_tables() {
  return database_.query("SELECT 1 FROM sqlite_master WHERE name = 'hashes'").next();
}

std::optional<std::string> Catalogue::change_list(const std::string& run_id) {
  if (!has_later_tables()) return std::nullopt;
  Statement row = database_.query("SELECT list FROM change_lists WHERE run = ?", run_id);
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

std::optional<std::string> Catalogue::known_hash(std::string_view version) {
  if (!has_later_tables()) return std::nullopt;
  Statement row = database_.query("SELECT sha256 FROM hashes WHERE version = ?", Blob{version});
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void Catalogue::remember_hash(std::string_view version, std::string_view hash) {
  database_.execute(kLaterTables);
  database_.run("REPLACE INTO hashes VALUES (?, ?)", Blob{version}, hash);
}

size_t Catalogue::remove_runs_until(int64_t time_ms) {
  Transaction transaction(database_, Transaction::Kind::write);
  size_t removed = 0;
  for (const Run& run : runs()) {
    if (run.state == "running" || run.ended_ms.value_or(run.started_ms) > time_ms) continue;
    database_.run("DELETE FROM runs WHERE id = ?", run.id);
    ++removed;
  }
  for (const Mount& mount : mounts()) {
    if (mount.state == Mount::State::live || mount.ended_ms.value_or(mount.started_ms) > time_ms) continue;
    database_.run("DELETE FROM mounts WHERE mount = ? AND id NOT IN (SELECT mount_id FROM runs)", mount.number);
  }
  if (removed == 0) return 0;
  database_.execute(kRemoveLeftovers);
  if (database_.query("SELECT 1 FROM sqlite_master WHERE name = 'signals'").next())
    database_.execute("DELETE FROM signals WHERE mount NOT IN (SELECT mount FROM mounts)");
  if (has_later_tables())
    database_.execute("DELETE FROM change_lists WHERE run NOT IN (SELECT id FROM runs); DELETE FROM hashes");
  transaction.commit();
  database_.shrink();
  return removed;
}

std::optional<std::string> Catalogue::bundle(const std::string& run_id) {
  Statement row = database_.query("SELECT bundle FROM bundles WHERE run = ?", run_id);
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void Catalogue::add_to_ledger(const LedgerEntry& entry) {
  Transaction transaction(database_, Transaction::Kind::write);
  database_.run("INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?)", Time::now().unix_ms(), user_name(), entry.action,
                entry.summary);
  const int64_t number = database_.last_row();
  Statement add_path = database_.prepare("INSERT INTO ledger_paths VALUES (?, ?)");
  for (const std::string& path : entry.paths) add_path.with(number, path).next();
  transaction.commit();
}

std::vector<LedgerEntry> Catalogue::ledger() {
  std::vector<LedgerEntry> entries;
  Statement row = database_.query("SELECT entry, action, summary, user, time_ms FROM ledger ORDER BY entry");
  Statement path = database_.query("SELECT entry, path FROM ledger_paths ORDER BY rowid");
  for (bool has_entry = row.next(), has_path = path.next(); has_entry; has_entry = row.next()) {
    entries.push_back({row.text(1), row.text(2), {}, row.text(3), row.number(4)});
    for (; has_path && path.number(0) <= row.number(0); has_path = path.next()) {
      entries.back().paths.push_back(path.text(1));
    }
  }
  return entries;
}

std::optional<Error> try_catalogue(const Stage& stage, const std::function<void(Catalogue&)>& use, Book book) {
  try {
    Catalogue catalogue(stage, book);
    use(catalogue);
    return std::nullopt;
  } catch (const Error& error) {
    if (error.cause() == ENOTSUP) throw;
    return error;
  }
}

}  // namespace stage::store
