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
  // EAGAIN means that it is signalled already. A signal that is lost would leave its sender waiting for ever.
  void signal() const {
    for (int tries = 0; tries < 3; ++tries) {
      if (eventfd_write(fd(), 1) == 0 || errno == EAGAIN) return;
    }
    log::error("cannot wake a thread: " + errno_text(errno));
  }
  // It fails only if there is nothing to clear.
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(fd(), &count);
  }
  // Clears it too. It may return early; a negative timeout is none.
  void wait(int timeout_ms) const {
    pollfd wanted{.fd = fd(), .events = POLLIN};
    if (poll(&wanted, 1, timeout_ms) > 0) clear();
  }

 private:
  Fd fd_{check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event descriptor")};
};

}  // namespace stage
