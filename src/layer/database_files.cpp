#include "layer/database_files.h"

#include <array>
#include <chrono>
#include <climits>
#include <thread>

#include "base/error.h"
#include "layer/compare.h"

namespace stage::layer {
namespace {

constexpr std::array<std::string_view, 3> kSuffixes{"-wal", "-journal", kSharedMemorySuffix};
constexpr std::string_view kDatabaseHeader{"SQLite format 3\0", 16};
constexpr uint64_t kSmallestPage = 512;

// SQLite locks these bytes of a database: first "pending" and "reserved", then a range for the readers.
constexpr off_t kPendingByte = 1 << 30;
constexpr off_t kFirstReaderByte = kPendingByte + 2;
constexpr off_t kReaderBytes = 510;
// It also locks two bytes of the -shm file. A read lock on the first keeps a checkpoint from writing to the database,
// and one on the second keeps the log from starting over.
constexpr off_t kFirstReadMark = 123;
constexpr off_t kReadMarks = 2;

constexpr int kPatienceMs = 2000;

Fd open_if_readable(const Workspace& workspace, std::string_view path) {
  const SharedFd directory = workspace.directory(parent_of(path));
  return directory ? try_open_at(directory->get(), std::string(name_of(path)), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
                   : Fd();
}

Fd lock_for_reading(const Workspace& workspace, const std::string& path, off_t start, off_t length) {
  Fd file = open_if_readable(workspace, path);
  struct flock range {
    .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  for (int waited = 0; file && waited < kPatienceMs; ++waited) {
    if (fcntl(file.get(), F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES)) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return file;
}

}  // namespace

std::optional<std::string_view> database_of(std::string_view sidecar) {
  for (const std::string_view suffix : kSuffixes) {
    if (!sidecar.ends_with(suffix)) continue;
    const std::string_view database = sidecar.substr(0, sidecar.size() - suffix.size());
    if (is_valid_name(database.substr(database.rfind('/') + 1))) return database;
  }
  return std::nullopt;
}

std::vector<std::string> sidecars_of(const std::string& database) {
  std::vector<std::string> names;
  for (const std::string_view suffix : kSuffixes) {
    if (name_of(database).size() + suffix.size() <= NAME_MAX) names.push_back(database + std::string(suffix));
  }
  return names;
}

bool has_size_of_database(const Attributes& attributes) {
  return S_ISREG(attributes.mode) && attributes.size > 0 && attributes.size % kSmallestPage == 0;
}

bool is_database(const Content& content) {
  std::array<char, kDatabaseHeader.size()> start{};
  return std::string_view(start.data(), content.read(start, 0)) == kDatabaseHeader;
}

bool is_database(const Workspace& workspace, std::string_view path) {
  const auto content = workspace_content(workspace, path);
  return content && is_database(*content);
}

bool has_database(const Snapshot& snapshot, std::string_view path) {
  const Record* record = snapshot.state().find(path);
  const auto staged = record != nullptr && record->is_file() ? staged_content(snapshot, *record) : std::nullopt;
  try {
    if (staged && is_database(*staged)) return true;
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
  }
  return is_database(snapshot.workspace(), path);
}

bool is_database_in_use(const Workspace& workspace, std::string_view path) {
  const Fd file = open_if_readable(workspace, path);
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kPendingByte, .l_len = kReaderBytes + 2
  };
  return file && fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

DatabaseReadLock::DatabaseReadLock(const Workspace& workspace, const std::string& path)
    : database_(lock_for_reading(workspace, path, kFirstReaderByte, kReaderBytes)),
      shared_memory_(lock_for_reading(workspace, path + std::string(kSharedMemorySuffix), kFirstReadMark, kReadMarks)) {
}

}  // namespace stage::layer
