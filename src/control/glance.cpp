#include "control/glance.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "control/edit_lock.h"
#include "control/mounts.h"
#include "control/patience.h"
#include "control/protocol.h"

namespace stage::control {
namespace {

constexpr int kPatienceForExitMs = 3000;

std::optional<std::string> listed_mount_point(const store::Stage& stage) {
  for (const MountEntry& entry : mount_table()) {
    const bool is_other_volume =
        entry.mount_point == stage.view(store::Volume::git) || entry.mount_point == stage.view(store::Volume::home);
    if (entry.is_view() && entry.source == stage.directory() && !is_other_volume) return entry.mount_point;
  }
  return std::nullopt;
}

}  // namespace

Glance glance_at(const store::Stage& stage, Counters counters) {
  Glance glance;
  try {
    const Fd socket = connect_to(stage.control_socket());
    auto answer = socket ? ask(stage, socket.get(), encode_request(request::Info{}), Wait::briefly) : std::nullopt;
    if (!answer) {
      recover_from_dead_server(stage);
      return glance;
    }
    glance.server = decode_info(unwrap(std::move(*answer)));
    glance.mount_point = glance.server->mount_point;
    if (counters == Counters::as_saved) return glance;
    // A closed connection is no failure: a server that ends saves its counters itself.
    answer = ask(stage, socket.get(), encode_request(request::Flush{}), Wait::while_alive);
    if (answer) unwrap(std::move(*answer));
  } catch (const Error& error) {
    glance.problem = error;
    if (!glance.mount_point) glance.mount_point = listed_mount_point(stage);
  }
  return glance;
}

bool revive_or_kill_server(const store::Stage& stage) {
  const Fd socket = connect_to(stage.control_socket());
  if (!socket) return false;
  const pid_t server = peer_of(socket.get());
  const Fd process(server != 0 ? static_cast<int>(syscall(SYS_pidfd_open, server, 0)) : -1);
  if (!process) {
    throw Error("the server of stage '" + stage.name() + "' does not answer, and cannot be ended from here",
                "find it, and end it with kill -KILL: fuser -v " + stage.file("lock"));
  }
  const auto send = [&](int signal) {
    if (syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0) != 0 && errno != ESRCH)
      throw_system_error("signal the server");
  };
  send(SIGCONT);
  try {
    if (ask(stage, socket.get(), encode_request(request::Info{}), Wait::briefly)) return true;
  } catch (const Error& error) {
    if (error.cause() != kStalled) throw;
    send(SIGKILL);
  }
  pollfd exit{process.get(), POLLIN};
  check(retry_interrupted([&] { return poll(&exit, 1, kPatienceForExitMs); }), "wait for the server");
  const Fd edit_lock = take_edit_lock(stage);
  return !take_over_journals(stage);
}

}  // namespace stage::control
