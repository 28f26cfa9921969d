#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <span>
#include <type_traits>

namespace stage::observe {

// An array in anonymous memory, for types whose initial state is all zero bytes. A page costs neither time nor memory
// until it is used.
template <typename T>
class Zeroed : public std::span<T> {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit Zeroed(size_t count) : std::span<T>(map(count), count) {}
  Zeroed(const Zeroed&) = delete;
  Zeroed& operator=(const Zeroed&) = delete;
  ~Zeroed() { munmap(this->data(), this->size_bytes()); }

 private:
  static T* map(size_t count) {
    void* memory = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    return static_cast<T*>(memory);
  }
};

}  // namespace stage::observe
