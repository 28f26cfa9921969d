#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// Wrappers that own SQLite's handles. A failure throws Error, whose cause is EBADMSG for damage, ENOSPC for a full
// disk, EBUSY for a lock that another process would not give up, and EIO otherwise.
namespace stage::store {

struct Blob {
  std::string_view bytes;
};

// A prepared statement. It must not outlive its Database.
class Statement {
 public:
  // Resets the statement and binds these values to its parameters. Strings are copied.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    [[maybe_unused]] int position = 0;
    (bind(++position, values), ...);
    return *this;
  }
  // Moves to the next row; false if there is none.
  bool next();
  // Stops reading rows. Until this is called or the last row is passed, the statement keeps a read transaction open.
  void reset();

  int64_t number(int column) const;
  std::optional<int64_t> number_or_null(int column) const;
  // The bytes are empty for NULL, and valid until the next row is read.
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  friend class Database;
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  explicit Statement(sqlite3_stmt* statement) : statement_(statement) {}

  void bind(int position, int64_t value);
  void bind(int position, std::string_view value);
  void bind(int position, Blob value);
  void bind(int position, std::nullopt_t);
  template <typename T>
  void bind(int position, const std::optional<T>& value) {
    value ? bind(position, *value) : bind(position, std::nullopt);
  }
  void require(int result) const;

  std::unique_ptr<sqlite3_stmt, Finalize> statement_;
};

// One connection, for one thread at a time. A commit does not wait for the disk, so a power cut may take the last few.
// The write-ahead log reaches the main file only between two fsyncs, which protects the rest; but a log that is started
// again over an old one does not have its header synced, so SQLite promises nothing for a cut just then.
class Database {
 public:
  // Creates the file if there is none. ":memory:" is a database without one.
  explicit Database(const std::string& path);

  void use_write_ahead_log();
  // Runs any number of statements, which take no parameters.
  void execute(const char* sql);
  Statement prepare(std::string_view sql);
  template <typename... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement = prepare(sql);
    statement.with(values...);
    return statement;
  }
  template <typename... Values>
  void run(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
  }
  int64_t last_row() const;
  // Gives back the space of deleted rows, unless the disk is too full for that or another process is in the way.
  void shrink();

 private:
  friend class Transaction;
  struct Connection;
  struct Close {
    void operator()(Connection* connection) const;
  };
  std::unique_ptr<Connection, Close> connection_;
};

// A transaction that is rolled back unless commit() is called.
class Transaction {
 public:
  // A read transaction sees one consistent snapshot, and blocks no writer.
  enum class Kind { read, write };

  Transaction(Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
  bool open_ = true;
};

}  // namespace stage::store
