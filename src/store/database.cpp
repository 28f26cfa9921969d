#include "store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

namespace stage::store {
namespace {

constexpr int kPauseMicroseconds = 500;
constexpr int kMostPauses = 20'000;
// Every process that opens the database reads the whole write-ahead log, so we leave it short on closing. While the
// database is open it may grow longer, because each SQLite checkpoint costs two fsyncs.
constexpr int kLogPagesWhileOpen = 4096;
constexpr int kLogPagesWhenClosed = 256;

[[noreturn]] void fail(sqlite3* handle, int result, const char* path = nullptr) {
  if (path == nullptr) path = sqlite3_db_filename(handle, "main");
  const std::string reason = fmt::format("{}: {}", printable(path), printable(sqlite3_errmsg(handle)));
  // SQLite sets its errno only for these two results. After any other, it would report a stale one.
  const int cause = result == SQLITE_IOERR || result == SQLITE_CANTOPEN ? sqlite3_system_errno(handle) : 0;
  if (result == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT) {
    throw_system_error("write", path, ENOSPC);
  }
  if (result == SQLITE_BUSY) {
    throw Error("cannot use " + reason, "close the program that is writing to it, then try again", ExitCode::error,
                EBUSY);
  }
  // All statements are our own, so SQLITE_ERROR means that the tables are not the ones that we created.
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR) {
    throw Error("damage in " + reason,
                fmt::format("it holds only records of runs and accesses; the staged files are safe\n"
                            "start new records: rm {}*",
                            shell_quoted(path)),
                ExitCode::error, EBADMSG);
  }
  throw Error("cannot use " + reason, {}, ExitCode::error, EIO);
}

int wait_for_lock(void* /*unused*/, int pauses) {
  if (pauses >= kMostPauses) return 0;
  usleep(kPauseMicroseconds);
  return 1;
}

}  // namespace

void Statement::Finalize::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

void Statement::require(int result) const {
  if (result != SQLITE_OK) fail(sqlite3_db_handle(statement_.get()), result);
}

void Statement::reset() {
  sqlite3_reset(statement_.get());  // Its result could only repeat a failure that next() has thrown.
}

void Statement::bind(int position, int64_t value) {
  require(sqlite3_bind_int64(statement_.get(), position, value));
}

void Statement::bind(int position, std::string_view value) {
  const char* bytes = value.empty() ? "" : value.data();  // A null pointer would bind NULL.
  require(sqlite3_bind_text64(statement_.get(), position, bytes, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int position, Blob value) {
  const char* bytes = value.bytes.empty() ? "" : value.bytes.data();
  require(sqlite3_bind_blob64(statement_.get(), position, bytes, value.bytes.size(), SQLITE_TRANSIENT));
}

void Statement::bind(int position, std::nullopt_t /*null*/) {
  require(sqlite3_bind_null(statement_.get(), position));
}

bool Statement::next() {
  const int result = sqlite3_step(statement_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) require(result);
  return result == SQLITE_ROW;
}

int64_t Statement::number(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::optional<int64_t> Statement::number_or_null(int column) const {
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  return number(column);
}

std::string_view Statement::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {start, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

struct Database::Connection {
  // Moves the log into the main file, if it has at least `pages` pages and nobody is in the way. A failure leaves them
  // in the log, where they are just as valid.
  void checkpoint_past(int pages) {
    if (log_pages == 0 || log_pages < pages) return;
    if (sqlite3_exec(handle, "PRAGMA synchronous = NORMAL", nullptr, nullptr, nullptr) != SQLITE_OK) return;
    sqlite3_busy_handler(handle, nullptr, nullptr);
    // The passive checkpoint does the slow copying without blocking writers. The second then only truncates the log.
    for (const int mode : {SQLITE_CHECKPOINT_PASSIVE, SQLITE_CHECKPOINT_TRUNCATE}) {
      sqlite3_wal_checkpoint_v2(handle, "main", mode, nullptr, nullptr);
    }
    sqlite3_busy_handler(handle, wait_for_lock, nullptr);
    sqlite3_exec(handle, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
    log_pages = 0;
  }

  sqlite3* handle = nullptr;
  int log_pages = 0;  // as of this connection's last commit
};

void Database::Close::operator()(Connection* connection) const {
  const std::unique_ptr<Connection> owner(connection);
  connection->checkpoint_past(kLogPagesWhenClosed);
  sqlite3_close_v2(connection->handle);
}

Database::Database(const std::string& path) : connection_(new Connection) {
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  const int result = sqlite3_open_v2(path.c_str(), &connection_->handle, flags, nullptr);
  if (result != SQLITE_OK) fail(connection_->handle, result, path.c_str());
  sqlite3_busy_handler(connection_->handle, wait_for_lock, nullptr);
  sqlite3_db_config(connection_->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // Setting this hook also turns off SQLite's automatic checkpoints, which would not sync.
  const auto note_size = [](void* connection, sqlite3*, const char*, int pages) {
    static_cast<Connection*>(connection)->log_pages = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_->handle, note_size, connection_.get());
  execute("PRAGMA synchronous = OFF");
}

void Database::use_write_ahead_log() {
  // When two processes do this at once, SQLite fails one of them without calling the busy handler.
  for (int pauses = 0;; ++pauses) {
    const int result = sqlite3_exec(connection_->handle, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (result == SQLITE_OK) return;
    if (result != SQLITE_BUSY || wait_for_lock(nullptr, pauses) == 0) fail(connection_->handle, result);
  }
}

void Database::execute(const char* sql) {
  const int result = sqlite3_exec(connection_->handle, sql, nullptr, nullptr, nullptr);
  if (result != SQLITE_OK) fail(connection_->handle, result);
}

Statement Database::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  const int result =
      sqlite3_prepare_v2(connection_->handle, sql.data(), static_cast<int>(sql.size()), &statement, nullptr);
  if (result != SQLITE_OK) fail(connection_->handle, result);
  return Statement(statement);
}

int64_t Database::last_row() const {
  return sqlite3_last_insert_rowid(connection_->handle);
}

void Database::shrink() {
  connection_->checkpoint_past(1);
  sqlite3_exec(connection_->handle, "VACUUM", nullptr, nullptr, nullptr);
  connection_->checkpoint_past(1);
}

Transaction::Transaction(Database& database, Kind kind) : database_(database) {
  database_.execute(kind == Kind::write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  // ROLLBACK fails only if SQLite has already rolled back by itself.
  if (open_) sqlite3_exec(database_.connection_->handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() {
  database_.execute("COMMIT");
  open_ = false;
  database_.connection_->checkpoint_past(kLogPagesWhileOpen);
}

}  // namespace stage::store
