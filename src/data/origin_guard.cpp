#include "data/origin_guard.h"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"

namespace stage::layer {
namespace {

using Summing = LinkedOrigin::Summing;

constexpr auto kDelay = std::chrono::milliseconds(40);
constexpr int64_t kTimeForSumsARound = 40'000'000;
constexpr uint64_t kMostSummedAtClose = 256 << 20;

// How long the kernel keeps a writer waiting for the holder of a lease, less a second.
int64_t patience_ns() {
  static const int64_t seconds =
      std::strtoll(read_file_if_present("/proc/sys/fs/lease-break-time").value_or("0").c_str(), nullptr, 10);
  return (seconds - 1) * 1'000'000'000;
}

}  // namespace

// The kernel announces a writer with a signal. We poll the lease instead, so we choose a signal that is ignored by
// default.
OriginGuard::Lease::Lease(int file) : file_(try_open_at(AT_FDCWD, proc_path(file), O_RDONLY)) {
  if (file_ && fcntl(file_.get(), F_SETSIG, SIGURG) == 0 && fcntl(file_.get(), F_SETLEASE, F_RDLCK) == 0) return;
  refusal_ = errno;
  file_.reset();
}

// Closing the descriptor is not enough to end the lease, since a child that has not yet called exec shares the
// description.
OriginGuard::Lease::~Lease() {
  if (file_) fcntl(file_.get(), F_SETLEASE, F_UNLCK);
}

bool OriginGuard::Lease::is_intact() const {
  return file_ && fcntl(file_.get(), F_GETLEASE) == F_RDLCK;
}

OriginGuard::Guarded::Guarded(const std::string& origins, const std::string& name)
    : origin(origins, name), lease(origin.descriptor()->get()), was_untouched(origin.looks_untouched()) {
  const int64_t now = monotonic_ns();
  if (was_untouched && lease.is_intact()) safe_until = now + patience_ns();
}

OriginGuard::OriginGuard(std::string origins)
    : origins_(std::move(origins)), ticker_(kDelay, [this] { return guard_all(false); }) {}

std::optional<std::string> OriginGuard::link(const Blob& level, int file) {
  const Lease meanwhile(file);
  auto name = LinkedOrigin::make(origins_, level, file, meanwhile.is_intact());
  if (!name) return name;
  std::list<Guarded> made;
  made.emplace_back(origins_, *name);
  const std::lock_guard lock(mutex_);
  arrivals_.splice(arrivals_.end(), made);
  ticker_.poke();
  return name;
}

void OriginGuard::adopt_all() {
  std::list<Guarded> found;
  for (const std::string& name : LinkedOrigin::names_in(origins_)) {
    try {
      found.emplace_back(origins_, name);
    } catch (const Error& error) {
      log::warn(error.what());  // The user hears of it when the file is read.
    }
  }
  if (found.empty()) return;
  const std::lock_guard lock(mutex_);
  arrivals_.splice(arrivals_.end(), found);
  ticker_.poke();
}

// Computes more checksums for one link, and replaces it with a copy if a writer is waiting. False once it needs no more
// guarding.
bool OriginGuard::guard(Guarded& guarded, int64_t deadline) {
  const LinkedOrigin& origin = guarded.origin;
  if (!origin.is_current()) return false;
  const int64_t now = monotonic_ns();
  const bool is_leased = guarded.lease.is_intact();
  if (is_leased && guarded.was_untouched) guarded.safe_until = now + patience_ns();
  const bool is_private = origin.is_private();
  const bool has_writer =
      !is_private && !is_leased && (guarded.lease.refusal() == 0 || guarded.lease.refusal() == EAGAIN);
  if (guarded.summing == Summing::unfinished) {
    guarded.summing = origin.add_sums(has_writer ? INT64_MAX : deadline, guarded.safe_until);
  }
  if (has_writer) return guarded.summing == Summing::done && !origin.make_private();
  return guarded.summing == Summing::unfinished || (is_leased && !is_private);
}

bool OriginGuard::guard_all(bool is_closing) {
  std::unique_lock lock(mutex_);
  guarded_.splice(guarded_.end(), arrivals_);
  lock.unlock();
  const int64_t deadline = is_closing ? 0 : monotonic_ns() + kTimeForSumsARound;
  guarded_.remove_if([&](Guarded& guarded) {
    try {
      const bool finishes = is_closing && guarded.origin.bytes_without_sums() <= kMostSummedAtClose;
      return !guard(guarded, finishes ? INT64_MAX : deadline);
    } catch (const Error& error) {
      log::warn(error.what());  // The disk may be full. Give up the lease, so that the writer does not wait for ever.
      return true;
    }
  });
  return !guarded_.empty();
}

void OriginGuard::close() {
  ticker_.stop();
  guard_all(true);
  guarded_.clear();
}

}  // namespace stage::layer
