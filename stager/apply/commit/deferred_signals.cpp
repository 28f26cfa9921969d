#include "stager/apply/commit/deferred_signals.h"

#include <atomic>
#include <cstdint>

namespace stage::stager {
namespace {

std::atomic<uint32_t> arrived = 0;  // a bit for each signal

}  // namespace

// sigaction() cannot fail for these signals, so its result is not checked.
DeferredSignals::DeferredSignals() {
  struct sigaction note {};
  note.sa_handler = [](int number) { arrived |= 1U << number; };
  note.sa_flags = SA_RESTART;
  for (size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals[at], &note, &before_[at]);
}

DeferredSignals::~DeferredSignals() {
  for (size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals[at], &before_[at], nullptr);
  const uint32_t waiting = arrived.exchange(0);
  for (const int number : kSignals) {
    if ((waiting & (1U << number)) != 0) (void)raise(number);
  }
}

}  // namespace stage::stager
