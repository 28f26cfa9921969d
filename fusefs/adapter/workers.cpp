#include "fusefs/adapter/workers.h"

#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <memory>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

namespace stage::fusefs {
namespace {

constexpr int64_t kPollingTime = 50'000;  // in nanoseconds
constexpr unsigned kMostSkippedPolls = 255;
constexpr auto kSupervision = std::chrono::milliseconds(1);
constexpr int kIdleRounds = 20;
constexpr size_t kMostWorkers = 256;
constexpr size_t kPage = 4096;

bool is_always_slow(uint32_t opcode) {
  return opcode == FUSE_FSYNC || opcode == FUSE_FSYNCDIR;
}

}  // namespace

Workers::Workers(int device, size_t largest_transfer, Serve serve, UseSpareTime use_spare_time,
                 std::function<void()> disconnected)
    : device_(device),
      largest_transfer_(largest_transfer),
      serve_(std::move(serve)),
      use_spare_time_(std::move(use_spare_time)),
      disconnected_(std::move(disconnected)) {
  const std::lock_guard lock(mutex_);
  threads_.emplace_back([this] { work(); });
  supervisor_ = std::thread([this] { supervise(); });
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.raise();
  worker_wanted_.notify_all();
  supervisor_wanted_.notify_all();
  supervisor_.join();
  for (auto& thread : threads_) thread.join();
}

void Workers::work() {
  // The buffer is placed so that the data of a write request starts on a page boundary. That speeds up the copy from
  // the kernel and the copy to the data file.
  constexpr size_t kHeaders = sizeof(fuse_in_header) + sizeof(fuse_write_in);
  const size_t size = largest_transfer_ + 2 * kPage;
  const std::unique_ptr<char, decltype(&free)> memory(static_cast<char*>(std::aligned_alloc(kPage, size)), &free);
  if (!memory) return log::error("no memory for another worker");
  char* const request = memory.get() + kPage - kHeaders;

  do {
    while (const size_t length = receive(request, size - kPage)) {
      ++serving_;
      was_active_.store(true, std::memory_order_relaxed);
      if (!supervised_ && !supervised_.exchange(true)) {
        const std::lock_guard lock(mutex_);
        supervisor_wanted_.notify_one();
      }
      if (is_always_slow(reinterpret_cast<const fuse_in_header*>(request)->opcode) && listening_ == 0) add_worker();
      serve_(request, length);
      --serving_;
    }
  } while (park());
}

size_t Workers::receive(char* buffer, size_t size) {
  bool listens = false;
  bool polls = false;
  ssize_t length = 0;
  for (int64_t deadline = 0; !stopping_ && (length = read(device_, buffer, size)) < 0;) {
    // ENOENT: the request was interrupted before we had it.
    if (errno != EAGAIN && errno != EINTR && errno != ENOENT) {
      if (errno != ENODEV && errno != ECONNABORTED) log::error("cannot read /dev/fuse: " + errno_text(errno));
      disconnected_();
      break;
    }
    if (!listens) {
      if (use_spare_time()) continue;
      int nobody = 0;
      if (!listening_.compare_exchange_strong(nobody, 1)) break;
      listens = true;
      polls = skipped_polls_ == 0;
      skipped_polls_ -= polls ? 0 : 1;
      deadline = polls ? monotonic_ns() + kPollingTime : 0;
    }
    if (monotonic_ns() < deadline) continue;
    if (std::exchange(polls, false))
      skipped_polls_ = next_skipped_polls_ = std::min(2 * next_skipped_polls_ + 1, kMostSkippedPolls);
    if (!stop_.wait_for(device_, POLLIN) && !stopping_) log::error("cannot wait for /dev/fuse: " + errno_text(errno));
  }
  if (polls) next_skipped_polls_ /= 2;
  if (listens) listening_ = 0;
  return std::max<ssize_t>(length, 0);
}

// Background work counts as serving a request, so that the supervisor adds a worker if a step takes long.
bool Workers::use_spare_time() {
  ++serving_;
  const bool has_more = use_spare_time_();
  --serving_;
  return has_more;
}

bool Workers::park() {
  std::unique_lock lock(mutex_);
  ++parked_;
  worker_wanted_.wait(lock, [&] { return stopping_ || calls_ > 0; });
  --parked_;
  if (stopping_) return false;
  --calls_;
  return true;
}

void Workers::add_worker() {
  const std::lock_guard lock(mutex_);
  if (stopping_) return;
  if (parked_ > calls_) {
    ++calls_;
    worker_wanted_.notify_one();
  } else if (threads_.size() < kMostWorkers) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error& error) {
      log::warn(error.what());  // The existing workers carry on.
    }
  }
}

void Workers::supervise() {
  for (int idle_rounds = 0;;) {
    {
      std::unique_lock lock(mutex_);
      supervisor_wanted_.wait(lock, [&] { return stopping_ || supervised_; });
      if (supervisor_wanted_.wait_for(lock, kSupervision, [&] { return stopping_.load(); })) return;
    }
    pollfd waiting{device_, POLLIN};
    if (listening_ == 0 && poll(&waiting, 1, 0) > 0 && waiting.revents == POLLIN) add_worker();

    idle_rounds = was_active_.exchange(false) || serving_ > 0 ? 0 : idle_rounds + 1;
    if (idle_rounds < kIdleRounds) continue;
    idle_rounds = 0;
    supervised_ = false;
    // A worker took a request just now, saw the flag still set, and so will not wake us.
    if (serving_ > 0) supervised_ = true;
  }
}

}  // namespace stage::fusefs
