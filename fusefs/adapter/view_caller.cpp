#include "fusefs/adapter/view_caller.h"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "fusefs/adapter/own_requests.h"

namespace stage::fusefs {
namespace {

using Event = layer::Announcement::Event;

// A descriptor in the calling thread's own table. It goes around the C library, since ThreadSanitizer would take its
// number for that of another thread's file.
class PrivateFd {
 public:
  PrivateFd(int directory, const std::string& path, uint64_t flags, uint64_t resolve) {
    const open_how how{.flags = flags | O_NOFOLLOW | O_CLOEXEC, .resolve = resolve};
    fd_ = static_cast<int>(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how));
  }
  // The caller must never leave the view, where its calls would be real: it follows no symlink and enters no mount.
  PrivateFd(const PrivateFd& directory, const std::string& name, uint64_t flags)
      : PrivateFd(directory.fd_, name, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV) {}
  PrivateFd(const PrivateFd&) = delete;
  PrivateFd& operator=(PrivateFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~PrivateFd() {
    const int reason = errno;
    if (fd_ >= 0) syscall(SYS_close, fd_);  // Nothing was written, so nothing can be lost.
    errno = reason;
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

int errno_unless(bool succeeded) {
  return succeeded ? 0 : errno;
}

// Raises IN_ATTRIB by setting both times, which anyone with write permission may do.
int touch(const PrivateFd& file) {
  return errno_unless(file && utimensat(file.get(), "", nullptr, AT_EMPTY_PATH) == 0);
}

// Raises IN_MODIFY by setting only the mtime. Only the file's owner may do that; for others it falls back to IN_ATTRIB.
int modify(const PrivateFd& file) {
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}}};
  if (!file) return errno;
  return utimensat(file.get(), "", times.data(), AT_EMPTY_PATH) == 0 ? 0 : touch(file);
}

int create(const PrivateFd& directory, const std::string& name, uint32_t mode) {
  if (S_ISDIR(mode)) return errno_unless(mkdirat(directory.get(), name.c_str(), S_IRWXU) == 0);
  if (S_ISLNK(mode)) return errno_unless(symlinkat(".", directory.get(), name.c_str()) == 0);
  return errno_unless(mknodat(directory.get(), name.c_str(), mode & S_IFMT, 0) == 0);
}

int raise_in(const PrivateFd& directory, const std::string& name, const Event& event, bool opens) {
  switch (event.kind) {
    case Event::touched:
      return touch(PrivateFd(directory, name, O_PATH));
    case Event::written: {
      const int error = modify(PrivateFd(directory, name, O_PATH));
      // Opening and closing it raises IN_CLOSE_WRITE. That fails for a read-only or running file, which is fine:
      // IN_MODIFY has been raised.
      if (error == 0 && opens && S_ISREG(event.mode)) const PrivateFd file(directory, name, O_WRONLY | O_NONBLOCK);
      return error;
    }
    case Event::created: {
      const int error = create(directory, name, event.mode);
      return error == EACCES || error == EPERM ? touch(PrivateFd(directory, name, O_PATH)) : error;
    }
    case Event::removed: {
      const int error =
          errno_unless(unlinkat(directory.get(), name.c_str(), S_ISDIR(event.mode) ? AT_REMOVEDIR : 0) == 0);
      return error == EACCES || error == EPERM ? touch(PrivateFd(directory, name, O_PATH)) : error;
    }
  }
  return EINVAL;
}

}  // namespace

ViewCaller::ViewCaller(OwnRequests& requests, std::string mount_point)
    : requests_(requests), mount_point_(std::move(mount_point)), thread_([this] { run(); }) {}

ViewCaller::~ViewCaller() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

int ViewCaller::raise(const layer::Announcement& announcement, const Event& event, bool opens) {
  requests_.expect(announcement, event);
  std::unique_lock lock(mutex_);
  task_ = [&] { return call(announcement, event, opens); };
  changed_.notify_all();
  changed_.wait(lock, [&] { return !task_; });
  const int result = result_;
  lock.unlock();
  requests_.expect_nothing();
  return result;
}

void ViewCaller::run() {
  const int obstacle = errno_unless(close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0);
  if (obstacle != 0) log::warn("watchers in the view will hear only of its own changes: " + errno_text(obstacle));
  requests_.set_caller(gettid());
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return stopping_ || task_; });
    if (stopping_) break;
    result_ = obstacle != 0 ? obstacle : task_();
    task_ = nullptr;
    changed_.notify_all();
  }
  // The kernel may give this thread's id to a new thread, whose requests must not pass for ours.
  requests_.set_caller(OwnRequests::kNobody);
}

int ViewCaller::call(const layer::Announcement& announcement, const Event& event, bool opens) const {
  PrivateFd directory(AT_FDCWD, mount_point_, O_PATH | O_DIRECTORY, 0);
  // The view may have been unmounted, or covered by another file system.
  struct statfs status {};
  if (!directory || syscall(SYS_fstatfs, directory.get(), &status) != 0 || !requests_.has_heard_caller()) return ENODEV;
  for (const auto& place : std::span(announcement.way).first(announcement.way.size() - 1)) {
    directory = PrivateFd(directory, place.name, O_PATH | O_DIRECTORY);
    if (!directory) return errno;
  }
  return raise_in(directory, announcement.way.back().name, event, opens);
}

}  // namespace stage::fusefs
