#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "control/patience.h"
#include "control/protocol.h"
#include "fusefs/server/server.h"

namespace stage::fusefs {
namespace {

constexpr int kReportFd = STDERR_FILENO + 1;
constexpr size_t kLongestReport = 1 << 20;

// Detaches from the terminal, and closes the pipes and lock files inherited from the starting process. Otherwise `stage
// mount | cat` would wait for the server to end.
void detach(const store::Stage& stage, int report) {
  check(setsid(), "start a session");
  {
    const Fd nothing = open_at(AT_FDCWD, "/dev/null", O_RDWR);
    // A full disk is no reason not to mount: deleting in the view is how to mend it.
    const Fd log = try_open_at(AT_FDCWD, stage.file("server.log"), O_WRONLY | O_CREAT | O_APPEND);
    constexpr off_t kLongLog = 1 << 20;
    if (log && stat_of(log.get()).st_size > kLongLog) check(ftruncate(log.get(), 0), "empty the server's log");
    check(dup2(nothing.get(), STDIN_FILENO), "detach");
    check(dup2(nothing.get(), STDOUT_FILENO), "detach");
    check(dup2(log ? log.get() : nothing.get(), STDERR_FILENO), "detach");
  }
  if (report != kReportFd) check(dup3(report, kReportFd, O_CLOEXEC), "detach");
  closefrom(kReportFd + 1);
}

// libfuse and fusermount3 give their reasons only on standard error.
Error with_logged_reason(const Error& error, const store::Stage& stage, size_t log_start) {
  const std::string log = read_file_if_present(stage.file("server.log")).value_or("");
  std::string_view reason = std::string_view(log).substr(std::min(log_start, log.size()));
  reason = reason.substr(0, reason.find('\n'));
  if (!reason.starts_with("fuse")) return error;
  return Error(std::string(error.what()) + ": " + printable(reason), error.remedy(), error.code(), error.cause());
}

[[noreturn]] void be_the_server(const store::Stage& stage, const ServerOptions& options, int report_to) {
  Fd report(report_to);
  size_t log_start = 0;
  std::optional<Error> problem;
  try {
    detach(stage, report.get());
    report.release();
    report.reset(kReportFd);
    log_start = stat_of(STDERR_FILENO).st_size;
    serve(stage, options, [&] {
      const Fd once = std::move(report);
      try {
        send_message(once.get(), control::success());
      } catch (const Error& error) {
        log::warn(error.what());  // The starter was interrupted; the view can be used and unmounted all the same.
      }
    });
  } catch (const Error& error) {
    problem = error;
  } catch (const std::exception& error) {
    problem = Error(error.what());
  }
  try {
    if (problem && report) send_message(report.get(), control::failure(with_logged_reason(*problem, stage, log_start)));
    if (problem && !report) log::error(problem->what());
  } catch (const Error& error) {
    log::error(error.what());
  }
  _exit(problem ? 1 : 0);
}

}  // namespace

void start_server(const store::Stage& stage, const ServerOptions& options) {
  ServerOptions own = options;
  own.starter = getpid();
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);

  // Fork twice, so that the server is not our child and nobody has to reap it.
  const pid_t middle = check(fork(), "start the server");
  if (middle == 0) {
    if (fork() == 0) be_the_server(stage, own, theirs.release());
    _exit(0);
  }
  theirs.reset();
  // The server holds the stage's `turn` lock while it starts. Patience watches that lock's holder, so this wait ends if
  // the server is stopped by a signal.
  auto answer = receive_message(ours.get(), kLongestReport, control::Patience(stage, 0, control::Wait::while_alive));
  if (retry_interrupted([&] { return waitpid(middle, nullptr, 0); }) < 0 && errno != ECHILD)
    throw_system_error("start the server");
  if (!answer) throw Error("the server ended before the view was mounted", "see why: " + stage.file("server.log"));
  control::unwrap(std::move(*answer));
}

}  // namespace stage::fusefs
