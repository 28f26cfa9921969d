#pragma once

#include <array>
#include <csignal>

namespace stage::stager {

// While it lives, the signals that end or stop a command wait. It uses handlers, since a mask would cover one thread.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

 private:
  static constexpr std::array kSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace stage::stager
