#include "base/waiting.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <sstream>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"

namespace stage {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kBetweenChecks = 200 * kMillisecond;
constexpr int64_t kSilentWait = 5000 * kMillisecond;
constexpr useconds_t kLongestSleep = 5000;
constexpr size_t kLongestCommand = 60;

std::atomic<bool> waits_for_ever = false;

// Reads /proc/PID/NAME. Empty if the process has ended or is another user's.
std::string read_proc_file(pid_t pid, std::string_view name) {
  try {
    return read_file_if_present(fmt::format("/proc/{}/{}", pid, name)).value_or("");
  } catch (const Error&) {
    return {};
  }
}

// The fields of /proc/PID/stat after "PID (NAME)". NAME may itself hold spaces and brackets.
std::istringstream status_fields(pid_t pid) {
  const std::string text = read_proc_file(pid, "stat");
  return std::istringstream(text.substr(text.rfind(')') + 1));
}

bool is_frozen(pid_t pid) {
  const std::string groups = "\n" + read_proc_file(pid, "cgroup");
  const size_t start = groups.find("\n0::");
  if (start == std::string::npos) return false;
  const std::string group = groups.substr(start + 4, groups.find('\n', start + 1) - start - 4);
  const Fd events = try_open_at(AT_FDCWD, "/sys/fs/cgroup" + group + "/cgroup.events", O_RDONLY);
  return events && read_to_end(events.get()).find("frozen 1") != std::string::npos;
}

// Compares paths and not inodes: another process's file may be in a view, and a stat of it would wait for the server.
bool holds_lock(pid_t pid, const std::string& path, LockMode wanted) {
  const Fd descriptors = try_open_at(AT_FDCWD, fmt::format("/proc/{}/fd", pid), O_PATH | O_DIRECTORY);
  try {
    return descriptors && std::ranges::any_of(list_directory(descriptors.get()), [&](const DirectoryEntry& fd) {
             if (symlink_target_or_empty(proc_path(descriptors.get(), fd.name)) != path) return false;
             const std::string locks = read_proc_file(pid, "fdinfo/" + fd.name);
             return locks.find(" FLOCK ") != std::string::npos &&
                    (wanted == LockMode::exclusive || locks.find(" WRITE ") != std::string::npos);
           });
  } catch (const Error&) {
    return false;  // The process has ended, or is another user's.
  }
}

// A process whose lock on the file keeps us from taking `wanted`, or 0 if we can see none.
pid_t holder_of(int fd, LockMode wanted, bool only_stopped) {
  const std::string path = symlink_target_or_empty(proc_path(fd));
  for (const DirectoryEntry& entry : list_directory("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.name.c_str(), nullptr, 10));
    if (pid != 0 && (!only_stopped || is_stopped(pid)) && holds_lock(pid, path, wanted)) return pid;
  }
  return 0;
}

void say_who_holds(int fd, LockMode wanted) {
  const pid_t holder = holder_of(fd, wanted, false);
  log::warn(fmt::format("waiting for {}, which holds {}", holder != 0 ? describe_process(holder) : "another process",
                        printable(symlink_target_or_empty(proc_path(fd)))));
}

}  // namespace

bool is_stopped(pid_t pid) {
  char state = 0;
  return status_fields(pid) >> state && (state == 'T' || state == 't' || is_frozen(pid));
}

std::optional<uint64_t> ticks_used_by(pid_t pid) {
  constexpr int kFieldsBeforeTimes = 11;
  std::istringstream fields = status_fields(pid);
  std::string skipped;
  for (int field = 0; field < kFieldsBeforeTimes; ++field) fields >> skipped;
  uint64_t user = 0;
  uint64_t system = 0;
  return fields >> user >> system ? std::optional(user + system) : std::nullopt;
}

std::string describe_process(pid_t pid) {
  std::string command = read_proc_file(pid, "cmdline");
  if (command.empty()) return fmt::format("process {}", pid);
  command.erase(0, command.rfind('/', command.find('\0')) + 1);
  if (command.ends_with('\0')) command.pop_back();
  std::ranges::replace(command, '\0', ' ');
  if (command.size() > kLongestCommand) command.replace(kLongestCommand, std::string::npos, "...");
  return fmt::format("process {} ({})", pid, printable(command));
}

bool StopWatcher::stays_stopped(pid_t pid) {
  if (pid != 0 && !is_stopped(pid)) pid = 0;
  const auto ticks = pid != 0 ? ticks_used_by(pid) : std::nullopt;
  if (pid != pid_ || ticks != ticks_) since_ns_ = monotonic_ns();
  pid_ = pid;
  ticks_ = ticks;
  return pid != 0 && monotonic_ns() - since_ns_ >= patience_ms_ * kMillisecond;
}

bool StopWatcher::check_lock(int fd, LockMode wanted) {
  const pid_t holder = holder_of(fd, wanted, true);
  if (!stays_stopped(holder)) return holder != 0;
  throw Error(fmt::format("{} is stopped, and this command needs a lock that it holds", describe_process(holder)),
              fmt::format("let it go on: kill -CONT {0}\n"
                          "or end it:    kill -KILL {0}  (the next command finishes or takes back its work)",
                          holder),
              ExitCode::error, kStalled);
}

void wait_for_lock(int fd, LockMode mode) {
  if (waits_for_ever) {
    check(retry_interrupted([&] { return flock(fd, mode == LockMode::shared ? LOCK_SH : LOCK_EX); }), "lock a file");
    return;
  }
  StopWatcher watcher;
  const int64_t start = monotonic_ns();
  int64_t checked = start;
  for (useconds_t sleep = 100; !try_lock_file(fd, mode); sleep = std::min(sleep + sleep / 2, kLongestSleep)) {
    usleep(sleep);
    const int64_t now = monotonic_ns();
    if (now - checked < kBetweenChecks) continue;
    watcher.check_lock(fd, mode);
    if (checked - start < kSilentWait && now - start >= kSilentWait) say_who_holds(fd, mode);
    checked = now;
  }
}

void wait_for_locks_for_ever() {
  waits_for_ever = true;
}

}  // namespace stage
