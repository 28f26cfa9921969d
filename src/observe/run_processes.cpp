#include "observe/run_processes.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace stage::observe {
namespace {

constexpr int kDeepestAncestry = 4096;
// How long a cached answer holds. A thread id can be reused, but only after far longer. "The user's" expires sooner,
// since it is the worse mistake to make about a run's process.
constexpr uint64_t kRunsAnswerMs = 2000;
constexpr uint64_t kUsersAnswerMs = 100;
constexpr int kThreadBits = 23;  // the kernel's thread ids have at most 22 bits

uint64_t coarse_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);  // It fails only for a clock that does not exist.
  return static_cast<uint64_t>(now.tv_sec) * 1000 + now.tv_nsec / 1'000'000;
}

pid_t number_after(std::string_view label, std::string_view status) {
  pid_t number = -1;
  const size_t at = status.find(label);
  if (at != std::string_view::npos) std::from_chars(status.data() + at + label.size(), status.end(), number);
  return number;
}

}  // namespace

void RunProcesses::add(pid_t run) {
  const std::lock_guard lock(mutex_);
  runs_.push_back(run);
  forget_answers();
}

void RunProcesses::remove(pid_t run) {
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(runs_, run); found != runs_.end()) runs_.erase(found);
  forget_answers();
}

void RunProcesses::forget_answers() {
  is_empty_.store(runs_.empty());
  for (std::atomic<uint64_t>& answer : answers_) answer.store(0, std::memory_order_relaxed);
}

bool RunProcesses::has(pid_t thread) {
  return !is_empty() && (thread <= 0 || look_up(thread, 0));
}

bool RunProcesses::look_up(pid_t thread, int depth) {
  std::atomic<uint64_t>& slot = answers_[thread % answers_.size()];
  const uint64_t known = slot.load(std::memory_order_relaxed);
  const uint64_t now = coarse_ms();
  const bool is_known = (known >> 1 & ((1 << kThreadBits) - 1)) == static_cast<uint64_t>(thread);
  if (is_known && known >> (kThreadBits + 1) > now) return (known & 1) != 0;

  // Read /proc/PID/status and not /proc/PID/stat. The latter takes a lock that a process holds during an exec, when it
  // may be waiting for us.
  std::array<char, 512> buffer{};
  const Fd file = try_open_at(AT_FDCWD, "/proc/" + std::to_string(thread) + "/status", O_RDONLY);
  const ssize_t size = file ? read(file.get(), buffer.data(), buffer.size()) : -1;
  const std::string_view status(buffer.data(), std::max<ssize_t>(size, 0));
  const pid_t parent = number_after("\nPPid:\t", status);
  if (parent < 0 || depth == kDeepestAncestry) return true;

  std::unique_lock lock(mutex_);
  // A run in another pid namespace has the pid 0 here. Its descendants cannot be found, so every thread then counts as
  // a run's.
  const bool is_run = std::ranges::count(runs_, number_after("\nTgid:\t", status)) + std::ranges::count(runs_, 0) != 0;
  lock.unlock();
  const bool answer = is_run || (parent > 1 && look_up(parent, depth + 1));
  const uint64_t until = now + (answer ? kRunsAnswerMs : kUsersAnswerMs);
  slot.store(until << (kThreadBits + 1) | static_cast<uint64_t>(thread) << 1 | (answer ? 1 : 0),
             std::memory_order_relaxed);
  return answer;
}

}  // namespace stage::observe
