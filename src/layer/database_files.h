#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/content.h"
#include "data/workspace.h"
#include "layer/snapshot.h"

// The files of a SQLite database: the database itself, and the sidecars that are named after it. A database beside
// another's log or journal loses rows, or is corrupt.
namespace stage::layer {

// The one sidecar that holds nothing: SQLite makes it anew from the log.
constexpr std::string_view kSharedMemorySuffix = "-shm";

// "a.db" for "a.db-wal". Only the contents of "a.db" can tell whether that is more than a likeness of names.
std::optional<std::string_view> database_of(std::string_view sidecar);
std::vector<std::string> sidecars_of(const std::string& database);

// False for a size that no database has.
bool has_size_of_database(const Attributes& attributes);
bool is_database(const Content& content);
bool is_database(const Workspace& workspace, std::string_view path);
// In the stage or in the workspace.
bool has_database(const Snapshot& snapshot, std::string_view path);
// True if a program holds one of SQLite's locks on it, as each does that has it open in WAL mode.
bool is_database_in_use(const Workspace& workspace, std::string_view path);

// Holds the locks of a reader on a database in the workspace, so that its files can be copied as of one moment. It
// waits a little for a writer, and then goes without.
class DatabaseReadLock {
 public:
  DatabaseReadLock(const Workspace& workspace, const std::string& path);

 private:
  Fd database_, shared_memory_;
};

}  // namespace stage::layer
