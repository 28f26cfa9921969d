#pragma once

#include <poll.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"

namespace stage {

// Wakes a thread that waits for it, or polls its descriptor. A signal lasts until it is cleared, and takes no lock.
class Wakeup {
 public:
  int fd() const { return fd_.get(); }
  // EAGAIN means that a signal is pending already. Any other failure is retried, since the sender may go on to wait for
  // the thread that it meant to wake.
  void signal() const {
    for (int tries = 0; tries < 3; ++tries) {
      if (eventfd_write(fd(), 1) == 0 || errno == EAGAIN) return;
    }
    log::error("cannot wake a thread: " + errno_text(errno));
  }
  // The read fails only if no signal is pending, so its result is ignored.
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(fd(), &count);
  }
  // Waits for a signal, and clears it. It may return early. A negative timeout means no limit.
  void wait(int timeout_ms) const {
    pollfd wanted{.fd = fd(), .events = POLLIN};
    if (poll(&wanted, 1, timeout_ms) > 0) clear();
  }

 private:
  Fd fd_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event descriptor")};
};

}  // namespace stage
