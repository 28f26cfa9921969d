#include "observe/callers.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <span>
#include <string>

#include "base/path.h"

namespace stage::observe {
namespace {

// An exec keeps the thread id and changes the name, and takes longer than this. So if a thread's requests follow each
// other more closely, it is still the same program. A slower thread does not notice the microsecond that it takes to
// check.
constexpr int64_t kShorterThanExecNs = 50'000;
// The name is read at least this often even so, since a program may rename itself.
constexpr int64_t kNameLifeNs = 2'000'000;
// An entry is rebuilt this often. Its descriptor shows when the process has ended, but not when a single thread has and
// its id has been reused.
constexpr int64_t kEntryLifeNs = 100'000'000;
constexpr size_t kLongestComm = 15;

Fd open_proc(pid_t pid, const char* file) {
  return try_open_at(AT_FDCWD, "/proc/" + std::to_string(pid) + "/" + file, O_RDONLY);
}

// Returns the first bytes of a /proc file, or "" if the process has gone.
std::string_view read_start(const Fd& file, std::span<char> buffer) {
  const ssize_t size = file ? pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

pid_t process_of(pid_t thread) {
  // Signal 0 sends nothing, and succeeds only if the thread leads its process. That is far cheaper than reading /proc.
  if (tgkill(thread, thread, 0) == 0 || errno == EPERM) return thread;
  constexpr std::string_view kLabel = "\nTgid:\t";
  std::array<char, 512> buffer{};
  const std::string_view status = read_start(open_proc(thread, "status"), buffer);
  const size_t at = status.find(kLabel);
  pid_t process = thread;
  if (at != std::string_view::npos) std::from_chars(status.data() + at + kLabel.size(), status.end(), process);
  return process;
}

void set_name(Caller& caller, std::string_view name) {
  caller.name_size = name.copy(caller.name.data(), caller.name.size());
}

// Completes a name that the kernel has cut to 15 bytes, from /proc/PID/exe. /proc/PID/cmdline would work for scripts
// too, but reading it takes a lock that the caller may hold while it waits for us.
void complete_name(Caller& caller) {
  std::array<char, 4096> buffer{};
  const ssize_t size = readlink(("/proc/" + std::to_string(caller.pid) + "/exe").c_str(), buffer.data(), buffer.size());
  const Name name = stage::name_of({buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))});
  if (name.starts_with(caller.program())) set_name(caller, name);
}

// Returns false if the process has gone.
bool read_name(const Fd& comm, Caller& caller) {
  std::array<char, 64> buffer{};
  std::string_view name = read_start(comm, buffer);
  if (name.empty()) return false;
  name.remove_suffix(1);
  if (name == caller.program().substr(0, kLongestComm)) return true;
  set_name(caller, name);
  if (name.size() == kLongestComm) complete_name(caller);
  return true;
}

}  // namespace

Caller caller_of(pid_t thread) {
  if (thread <= 0) return {};
  Caller caller{process_of(thread)};
  read_name(open_proc(caller.pid, "comm"), caller);
  return caller;
}

void Callers::refresh(Entry& entry, pid_t thread, int64_t now_ns) {
  entry.read_ns = now_ns;
  const bool known = entry.thread == thread && now_ns - entry.opened_ns < kEntryLifeNs;
  if (known && read_name(entry.comm, entry.caller)) return;
  entry.thread = thread;
  entry.opened_ns = now_ns;
  entry.caller = {process_of(thread)};
  entry.comm = open_proc(entry.caller.pid, "comm");
  read_name(entry.comm, entry.caller);
}

Caller Callers::identify(pid_t thread, int64_t now_ns, bool from_program) {
  if (thread <= 0) return {};
  Entry& entry = entries_[thread % entries_.size()];
  if (entry.busy.test_and_set(std::memory_order_acquire)) return caller_of(thread);
  if (entry.thread != thread || now_ns < entry.seen_ns || now_ns - entry.seen_ns > kShorterThanExecNs ||
      now_ns - entry.read_ns > kNameLifeNs) {
    refresh(entry, thread, now_ns);
  }
  if (from_program) entry.seen_ns = now_ns;
  const Caller caller = entry.caller;
  entry.busy.clear(std::memory_order_release);
  return caller;
}

void Callers::forget() {
  for (Entry& entry : entries_) {
    if (entry.busy.test_and_set(std::memory_order_acquire)) continue;
    entry.thread = 0;
    entry.comm.reset();
    entry.busy.clear(std::memory_order_release);
  }
}

}  // namespace stage::observe
