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

// Identifies a thread of this pid namespace through /proc. The program is the name that the process runs under: a
// script's and not its interpreter's, and the process's and not the thread's.
Caller caller_of(pid_t thread);

// A cache in front of caller_of(), for threads that make many requests. Thread-safe, and it never blocks.
class Callers {
 public:
  // `now_ns` is the time of the request. `from_program` is false for a request that the kernel may send by itself
  // during an exec.
  Caller identify(pid_t thread, int64_t now_ns, bool from_program);
  // Empties the cache, and closes its descriptors.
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
