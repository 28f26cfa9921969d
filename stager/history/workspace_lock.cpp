#include "stager/history/workspace_lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"

namespace stage::stager {

namespace {

Fd open_lock(const store::Stage& stage) {
  return open_at(AT_FDCWD, join(stage.shared_directory(), "workspace.lock"), O_RDONLY | O_CREAT);
}

}  // namespace

Fd lock_workspace(const store::Stage& stage, const std::function<void()>& before_waiting) {
  Fd lock = open_lock(stage);
  if (try_lock_file(lock.get(), LockMode::exclusive)) return lock;
  if (before_waiting) before_waiting();
  lock_file(lock.get(), LockMode::exclusive);
  return lock;
}

Fd try_lock_workspace(const store::Stage& stage) {
  Fd lock = open_lock(stage);
  return try_lock_file(lock.get(), LockMode::exclusive) ? std::move(lock) : Fd();
}

std::string intent_directory(const store::Stage& stage) {
  return join(stage.shared_directory(), "applying");
}

std::optional<Time> time_of_commit(const std::string& directory) {
  struct stat status {};
  if (stat(join(directory, "committed").c_str(), &status) == 0) return Time::from(status.st_mtim);
  if (errno != ENOENT) throw_system_error("examine", directory);
  return std::nullopt;
}

}  // namespace stage::stager
