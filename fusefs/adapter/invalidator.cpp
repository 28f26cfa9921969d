#include "fusefs/adapter/invalidator.h"

#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "fusefs/adapter/connection.h"
#include "layer/node_table.h"

namespace stage::fusefs {
namespace {

// The kernel may say that it has no such node because it has not yet processed our reply that introduces it. So that
// invalidation is sent once more, after this time.
constexpr auto kSecondTry = std::chrono::milliseconds(100);
constexpr auto kLongestStandingBack = std::chrono::milliseconds(100);

// If the server is killed while this thread waits in the kernel, the thread stays until the connection is aborted.
// With descriptors of its own it does not keep the stage's lock and socket open meanwhile, so the next verb can see
// that the server is dead, and abort the connection.
void keep_only(int fd) {
  if (close_range(fd + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 && fd > STDERR_FILENO + 1)
    close_range(STDERR_FILENO + 1, fd - 1, 0);
}

// Sends FUSE_NOTIFY_INVAL_ENTRY with the expire-only flag. It is written by hand, since each version of libfuse has its
// own wrong or different test of whether the kernel supports it.
int expire_name(int device, uint64_t directory, const std::string& name) {
  constexpr uint32_t kExpireOnly = 1;
  struct Body {
    uint64_t parent;
    uint32_t length;
    uint32_t flags;
  } body{directory, static_cast<uint32_t>(name.size()), kExpireOnly};
  fuse_out_header header{static_cast<uint32_t>(sizeof header + sizeof body + name.size() + 1), FUSE_NOTIFY_INVAL_ENTRY,
                         0};
  const std::array<iovec, 3> parts{
      {{&header, sizeof header}, {&body, sizeof body}, {const_cast<char*>(name.c_str()), name.size() + 1}}};
  return writev(device, parts.data(), parts.size()) < 0 ? -errno : 0;
}

// The kernel's id for a node. Reading the node's fields is safe, since the layer holds its lock while it calls us.
fuse_ino_t handle_or_root(const layer::Node& node) {
  return node.parent == nullptr && node.id == layer::kRootId ? FUSE_ROOT_ID : handle_of(node);
}

void report(int result) {
  if (result != 0 && result != -ENOENT && result != -ENOTDIR && result != -ENODEV) {
    log::warn("cannot update the kernel's cache: " + errno_text(-result));
  }
}

}  // namespace

void Invalidator::start(const Connection& connection) {
  const std::lock_guard lock(mutex_);
  connection_ = &connection;
  active_ = true;
}

void Invalidator::stop() {
  {
    const std::lock_guard lock(mutex_);
    active_ = false;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void Invalidator::name_changed(const layer::Node& directory, Name name) {
  const std::unique_lock lock(mutex_);
  if (!active_) return;
  // Tearing down a directory's name would strand working directories and mounts in it. Where names cannot expire,
  // those of directories are cached only briefly instead.
  const layer::Node* child = layer::NodeTable::child(directory, name);
  if (!connection_->features().expires_names && child != nullptr && child->directory) return;
  pending_.names.emplace(handle_or_root(directory), name);
  wake(lock);
}

void Invalidator::node_changed(const layer::Node& node, bool content) {
  const std::unique_lock lock(mutex_);
  if (!active_) return;
  pending_.nodes[handle_or_root(node)] |= content;
  wake(lock);
}

void Invalidator::wake(const std::unique_lock<std::mutex>& /*lock*/) {
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  changed_.notify_all();
}

void Invalidator::drain() {
  std::unique_lock lock(mutex_);
  const uint64_t last = batches_taken_ + (pending_.empty() ? 0 : 1);
  changed_.wait(lock, [&] { return !active_ || batches_sent_ >= last; });
}

void Invalidator::stand_back_for(const std::function<void()>& call) {
  drain();
  const auto go_on = [](Invalidator* self) {
    const std::lock_guard lock(self->mutex_);
    self->stands_back_ = false;
    if (!self->pending_.empty()) self->changed_.notify_all();
  };
  const std::unique_ptr<Invalidator, decltype(go_on)> standing_back(this, go_on);
  {
    std::unique_lock lock(mutex_);
    stands_back_ = true;
    changed_.wait(lock, [&] { return !active_ || batches_sent_ == batches_taken_; });
  }
  call();
}

void Invalidator::run() {
  std::unique_lock lock(mutex_);
  keep_only(connection_->fd());
  const auto has_work = [&] { return !active_ || !pending_.empty(); };
  Batch missed;
  auto second_try = std::chrono::steady_clock::now();
  for (;;) {
    if (missed.empty()) {
      changed_.wait(lock, has_work);
    } else {
      changed_.wait_until(lock, second_try, has_work);
    }
    changed_.wait_for(lock, kLongestStandingBack, [&] { return !active_ || !stands_back_; });
    if (!active_) return;
    const Batch batch = std::exchange(pending_, {});
    ++batches_taken_;
    lock.unlock();
    const auto now = std::chrono::steady_clock::now();
    if (now >= second_try) {
      send(std::exchange(missed, {}));
      second_try = now + kSecondTry;
    }
    missed.nodes.merge(send(batch).nodes);
    lock.lock();
    ++batches_sent_;
    changed_.notify_all();
  }
}

Invalidator::Batch Invalidator::send(const Batch& batch) const {
  // After an unmount the kernel has nothing to forget, and would refuse each notice.
  if (pollfd device{connection_->fd(), 0}; batch.empty() || poll(&device, 1, 0) > 0) return {};
  fuse_session* session = connection_->session();
  for (const auto& [directory, name] : batch.names) {
    report(connection_->features().expires_names
               ? expire_name(connection_->fd(), directory, name)
               : fuse_lowlevel_notify_inval_entry(session, directory, name.c_str(), name.size()));
  }
  Batch missed;
  for (const auto& [node, content] : batch.nodes) {
    const int result = fuse_lowlevel_notify_inval_inode(session, node, content ? 0 : -1, 0);
    if (result == -ENOENT) missed.nodes.emplace(node, content);
    report(result);
  }
  return missed;
}

}  // namespace stage::fusefs
