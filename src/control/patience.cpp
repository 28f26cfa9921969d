#include "control/patience.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <thread>

#include "base/clock.h"
#include "base/text.h"

namespace stage::control {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr size_t kLongestAnswer = 1U << 30;

// Returns true if a stopped process holds the edit lock. Throws once that has lasted too long.
bool check_edit_lock(const store::Stage& stage, StopWatcher& watcher) {
  const Fd edit_lock = try_open_at(AT_FDCWD, stage.file("turn"), O_RDONLY);
  return edit_lock && !try_lock_file(edit_lock.get(), LockMode::shared) &&
         watcher.check_lock(edit_lock.get(), LockMode::exclusive);
}

}  // namespace

Patience::Patience(const store::Stage& stage, pid_t server, Wait wait)
    : stage_(stage),
      server_(server),
      wait_(wait),
      server_watcher_(wait == Wait::briefly ? StopWatcher(200) : StopWatcher()),
      last_progress_ns_(monotonic_ns()) {}

void Patience::operator()() {
  if (server_watcher_.stays_stopped(server_)) give_up(true);
  if (wait_ == Wait::while_alive) {
    check_edit_lock(stage_, edit_lock_watcher_);
    return;
  }
  // A server that is still reading a long journal cannot answer yet. Processor time therefore counts as progress.
  const auto ticks = ticks_used_by(server_);
  if (std::exchange(ticks_, ticks) != ticks) last_progress_ns_ = monotonic_ns();
  if (monotonic_ns() - last_progress_ns_ > (wait_ == Wait::briefly ? 3 : 8) * kSecond) give_up(false);
}

void Patience::give_up(bool is_stopped) const {
  const std::string process = server_ != 0 ? fmt::format(" (process {})", server_) : "";
  std::string remedy = is_stopped ? fmt::format("let it go on: kill -CONT {}\nor end it:    ", server_) : "end it: ";
  remedy += fmt::format("stage -C {} -s {} unmount --force", shell_quoted(stage_.workspace()), stage_.name());
  throw Error(fmt::format("the server of stage '{}'{} {}; the stage keeps all that was done in it", stage_.name(),
                          process, is_stopped ? "is stopped" : "does not answer"),
              remedy, ExitCode::error, kStalled);
}

pid_t peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify the server");
  return peer.pid;
}

std::optional<Message> ask(const store::Stage& stage, int socket, const Message& request, Wait wait) {
  Patience patience(stage, peer_of(socket), wait);
  try {
    send_message(socket, request, std::ref(patience));
    return receive_message(socket, kLongestAnswer, std::ref(patience));
  } catch (const Error& error) {
    if (error.cause() == EPIPE || error.cause() == ECONNRESET) return std::nullopt;
    // Closing the connection keeps a late answer from being taken for the answer to the next request. The server then
    // treats us as it would a killed verb.
    shutdown(socket, SHUT_RDWR);
    throw;
  }
}

void require_no_stopped_editor(const store::Stage& stage) {
  for (StopWatcher watcher; check_edit_lock(stage, watcher);)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

}  // namespace stage::control
