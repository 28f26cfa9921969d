#include "sandbox/inner_terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"

// Few results are checked here: our terminal can hang up at any moment, and then there is nothing to show or restore.
namespace stage::sandbox {
namespace {

constexpr size_t kTerminalChunk = 4096;
// This is more than a terminal buffers. A limit is needed because a process that the command left behind may write
// forever.
constexpr int kMostLastChunks = 256;

}  // namespace

InnerTerminal::InnerTerminal(Fd master, Fd commands_end)
    : master_(std::move(master)),
      commands_end_(std::move(commands_end)),
      is_interactive_(isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1) {
  for (const int stream : {STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO}) {
    if (isatty(stream) == 1) screen_ = stream;
  }
  check(fcntl(master_.get(), F_SETFL, O_NONBLOCK), "set up a terminal");
  // While we are in the background, our terminal has the modes of the shell's line editor, which must not be copied.
  termios inner{};
  check(tcgetattr(is_interactive_ && is_in_foreground() ? screen_ : master_.get(), &inner), "examine a terminal");
  if (!is_interactive_) {
    inner.c_lflag &= ~(ECHO | ISIG);
    inner.c_oflag &= ~OPOST;
  }
  check(tcsetattr(master_.get(), TCSANOW, &inner), "set up a terminal");
  catch_up();
}

std::pair<pollfd, pollfd> InnerTerminal::waits() const {
  return {{reads_input_ && typed_.empty() ? STDIN_FILENO : -1, POLLIN, 0},
          {master_.get(), static_cast<short>(typed_.empty() ? POLLIN : POLLIN | POLLOUT), 0}};
}

void InnerTerminal::relay(short input_events, short inner_events) {
  if ((inner_events & POLLIN) != 0) show_some();
  // Poll again: a pager in the same pipeline may have read the keys meanwhile, and then our read would block.
  if (pollfd input{STDIN_FILENO, POLLIN, 0}; input_events != 0 && poll(&input, 1, 0) == 1) {
    std::array<char, kTerminalChunk> keys{};
    const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
    if (count > 0) typed_.assign(keys.data(), count);
    if (count == 0) typed_ = static_cast<char>(CEOF);
    reads_input_ = (input.revents & ~POLLIN) == 0 && (count >= 0 || errno == EAGAIN || errno == EINTR);
  }
  if (!typed_.empty()) typed_.erase(0, std::max<ssize_t>(write(master_.get(), typed_.data(), typed_.size()), 0));
}

void InnerTerminal::catch_up() {
  if (winsize size{}; ioctl(screen_, TIOCGWINSZ, &size) == 0) ioctl(master_.get(), TIOCSWINSZ, &size);
  reads_input_ = isatty(STDIN_FILENO) == 1 && is_in_foreground();
  if (!is_interactive_ || !reads_input_ || (!is_raw_ && tcgetattr(screen_, &modes_) != 0)) return;
  termios raw = modes_;
  cfmakeraw(&raw);
  is_raw_ = tcsetattr(screen_, TCSADRAIN, &raw) == 0;
}

void InnerTerminal::show_the_rest() {
  for (int chunks = 0; chunks < kMostLastChunks && show_some();) ++chunks;
  restore_modes();
}

// A terminal that is not our controlling terminal has no job control, so we count as its foreground.
bool InnerTerminal::is_in_foreground() const {
  const pid_t group = tcgetpgrp(screen_);
  return group < 0 || group == getpgrp();
}

bool InnerTerminal::show_some() const {
  std::array<char, kTerminalChunk> buffer{};
  const ssize_t count = read(master_.get(), buffer.data(), buffer.size());
  for (std::string_view rest(buffer.data(), std::max<ssize_t>(count, 0)); !rest.empty();) {
    pollfd room{screen_, POLLOUT, 0};
    const ssize_t written = write(screen_, rest.data(), rest.size());
    if (written < 0 && ((errno != EAGAIN && errno != EINTR) || poll(&room, 1, -1) < 0)) break;
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return count > 0;
}

void InnerTerminal::restore_modes() {
  if (std::exchange(is_raw_, false)) tcsetattr(screen_, TCSADRAIN, &modes_);
}

}  // namespace stage::sandbox
