#include "sandbox/terminal.h"

#include <unistd.h>

#include <csignal>

// No result is checked here: a terminal can hang up at any moment, and then there is nothing to hand over or restore.
namespace stage::sandbox {
namespace {

Fd open_terminal() {
  return try_open_at(AT_FDCWD, "/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK);
}

sigset_t set_of(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

}  // namespace

void give_terminal_to(pid_t group) {
  if (const Fd tty = open_terminal()) tcsetpgrp(tty.get(), group);
}

Terminal::Terminal(bool attached) : tty_(attached ? open_terminal() : Fd()) {}

bool Terminal::is_in_foreground() const {
  return tty_ && tcgetpgrp(tty_.get()) == getpgrp();
}

void Terminal::lend() {
  if (!has_modes_) has_modes_ = tcgetattr(tty_.get(), &modes_) == 0;
  lent_ = true;
}

void Terminal::take_back() {
  if (std::exchange(lent_, false)) tcsetpgrp(tty_.get(), getpgrp());
}

void Terminal::restore_modes() const {
  if (has_modes_ && is_in_foreground()) tcsetattr(tty_.get(), TCSANOW, &modes_);
}

bool suspend(int signal, bool whole_group) {
  const sigset_t stopping = set_of(signal);
  kill(whole_group ? 0 : getpid(), signal);
  pthread_sigmask(SIG_UNBLOCK, &stopping, nullptr);
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  const sigset_t resuming = set_of(SIGCONT);
  const timespec no_wait{};
  return sigtimedwait(&resuming, nullptr, &no_wait) == SIGCONT;
}

}  // namespace stage::sandbox
