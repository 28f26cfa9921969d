#pragma once

#include <compare>
#include <cstdint>
#include <ctime>

namespace stage {

// A file time. It is packed into 12 bytes, since every node holds several.
#pragma pack(push, 4)
struct Time {
  int64_t seconds = 0;
  uint32_t nanoseconds = 0;

  static Time now();
  static Time from(const timespec& time) { return {time.tv_sec, static_cast<uint32_t>(time.tv_nsec)}; }
  timespec to_timespec() const { return {seconds, nanoseconds}; }
  int64_t unix_ms() const { return seconds * 1000 + nanoseconds / 1'000'000; }
  auto operator<=>(const Time&) const = default;
};
#pragma pack(pop)

// A clock that never jumps and has no fixed zero. Use it to measure intervals.
int64_t monotonic_ns();

}  // namespace stage
