#include "control/server_wait.h"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/socket.h"

namespace stage::control {

// A watcher misses the events that come before it connects, so this waits on inotify and not only on a timer. The
// socket file appears a moment before the server listens, so each event is followed by a burst of quick tries.
void wait_for_server(const store::Stage& stage) {
  constexpr int kPauseMs = 200;
  constexpr int kShortPauseMs = 1;
  constexpr int kShortPauses = 100;
  const Fd changes(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));  // If this fails, the timer alone wakes us.
  for (int short_pauses = 0; !connect_to(stage.control_socket()); short_pauses = std::max(short_pauses - 1, 0)) {
    std::string directory = stage.directory();
    while (changes && directory != "/" &&
           inotify_add_watch(changes.get(), directory.c_str(), IN_CREATE | IN_MOVED_TO) < 0) {
      directory = parent_of(directory);
    }
    pollfd ready{.fd = changes.get(), .events = POLLIN};
    if (poll(&ready, 1, short_pauses > 0 ? kShortPauseMs : kPauseMs) <= 0) continue;
    std::array<char, 4096> events{};
    check(read(changes.get(), events.data(), events.size()), "wait for a mount");
    short_pauses = kShortPauses;
  }
}

}  // namespace stage::control
