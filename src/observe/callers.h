#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/fd.h"

namespace stage::observe {

// The process behind a request. The pid is 0 and the program empty where they cannot be observed.
struct Caller {
  std::string_view program() const { return {name.data(), name_size}; }

  pid_t pid = 0;
  uint8_t name_size = 0;
  std::array<char, 31> name{};
};

// Asks /proc about a thread of this pid namespace. The program is the name that the process runs under: a script's
// rather than its interpreter's, and the process's rather than the thread's.
Caller caller_of(pid_t thread);

// The same, at little cost for threads that ask again. Thread-safe, and it never waits.
class Callers {
 public:
  // `now_ns` is the time of the request. `from_program` is false for one that the kernel may send during an exec.
  Caller identify(pid_t thread, int64_t now_ns, bool from_program);
  // Closes the descriptors that it holds.
  void forget();

 private:
  struct Entry {
    std::atomic_flag busy;  // guards the rest
    pid_t thread = 0;
    Fd comm;
    Caller caller;
    int64_t opened_ns = 0;
    int64_t read_ns = 0;
    int64_t seen_ns = 0;
  };

  static void refresh(Entry& entry, pid_t thread, int64_t now_ns);

  std::array<Entry, 16> entries_;
};

}  // namespace stage::observe
