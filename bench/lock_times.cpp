// Loaded into a server with LD_PRELOAD, it adds up how long each mutex is held while each kind of request is served.
// The sums go into the file that $LOCK_TIMES names, which bench/locks.py has made and reads.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>

namespace {

constexpr size_t kKinds = 64;  // opcodes; 0 stands for a thread's time between requests
constexpr size_t kMutexes = 61;
// A longer hold has lost its processor, or has waited for a condition and so held nothing.
constexpr auto kLongestHold = std::chrono::microseconds(500);

struct Sums {
  std::atomic<uint64_t> holds, nanoseconds, long_holds;
};
struct Table {
  std::array<std::atomic<uint64_t>, kKinds> requests;
  std::array<std::atomic<const void*>, kMutexes> mutexes;
  std::array<std::array<Sums, kKinds>, kMutexes> sums;
};

Table* map_table() {
  const char* path = std::getenv("LOCK_TIMES");  // NOLINT(concurrency-mt-unsafe)
  const int fd = path != nullptr ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (fd < 0) return nullptr;
  void* memory = mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  return memory != MAP_FAILED ? static_cast<Table*>(memory) : nullptr;
}

Table* const g_table = map_table();
thread_local uint32_t t_kind = 0;
thread_local bool t_is_worker = false;
thread_local std::array<std::chrono::steady_clock::time_point, kMutexes> t_since;

// kMutexes for one that finds no room, or that another thread than a worker takes.
size_t slot_of(const void* mutex) {
  if (g_table == nullptr || !t_is_worker) return kMutexes;
  for (size_t tries = 0; tries < kMutexes; ++tries) {
    const size_t slot = (reinterpret_cast<uintptr_t>(mutex) + tries) % kMutexes;
    const void* owner = g_table->mutexes[slot].load();
    if (owner == mutex || (owner == nullptr && g_table->mutexes[slot].compare_exchange_strong(owner, mutex)))
      return slot;
  }
  return kMutexes;
}

int begin_hold(const void* mutex, int error) {
  if (const size_t slot = slot_of(mutex); slot < kMutexes && error == 0)
    t_since[slot] = std::chrono::steady_clock::now();
  return error;
}

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static auto* const real = next<int(pthread_mutex_t*)>("pthread_mutex_lock");
  return begin_hold(mutex, real(mutex));
}

extern "C" int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  static auto* const real = next<int(pthread_mutex_t*)>("pthread_mutex_trylock");
  return begin_hold(mutex, real(mutex));
}

extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  static auto* const real = next<int(pthread_mutex_t*)>("pthread_mutex_unlock");
  const auto now = std::chrono::steady_clock::now();
  const int error = real(mutex);
  if (const size_t slot = slot_of(mutex); slot < kMutexes) {
    Sums& sums = g_table->sums[slot][t_kind];
    const std::chrono::nanoseconds held = now - t_since[slot];
    ++(held > kLongestHold ? sums.long_holds : sums.holds);
    if (held <= kLongestHold) sums.nanoseconds += held.count();
  }
  return error;
}

// Only a worker reads with room for the largest request.
extern "C" ssize_t read(int fd, void* buffer, size_t size) {
  static auto* const real = next<ssize_t(int, void*, size_t)>("read");
  const ssize_t length = real(fd, buffer, size);
  if (g_table == nullptr || size <= 1 << 20) return length;
  fuse_in_header header{};
  if (length >= static_cast<ssize_t>(sizeof header)) std::memcpy(&header, buffer, sizeof header);
  t_kind = header.len == length && header.opcode < kKinds ? header.opcode : 0;
  t_is_worker = t_is_worker || t_kind != 0;
  if (t_kind != 0) ++g_table->requests[t_kind];
  return length;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
