#pragma once

#include <sys/types.h>

#include <optional>

#include "base/waiting.h"
#include "store/stage.h"

namespace stage::control {

// How long a request to a server is waited for.
enum class Wait {
  briefly,      // for a verb that can do without the answer
  for_answer,   // for a request that a healthy server answers at once
  while_alive,  // for work that may take any time, or wait for an Editor to end
};

// Decides when to give up on a server. Call it while waiting: it throws an Error with cause kStalled.
class Patience {
 public:
  // `server` is 0 if it is not known. It borrows the stage.
  Patience(const store::Stage& stage, pid_t server, Wait wait);
  void operator()();

 private:
  [[noreturn]] void give_up(bool is_stopped) const;

  const store::Stage& stage_;
  pid_t server_;
  Wait wait_;
  StopWatcher server_watcher_;
  StopWatcher edit_lock_watcher_;
  std::optional<uint64_t> ticks_;
  int64_t last_progress_ns_;
};

// The process that listens at the other end; 0 if it is in another pid namespace.
pid_t peer_of(int socket);

// Sends a request and waits for the answer. Nothing if the server has closed the connection.
std::optional<Message> ask(const store::Stage& stage, int socket, const Message& request, Wait wait);

// Throws if a stopped process holds the stage's Editor. That process may have paused the view, and it keeps the server
// from ending.
void require_no_stopped_editor(const store::Stage& stage);

}  // namespace stage::control
