#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/content.h"
#include "data/workspace.h"
#include "layer/snapshot.h"

// The files of a SQLite database: the database itself, and its *sidecars* NAME-wal, NAME-journal and NAME-shm. They
// must stay together, since a database beside the log or journal of another version loses rows or is corrupt.
namespace stage::layer {

// This sidecar holds no data of its own: SQLite rebuilds it from the log.
constexpr std::string_view kSharedMemorySuffix = "-shm";

// Returns "a.db" for "a.db-wal". This goes by the name alone; is_database() tells whether "a.db" really is a database.
std::optional<std::string_view> database_of(std::string_view sidecar);
std::vector<std::string> sidecars_of(const std::string& database);

// False for a size that no database has.
bool has_size_of_database(const Attributes& attributes);
bool is_database(const Content& content);
bool is_database(const Workspace& workspace, std::string_view path);
// True if either the stage or the workspace has a database at this path.
bool has_database(const Snapshot& snapshot, std::string_view path);
// True if a program holds one of SQLite's locks on it, as each does that has it open in WAL mode.
bool is_database_in_use(const Workspace& workspace, std::string_view path);

// Holds SQLite's reader locks on a database in the workspace, so that its files can be copied in a consistent state. It
// waits up to two seconds for each lock that a writer holds, and then goes on without it.
class DatabaseReadLock {
 public:
  DatabaseReadLock(const Workspace& workspace, const std::string& path);

 private:
  Fd database_, shared_memory_;
};

}  // namespace stage::layer
