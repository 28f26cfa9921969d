#include "control/edit_lock.h"

#include <unistd.h>

#include <thread>

#include "base/files.h"
#include "base/socket.h"
#include "control/mounts.h"
#include "control/patience.h"
#include "control/protocol.h"
#include "store/killed_server.h"

namespace stage::control {
namespace {

constexpr int kPatience = 5000;  // in milliseconds

Fd open_edit_lock(const store::Stage& stage) {
  return open_at(AT_FDCWD, stage.file("turn"), O_RDONLY | O_CREAT);
}

bool server_answers(const store::Stage& stage, Wait wait = Wait::for_answer) {
  try {
    const Fd socket = connect_to(stage.control_socket());
    return socket && ask(stage, socket.get(), encode_request(request::Info{}), wait);
  } catch (const Error& error) {
    if (error.cause() == kStalled) throw;
    return false;
  }
}

}  // namespace

Fd take_edit_lock(const store::Stage& stage) {
  Fd edit_lock = open_edit_lock(stage);
  lock_file(edit_lock.get(), LockMode::exclusive);
  return edit_lock;
}

bool wait_for_free_edit_lock(const store::Stage& stage, int patience_ms) {
  const Fd edit_lock = open_edit_lock(stage);
  for (int waited = 0; !try_lock_file(edit_lock.get(), LockMode::exclusive); ++waited) {
    if (waited == patience_ms) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

Fd take_over_journals(const store::Stage& stage) {
  Fd lock;
  // A server that has just been killed holds its lock for a moment longer than it answers.
  for (int waited = 0; !(lock = stage.try_lock_journals()); ++waited) {
    if (server_answers(stage)) return lock;
    if (waited == kPatience) {
      throw Error("stage '" + stage.name() + "' is held by a process that does not answer",
                  "see which:  fuser -v " + stage.file("lock"), ExitCode::error, EBUSY);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  // A server makes its socket before it mounts, and removes it after it has unmounted.
  if (exists(stage.control_socket())) {
    store::note_killed_server(stage);
    clear_dead_views(stage);
    check(unlink(stage.control_socket().c_str()), "remove", stage.control_socket());
  }
  return lock;
}

void recover_from_dead_server(const store::Stage& stage) {
  if (!exists(stage.control_socket())) return;
  try {
    if (server_answers(stage, Wait::briefly)) return;
  } catch (const Error&) {
    return;  // The server is stopped, so it is not dead.
  }
  const Fd edit_lock = open_edit_lock(stage);
  if (try_lock_file(edit_lock.get(), LockMode::exclusive)) take_over_journals(stage);
}

}  // namespace stage::control
