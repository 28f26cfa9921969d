#pragma once

#include <array>
#include <csignal>

namespace stage::stager {

// While this object lives, the signals that end or stop a command are held back, and then raised. It installs handlers,
// since a signal mask would cover only one thread.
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
