#include "cli/review/pager.h"

#include <stdio_ext.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/process.h"
#include "cli/output.h"

namespace stage::cli {
namespace {

// The pager's shell command; empty for none. As in git, an empty $PAGER turns paging off.
std::string pager_command() {
  const char* chosen = std::getenv("PAGER");
  if (chosen != nullptr) return chosen;
  return find_program("less") ? "less" : "";
}

[[noreturn]] void become_pager(const std::string& command, int input) {
  sigset_t none;
  sigemptyset(&none);
  // As in git, LESS=FRX makes less quit if the text fits the screen, pass colours on, and leave the text on the screen.
  if (sigprocmask(SIG_SETMASK, &none, nullptr) == 0 && dup2(input, STDIN_FILENO) >= 0 &&
      setenv("LESS", "FRX", 0) == 0) {
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  }
  _exit(static_cast<int>(ExitCode::not_found));
}

}  // namespace

Pager::Pager() {
  const std::string command = isatty(STDOUT_FILENO) == 1 ? pager_command() : "";
  if (command.empty() || command == "cat") return;
  const Pipe pipe = make_pipe();
  terminal_ = Fd(check(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "start the pager"));
  child_ = check(fork(), "start the pager");
  if (child_ == 0) become_pager(command, pipe.reader.get());
  check(dup2(pipe.writer.get(), STDOUT_FILENO), "start the pager");
  // Ctrl-C is left to the pager. If it killed us, the shell would take the terminal back while the pager is still using
  // it.
  for (const int signal : {SIGPIPE, SIGINT}) (void)std::signal(signal, SIG_IGN);
}

Pager::~Pager() {
  if (!terminal_) return;
  if (std::fflush(stdout) != 0) __fpurge(stdout);
  std::clearerr(stdout);
  // dup2() closes our end of the pipe. If it failed, the pager would never see the end of its input, so we must not
  // wait.
  if (dup2(terminal_.get(), STDOUT_FILENO) >= 0) retry_interrupted([&] { return waitpid(child_, nullptr, 0); });
}

bool page(const std::function<void()>& write) {
  const Pager pager;
  try {
    write();
    flush_results();
    return true;
  } catch (const Error& error) {
    if (!pager.was_left(error)) throw;
    return false;
  }
}

}  // namespace stage::cli
