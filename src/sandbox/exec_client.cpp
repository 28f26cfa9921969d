#include "sandbox/exec_client.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <tuple>

#include "base/socket.h"
#include "base/text.h"
#include "sandbox/inner_terminal.h"
#include "sandbox/parcel.h"
#include "sandbox/signals.h"
#include "sandbox/streams.h"
#include "sandbox/terminal.h"

namespace stage::sandbox {
namespace {

constexpr std::array kStreams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

class Exec {
 public:
  explicit Exec(Fd connection) : connection_(std::move(connection)) {}

  std::optional<Outcome> run(const std::string& prefix, const std::vector<std::string>& command) && {
    if (isatty(STDIN_FILENO) + isatty(STDOUT_FILENO) + isatty(STDERR_FILENO) > 0) ask_for_terminal();
    Message start{"start", prefix, terminal_ ? environment_variable("TERM").value_or("") : ""};
    start.insert(start.end(), command.begin(), command.end());
    std::vector<int> ends;
    for (const int stream : kStreams) {
      ends.push_back(terminal_ && isatty(stream) == 1 ? terminal_->commands_end() : streams_.for_command(stream));
    }
    send_message(connection_.get(), start);
    const bool has_ended = send_parcel(connection_.get(), 0, ends) && follow();
    if (terminal_) terminal_->show_the_rest();
    streams_.finish(has_ended && outcome_.end == Outcome::End::exited);
    return has_ended ? std::optional(std::move(outcome_)) : std::nullopt;
  }

 private:
  void ask_for_terminal() {
    send_message(connection_.get(), {"terminal"});
    auto ends = receive_parcel(connection_.get());
    if (!ends || ends->descriptors.size() != 2) {
      throw_system_error("make a terminal in the sandbox", {}, ends && ends->tag != 0 ? ends->tag : EPIPE);
    }
    terminal_.emplace(std::move(ends->descriptors[0]), std::move(ends->descriptors[1]));
  }

  // Relays until the command ends. False if the keeper closed the connection without reporting the end.
  bool follow() {
    for (;;) {
      std::array<pollfd, 4> waits{{{connection_.get(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}, {-1}, {-1}}};
      if (terminal_) std::tie(waits[2], waits[3]) = terminal_->waits();
      check(retry_interrupted([&] { return poll(waits.data(), waits.size(), -1); }), "wait for the command");
      if (terminal_) terminal_->relay(waits[2].revents, waits[3].revents);
      if (const int signal = waits[1].revents != 0 ? signals_.take() : 0) pass_on(signal);
      if (waits[0].revents == 0) continue;
      const auto message = receive_message(connection_.get());
      if (!message) return false;
      if (note(*message)) return true;
    }
  }

  // Handles a message from the keeper. True if it is the last one.
  bool note(const Message& message) {
    if (message[0] == "refused") throw Error(message.at(1), message.at(2));
    if (message[0] == "stopped") follow_stop();
    if (message[0] == "unexecutable")
      outcome_ = {.end = Outcome::End::unexecutable, .number = std::stoi(message.at(1))};
    if (message[0] != "ended") return message[0] == "unexecutable";
    const int status = std::stoi(message.at(1));
    outcome_ = {.end = WIFEXITED(status) ? Outcome::End::exited : Outcome::End::signaled,
                .number = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)};
    return true;
  }

  void pass_on(int signal) {
    if (signal == SIGWINCH || signal == SIGCONT) {
      if (terminal_) terminal_->catch_up();
    } else if (signal != SIGPIPE && signal != SIGTTIN && signal != SIGTTOU) {
      asked_to_stop_ = asked_to_stop_ || signal == SIGTSTP;
      send_signal(signal);
    }
  }

  // The user's shell sees only this process, so this process stops when the command does.
  void follow_stop() {
    const bool by_key = terminal_ && terminal_->has_the_keys();
    if (!std::exchange(asked_to_stop_, false) && !by_key) return;
    if (terminal_) terminal_->show_the_rest();
    suspend(SIGTSTP, by_key);
    if (terminal_) terminal_->catch_up();
    send_signal(SIGCONT);
  }

  void send_signal(int signal) const {
    try {
      send_message(connection_.get(), {"signal", std::to_string(signal)});
    } catch (const Error& error) {
      // If the keeper is gone, the next read notices.
      if (error.cause() != EPIPE && error.cause() != ECONNRESET) throw;
    }
  }

  const Fd connection_;
  const Signals signals_{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                         SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
  Streams streams_{true};
  std::optional<InnerTerminal> terminal_;
  Outcome outcome_;
  bool asked_to_stop_ = false;
};

}  // namespace

std::optional<Outcome> execute_in_sandbox(Fd connection, const std::string& prefix,
                                          const std::vector<std::string>& command) {
  return Exec(std::move(connection)).run(prefix, command);
}

}  // namespace stage::sandbox
