#include "layer/directory_watcher.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/mount_table.h"
#include "base/path.h"

namespace stage::layer {
namespace {

constexpr uint32_t kEntryEvents = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;
// A write through a mapping raises no event before the file is closed.
constexpr uint32_t kContentEvents = IN_MODIFY | IN_CLOSE_WRITE;
constexpr uint32_t kDirectoryEvents = IN_DELETE_SELF | IN_MOVE_SELF | IN_UNMOUNT | IN_IGNORED;
// A short sleep lets the kernel merge the events of a burst, such as a long write or a checkout.
constexpr auto kPauseBetweenReads = std::chrono::milliseconds(1);
// How often the root's path is tried while nothing is there, or no watch reports on it.
constexpr int kRootPollingMs = 250;

size_t half_the_watches() {
  const Fd file = try_open_at(AT_FDCWD, "/proc/sys/fs/inotify/max_user_watches", O_RDONLY);
  return file ? std::strtoul(read_to_end(file.get()).c_str(), nullptr, 10) / 2 : 4096;
}

bool is_remote(int directory) {
  constexpr std::array<uint32_t, 12> kRemote{NFS_SUPER_MAGIC,  SMB_SUPER_MAGIC,   CIFS_SUPER_MAGIC,
                                             SMB2_SUPER_MAGIC, FUSE_SUPER_MAGIC,  V9FS_MAGIC,
                                             CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC,   AFS_FS_MAGIC,
                                             CODA_SUPER_MAGIC, OCFS2_SUPER_MAGIC, 0x786f4256 /* vboxsf */};
  struct statfs status {};
  return fstatfs(directory, &status) != 0 ||
         std::find(kRemote.begin(), kRemote.end(), static_cast<uint32_t>(status.f_type)) != kRemote.end();
}

DirectoryWatcher::Event::Kind kind_of(uint32_t mask) {
  using Event = DirectoryWatcher::Event;
  if ((mask & IN_Q_OVERFLOW) != 0) return Event::everything;
  if ((mask & kDirectoryEvents) != 0) return Event::directory;
  if ((mask & kEntryEvents) != 0) return Event::entry;
  return (mask & kContentEvents) != 0 ? Event::content : Event::attributes;
}

}  // namespace

DirectoryWatcher::DirectoryWatcher(std::string root, Handler handler)
    : root_(std::move(root)),
      handler_(std::move(handler)),
      fair_share_(half_the_watches()),
      inotify_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)),
      mounts_(watch_mount_table()),
      thread_([this] { run(); }) {}

int DirectoryWatcher::add(int directory) {
  if (!inotify_ || is_remote(directory)) return -1;
  const uint32_t mask = kEntryEvents | kContentEvents | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF | IN_EXCL_UNLINK;
  // A directory that still has a watch gets the same number again. If that watch were queued for removal, the caller
  // would rely on one that is about to go. So the queue is emptied first.
  const std::lock_guard calls(calls_mutex_);
  remove_queued(calls);
  return inotify_add_watch(inotify_.get(), proc_path(directory).c_str(), mask | IN_ONLYDIR);
}

bool DirectoryWatcher::queue_removal(int watch) {
  const std::lock_guard lock(queue_mutex_);
  removals_.push_back(watch);
  return removals_.size() == 1;
}

void DirectoryWatcher::remove_queued() {
  remove_queued(std::lock_guard(calls_mutex_));
}

void DirectoryWatcher::remove_queued(const std::lock_guard<std::mutex>& /*calls*/) {
  std::unique_lock lock(queue_mutex_);
  const std::vector<int> watches = std::exchange(removals_, {});
  lock.unlock();
  for (const int watch : watches) remove(watch);
}

void DirectoryWatcher::remove(int watch) const {
  // EINVAL means that the kernel has already removed the watch with its directory.
  if (inotify_rm_watch(inotify_.get(), watch) != 0 && errno != EINVAL) log::warn("cannot remove a watch");
}

bool DirectoryWatcher::is_idle() const {
  int waiting = 0;
  return ioctl(inotify_.get(), FIONREAD, &waiting) == 0 && waiting == 0 && !reporting_;
}

void DirectoryWatcher::watch_root_path() {
  wakeup_.signal();
}

