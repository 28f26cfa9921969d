#include "base/clock.h"

#include "base/error.h"

namespace stage {
namespace {

timespec read_clock(clockid_t clock) {
  timespec time{};
  check(clock_gettime(clock, &time), "read the clock");
  return time;
}

}  // namespace

Time Time::now() {
  return from(read_clock(CLOCK_REALTIME));
}

int64_t monotonic_ns() {
  const timespec time = read_clock(CLOCK_MONOTONIC);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace stage
