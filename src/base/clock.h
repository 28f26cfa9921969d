#pragma once

#include <compare>
#include <cstdint>
#include <ctime>

namespace stage {

// A file time. It is packed into 12 bytes, since every node holds several. Its parts are given out by value, because a
// reference to the seconds could be misaligned.
#pragma pack(push, 4)
class Time {
 public:
  Time() = default;
  constexpr Time(int64_t seconds, uint32_t nanoseconds) : seconds_(seconds), nanoseconds_(nanoseconds) {}
  static Time now();
  static Time from(const timespec& time) { return {time.tv_sec, static_cast<uint32_t>(time.tv_nsec)}; }

  int64_t seconds() const { return seconds_; }
  uint32_t nanoseconds() const { return nanoseconds_; }
  timespec to_timespec() const { return {seconds_, nanoseconds_}; }
  int64_t unix_ms() const { return seconds_ * 1000 + nanoseconds_ / 1'000'000; }
  auto operator<=>(const Time&) const = default;

 private:
  int64_t seconds_ = 0;
  uint32_t nanoseconds_ = 0;
};
#pragma pack(pop)

// A clock that never jumps and has no fixed zero. Use it to measure intervals.
int64_t monotonic_ns();

}  // namespace stage
