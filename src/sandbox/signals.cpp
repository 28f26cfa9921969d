#include "sandbox/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"

namespace stage::sandbox {

Signals::Signals(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  if (const int failure = pthread_sigmask(SIG_BLOCK, &set, nullptr)) throw_system_error("block signals", {}, failure);
  fd_.reset(check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals"));
}

int Signals::take() const {
  signalfd_siginfo info{};
  return read(fd_.get(), &info, sizeof info) == sizeof info ? static_cast<int>(info.ssi_signo) : 0;
}

}  // namespace stage::sandbox
