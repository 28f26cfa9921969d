#include "stager/git/view/processes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/error.h"
#include "base/fd.h"

namespace stage::stager {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;
// How long after its last request a running program still counts as busy. A git may wait for an editor or a hook;
// another program, such as an editor with a git library, may never end.
constexpr int64_t kGitWriterPatienceNs = 60 * kSecondNs;
constexpr int64_t kGitReaderPatienceNs = 10 * kSecondNs;
constexpr int64_t kOtherPatienceNs = kSecondNs / 2;
constexpr int64_t kGitMemoryNs = 600 * kSecondNs;
constexpr int64_t kOtherMemoryNs = 10 * kSecondNs;

struct Status {
  bool is_git = false;
  pid_t parent = 0;
  uint64_t start = 0;
};

// Reads /proc/PID/stat, whose fields proc(5) describes. Returns nullopt for a process that has ended.
std::optional<Status> status_of(pid_t process) {
  constexpr int kParentField = 4;
  constexpr int kStartField = 22;
  const Fd file = try_open_at(AT_FDCWD, fmt::format("/proc/{}/stat", process), O_RDONLY);
  std::array<char, 1024> buffer{};
  const ssize_t size = file ? read(file.get(), buffer.data(), buffer.size()) : -1;
  const std::string_view line(buffer.data(), std::max<ssize_t>(size, 0));
  const size_t name_end = line.rfind(')');
  if (name_end == std::string_view::npos) return std::nullopt;
  const std::string_view name = line.substr(0, name_end).substr(line.find('(') + 1);
  Status status{.is_git = name == "git" || name.starts_with("git-")};
  std::istringstream fields(std::string(line.substr(name_end + 1)));
  std::string field;
  fields >> field >> status.parent;
  if (field == "Z" || field == "X") return std::nullopt;
  for (int skipped = kParentField + 1; skipped < kStartField; ++skipped) fields >> field;
  return fields >> status.start ? std::optional(status) : std::nullopt;
}

// Converts a start time to wall-clock time. It errs a little early, since both clock ticks and file times are coarse.
Time time_of(uint64_t ticks_since_boot) {
  constexpr int64_t kMarginMs = 20;
  timespec uptime{};
  check(clock_gettime(CLOCK_BOOTTIME, &uptime), "read the clock");
  const auto started_ms = static_cast<int64_t>(ticks_since_boot) * 1000 / sysconf(_SC_CLK_TCK);
  const int64_t unix_ms = Time::now().unix_ms() - (Time::from(uptime).unix_ms() - started_ms) - kMarginMs;
  return {unix_ms / 1000, static_cast<uint32_t>(unix_ms % 1000 * 1'000'000)};
}

}  // namespace

GitProcesses::Thread GitProcesses::identify(pid_t thread) {
  auto status = status_of(thread);
  if (!status) return {};
  Thread found{thread, status->start, status->is_git};
  while (status->is_git) {
    const pid_t parent = status->parent;
    status = status_of(parent);
    if (!status) break;
    if (status->is_git) found = {parent, status->start, true};
  }
  return found;
}

// A process that could not be found in /proc at first, as in another pid namespace, is assumed to be running.
bool GitProcesses::is_running(const Thread& thread) {
  if (thread.command == 0) return true;
  const auto status = status_of(thread.command);
  return status && status->start == thread.start;
}

bool GitProcesses::is_busy(const Thread& thread, Activity activity) {
  const bool reads = activity == Activity::reads;
  const int64_t last = thread.last_ns.at(static_cast<size_t>(activity));
  if (last == 0 || (reads && !thread.is_git)) return false;
  const int64_t patience = !thread.is_git ? kOtherPatienceNs : reads ? kGitReaderPatienceNs : kGitWriterPatienceNs;
  return monotonic_ns() - last < patience && is_running(thread);
}

Time GitProcesses::note(pid_t thread, Activity activity) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = threads_.try_emplace(thread);
  if (is_new) {
    entry->second = identify(thread);
    entry->second.began = time_of(entry->second.start);
  }
  entry->second.last_ns.at(static_cast<size_t>(activity)) = monotonic_ns();
  return entry->second.began;
}

bool GitProcesses::is_busy(Activity activity) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(threads_, [&](const auto& entry) { return is_busy(entry.second, activity); });
}

std::optional<Time> GitProcesses::writing_since() const {
  const std::lock_guard lock(mutex_);
  std::optional<Time> oldest;
  for (const auto& [id, thread] : threads_) {
    if (thread.is_git && (!oldest || thread.began < *oldest) && is_busy(thread, Activity::writes))
      oldest = thread.began;
  }
  return oldest;
}

bool GitProcesses::knows(pid_t thread) const {
  const std::lock_guard lock(mutex_);
  return threads_.contains(thread);
}

void GitProcesses::forget_all() {
  const std::lock_guard lock(mutex_);
  threads_.clear();
}

bool GitProcesses::forget_ended() {
  const std::lock_guard lock(mutex_);
  const int64_t now = monotonic_ns();
  std::erase_if(threads_, [&](const auto& entry) {
    const Thread& thread = entry.second;
    return now - std::ranges::max(thread.last_ns) > (thread.is_git ? kGitMemoryNs : kOtherMemoryNs) ||
           !is_running(thread);
  });
  return !threads_.empty();
}

}  // namespace stage::stager
