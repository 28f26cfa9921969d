#include "fusefs/server/server.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "base/waiting.h"
#include "base/wakeup.h"
#include "control/edit_lock.h"
#include "control/mounts.h"
#include "fusefs/server/control_server.h"
#include "fusefs/server/mount_point.h"

namespace stage::fusefs {
namespace {

// Sets up the server's signals, umask and limit on open files. Returns a signalfd for the signals that end the server.
// Threads inherit the signal mask, so this must run before the first is started.
Fd prepare_process() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&ending, signal);
  check(sigprocmask(SIG_BLOCK, &ending, nullptr), "block signals");
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, SIG_IGN) == SIG_ERR) throw_system_error("ignore a signal");
  }
  // libfuse waits for fusermount3, which an inherited SIG_IGN would not let it do.
  if (std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) throw_system_error("reset a signal");
  umask(S_IRWXG | S_IRWXO);
  rlimit files{};
  check(getrlimit(RLIMIT_NOFILE, &files), "read the limit on open files");
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1 << 20));
  check(setrlimit(RLIMIT_NOFILE, &files), "raise the limit on open files");
  return Fd(check(signalfd(-1, &ending, SFD_CLOEXEC), "listen for signals"));
}

struct Locks {
  Fd edit_lock;
  Fd journals;
};

Locks take_locks(const store::Stage& stage) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    Locks locks{control::take_edit_lock(stage)};
    if ((locks.journals = control::take_over_journals(stage))) return locks;
    auto server = control::Client::connect(stage);
    if (!server) continue;
    const control::ServerInfo& info = server->first_info();
    if (info.ending) continue;  // That server needs the lock that we hold in order to end.
    throw Error(
        fmt::format("stage '{}' is already mounted at {}", stage.name(), printable(info.mount_point)),
        "use that view, or end it first with `stage unmount`; for a second one, pick another stage with -s NAME",
        ExitCode::error, EBUSY);
  }
}

// The control socket's file, which marks a stage as having views to clear away if its server dies.
class SocketFile {
 public:
  explicit SocketFile(const store::Stage& stage) : stage_(stage), listener_(listen_at(stage.control_socket())) {}
  SocketFile(const SocketFile&) = delete;
  ~SocketFile() {
    try {
      if (std::uncaught_exceptions() > 0) control::clear_dead_views(stage_);
      check(unlink(stage_.control_socket().c_str()), "remove", stage_.control_socket());
    } catch (const Error& error) {
      log::error(error.what());
    }
  }

  Fd take_listener() { return std::move(listener_); }

 private:
  const store::Stage& stage_;
  Fd listener_;
};

void wait_for_end(int signals, int end_event, Fd starter, ControlServer& control) {
  std::array<pollfd, 3> sources{{{signals, POLLIN}, {end_event, POLLIN}, {starter.get(), POLLIN}}};
  while (sources[0].revents == 0 && sources[1].revents == 0) {
    check(retry_interrupted([&] { return poll(sources.data(), sources.size(), -1); }), "wait");
    if (sources[2].revents == 0) continue;
    sources[2].fd = -1;
    control.end_if_unused();
  }
}

}  // namespace

void serve(const store::Stage& stage, const ServerOptions& options, const std::function<void()>& ready) {
  const Fd signals = prepare_process();
  log::show_times();
  const Wakeup end_event;
  const auto end = [&] { end_event.signal(); };
  Fd starter(options.for_runs ? static_cast<int>(syscall(SYS_pidfd_open, options.starter, 0)) : -1);
  if (options.for_runs && !starter && errno == ESRCH) return;
  if (const auto obstacle = control::fuse_obstacle()) throw Error(*obstacle);
  if (const auto obstacle = geteuid() != 0 ? control::mtab_obstacle() : std::nullopt) throw Error(*obstacle);

  Locks locks = take_locks(stage);
  if (!options.mount_point.empty()) prepare_mount_point(options.mount_point);
  std::optional<SocketFile> socket(std::in_place, stage);
  MountedStage mounted(stage, options, end);
  ControlServer control(socket->take_listener(), mounted, stage.file("tmp"), options.outlives_runs, end);
  locks.edit_lock.reset();
  wait_for_locks_for_ever();
  ready();

  wait_for_end(signals.get(), end_event.fd(), std::move(starter), control);
  control.begin_ending();
  mounted.end_views();
  std::optional<Error> problem;
  try {
    locks.edit_lock = control::take_edit_lock(stage);
  } catch (const Error& error) {
    problem = error;  // The stage's directory is gone, so there is nobody to wait for.
  }
  control.stop();
  try {
    mounted.close();
  } catch (const Error& error) {
    problem = error;
  }
  socket.reset();
  locks.journals.reset();
  locks.edit_lock.reset();
  control.announce_end(problem ? control::failure(*problem) : control::success({"ended"}));
  if (problem) throw Error(*problem);
}

}  // namespace stage::fusefs
