#include "store/presence.h"

#include "base/error.h"
#include "base/hash.h"

namespace stage::store {
namespace {

struct flock range_of(std::string_view name, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(hash64(name) >> 2), .l_len = 1};
}

// Locks the byte of the directory that stands for `name`. On failure it returns an empty Fd, with the reason in errno.
Fd announce(const std::string& path, std::string_view name) {
  struct flock range = range_of(name, F_RDLCK);
  Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
  if (directory && fcntl(directory.get(), F_OFD_SETLK, &range) != 0) directory.reset();
  return directory;
}

// Any failure counts as "no": where the lock cannot be tested, nobody could have taken it either.
bool is_announced(const std::string& path, std::string_view name) {
  struct flock range = range_of(name, F_WRLCK);
  const Fd directory = try_open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
  return directory && fcntl(directory.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace

Fd announce_mount(const Stage& stage, const std::string& mount_id) {
  const std::string directory = stage.directory();
  Fd presence = announce(directory, mount_id);
  if (!presence) throw_system_error("lock", directory);
  return presence;
}

bool is_mount_live(const Stage& stage, const std::string& mount_id) {
  return is_announced(stage.directory(), mount_id);
}

Fd announce_waiting_watcher(const Stage& stage) {
  return announce(stage.workspace(), stage.directory());
}

Fd announce_watcher_of_all(const Stage& any) {
  return announce(any.workspace(), any.shared_directory());
}

bool is_watcher_waiting(const Stage& stage) {
  return is_announced(stage.workspace(), stage.directory()) ||
         is_announced(stage.workspace(), stage.shared_directory());
}

Fd announce_question(const Stage& stage) {
  return announce(stage.directory(), "question");
}

bool is_question_open(const Stage& stage) {
  return is_announced(stage.directory(), "question");
}

}  // namespace stage::store