void DirectoryWatcher::stop() {
  stopping_ = true;
  wakeup_.signal();
  if (thread_.joinable()) thread_.join();
}

// Watches the directories above the root. The root's own watch cannot report its deletion, since we hold it open, but
// its parent's can. Each directory further up reports when it is moved.
void DirectoryWatcher::check_root_path() {
  next_root_check_ = monotonic_ns() + int64_t{kRootPollingMs} * 1'000'000;
  std::vector<int> watches;
  bool is_watched = static_cast<bool>(inotify_);
  for (std::string_view path = root_; is_watched && path.size() > 1;) {
    const bool is_parent = path.size() == root_.size();
    path = parent_of(path);
    const uint32_t mask = IN_MOVE_SELF | (is_parent ? IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO : 0);
    const int watch = inotify_add_watch(inotify_.get(), std::string(path).c_str(), mask | IN_ONLYDIR | IN_DONT_FOLLOW);
    if (watch >= 0) watches.push_back(watch);
    // A directory that we may not read, such as /home on some systems, is not one that our user moves.
    is_watched = watch >= 0 || (errno == EACCES && !is_parent);
  }
  for (const int old : std::exchange(ancestor_watches_, watches)) {
    if (std::find(watches.begin(), watches.end(), old) == watches.end()) remove(old);
  }
  const Fd root = is_watched ? try_open_at(AT_FDCWD, root_, O_PATH | O_DIRECTORY | O_NOFOLLOW) : Fd();
  handler_(std::array{Event{Event::root}});
  if (root && !is_remote(root.get())) next_root_check_.reset();
}

uint64_t DirectoryWatcher::digest_of_submounts() const {
  uint64_t digest = 0;
  for (const MountEntry& mount : mount_table()) {
    if (!mount.is_view() && stage::is_within(mount.mount_point, root_)) digest = hash64(mount.line, digest);
  }
  return digest;
}

void DirectoryWatcher::run() {
  uint64_t submounts = digest_of_submounts();
  std::array<pollfd, 3> sources{{{wakeup_.fd(), POLLIN}, {inotify_.get(), POLLIN}, {mounts_.get(), POLLPRI}}};
  while (!stopping_) {
    try {
      const int timeout = next_root_check_ ? kRootPollingMs : -1;
      check(retry_interrupted([&] { return poll(sources.data(), sources.size(), timeout); }), "wait for changes");
      if (sources[0].revents != 0) {
        wakeup_.clear();
        next_root_check_ = 0;
      }
      reporting_ = true;
      if (sources[1].revents != 0) read_events();
      if (sources[2].revents != 0 && submounts != digest_of_submounts()) {
        submounts = digest_of_submounts();
        handler_(std::array{Event{Event::everything}});
        next_root_check_ = 0;
      }
      if (!stopping_ && next_root_check_ && *next_root_check_ <= monotonic_ns()) check_root_path();
    } catch (const std::exception& error) {
      log::error(error.what());
    }
    reporting_ = false;
  }
}

void DirectoryWatcher::read_events() {
  alignas(inotify_event) std::array<char, 1 << 16> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size = read(inotify_.get(), buffer.data(), buffer.size());
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  std::vector<Event> events;
  for (ssize_t at = 0; at < check(size, "read changes");) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
    at += static_cast<ssize_t>(sizeof *event + event->len);
    const std::string_view name = event->len > 0 ? event->name : "";
    const auto has = [&](uint32_t bits) { return (event->mask & bits) != 0; };
    const bool is_above = std::count(ancestor_watches_.begin(), ancestor_watches_.end(), event->wd) > 0;
    if (has(IN_Q_OVERFLOW) || (is_above && (name.empty() || name == name_of(root_)))) next_root_check_ = 0;
    if (is_above) continue;
    events.push_back(
        {kind_of(event->mask), event->wd, name, has(IN_ISDIR), has(IN_CREATE), has(IN_DELETE | IN_MOVED_FROM)});
  }
  if (!events.empty()) handler_(events);
  if (static_cast<size_t>(size) < buffer.size() / 2) std::this_thread::sleep_for(kPauseBetweenReads);
}

}  // namespace stage::layer
