#include "sandbox/sandbox.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/clock.h"
#include "base/codec.h"
#include "base/files.h"
#include "base/mount_table.h"
#include "base/socket.h"
#include "base/text.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/gateway.h"
#include "sandbox/keeper.h"
#include "sandbox/landlock.h"
#include "sandbox/launcher.h"
#include "sandbox/layout.h"
#include "sandbox/live_server.h"
#include "sandbox/signals.h"
#include "sandbox/ssh_agent.h"
#include "sandbox/terminal.h"

namespace stage::sandbox {
namespace {

constexpr int kMostLaunches = 30;
// Twice the keeper's time between SIGTERM and SIGKILL.
constexpr int64_t kTimeToEndMs = 4000;

bool asks_for_terminal(int signal) {
  return signal == SIGTTIN || signal == SIGTTOU;
}

// True if the mount table has changed since `table` was opened.
bool has_changed(const Fd& table) {
  pollfd change{table.get(), POLLPRI, 0};
  return poll(&change, 1, 0) == 1;
}

}  // namespace

class Sandbox::Supervisor {
 public:
  explicit Supervisor(bool attached) : attached_(attached), terminal_(attached) {}

  Outcome run(Plan wanted) {
    plan_ = std::move(wanted);
    if (plan_.isolation == Isolation::namespaces) check_mount_points(plan_.places);
    if (auto obstacle = plan_.isolation == Isolation::landlock ? landlock_obstacle() : std::nullopt)
      throw Error(*obstacle);
    std::optional<SshAgentRelay> ssh_agent;
    if (plan_.openings.ssh_agent) ssh_agent.emplace(plan_.lent_ssh_agent, plan_.ssh_agent);
    Streams streams(attached_);
    for (int launches = 1;; ++launches) {
      // bubblewrap gives up if a mount that it is copying vanishes, as another stage's view may.
      const Fd mounts = watch_mount_table();
      launcher_.emplace(plan_, streams, attached_);
      if (start()) break;
      if (refusal_) throw Error(*refusal_);
      const std::string complaint = launcher_->complaint();
      if (plan_.isolation != Isolation::namespaces) throw Error("cannot start the command: " + printable(complaint));
      const bool may_go_better = drop_vanished(plan_.places) || has_changed(mounts);
      if (launches == kMostLaunches || !may_go_better) throw bubblewrap_failure(complaint);
    }
    const bool cut_short = outcome_.end == Outcome::End::signaled || outcome_.end == Outcome::End::timed_out;
    if (cut_short) terminal_.restore_modes();
    outcome_.output = streams.finish(!cut_short);
    if (ssh_agent) outcome_.ssh_agent = ssh_agent->traffic();
    remove_run_files();
    return std::move(outcome_);
  }

 private:
  // Starts the command and supervises it until it ends. False if it never started.
  bool start() {
    // In a pipeline the other members need the terminal too, so there the command gets it only when it tries to use it.
    wants_terminal_ = isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1;
    if (wants_terminal_ && terminal_.is_in_foreground()) terminal_.lend();
    order({"start", encode(plan_), describe_namespaces(), terminal_.is_lent() ? "1" : "0"});
    supervise();
    terminal_.take_back();
    close_doors();
    return confirmed_;
  }

  // Opens the gateway and the live socket before the command starts, so that it finds them ready.
  void open_doors() {
    KeeperLink& keeper = *launcher_->link();
    try {
      if (plan_.has_own_network()) open_gateway();
      live_server_.emplace(plan_, keeper, gateway_ ? &*gateway_ : nullptr);
      if (plan_.openings.ssh_agent)
        say("lending your ssh agent: the command can sign with its keys, and cannot read them");
      keeper.start_command();
    } catch (const Error& error) {
      // If the keeper has failed, its own reason arrives later and replaces this one.
      refusal_.emplace(error);
      keeper.close();
    }
  }

  void open_gateway() {
    gateway_.emplace(launcher_->link(), plan_.hosts, plan_.openings.forwarded);
    if (gateway_->shortcoming() && plan_.network == Network::proxy) {
      say(fmt::format("warning: {}; only programs that read HTTPS_PROXY reach the allowed hosts",
                      *gateway_->shortcoming()));
    }
    for (const Publication& wanted : plan_.openings.published) {
      const Publication made = gateway_->publish(wanted);
      if (wanted.host_port == 0) say(fmt::format("port {} is at http://{}", made.port, made.address()));
    }
  }

  void close_doors() {
    launcher_->link()->close();
    if (gateway_) outcome_.traffic = gateway_->finish();
    if (live_server_) outcome_.execs = live_server_->execs();
    live_server_.reset();
    gateway_.reset();
  }

  void remove_run_files() const {
    try {
      remove_tree(plan_.run_files);
    } catch (const Error&) {
      // The files are removed anyway with the stage's temporary directory, when the stage is unmounted.
    }
  }

  void say(const std::string& message) const {
    if (plan_.say != nullptr) plan_.say(message, {});
  }

  // The supervisor has a deadline of its own. Even SIGKILL does not end a process that waits for a stopped server or a
  // paused view, so the keeper may never report a timeout. Such a process runs no more code, and is left behind.
  int time_left_ms() const {
    if (plan_.timeout_ms == 0) return -1;
    const int64_t passed = (monotonic_ns() - started_ns_) / 1'000'000;
    return static_cast<int>(std::clamp<int64_t>(plan_.timeout_ms + kTimeToEndMs - passed, 0, INT_MAX));
  }

  void supervise() {
    started_ns_ = monotonic_ns();
    // This outcome stands if the keeper dies before it reports another.
    outcome_ = {.end = Outcome::End::signaled, .number = SIGKILL};
    for (;;) {
      std::array<pollfd, 2> waits{{{signals_.fd(), POLLIN, 0}, {launcher_->control(), POLLIN, 0}}};
      const int ready = retry_interrupted([&] { return poll(waits.data(), waits.size(), time_left_ms()); });
      if (check(ready, "wait for the command") == 0 && time_left_ms() == 0) {
        launcher_->abandon();
        return note_end(SIGKILL, true);
      }
      if (const int signal = waits[0].revents != 0 ? signals_.take() : 0) pass_on(signal);
      if (waits[1].revents == 0) continue;
      const auto message = receive_message(launcher_->control());
      if (!message) return;
      if (message->front() == "ended") return note_end(std::stoi(message->at(1)), message->at(2) == "1");
      note(*message);
    }
  }

  void note(const Message& message) {
    if (message[0] == "ready") {
      open_doors();
    } else if (message[0] == "confirmed") {
      confirmed_ = true;
      started_ns_ = monotonic_ns();
      for (const char control : message.at(1)) outcome_.confirmed.push_back(static_cast<Control>(control));
      Decoder decoder(message.at(2));
      outcome_.limits = decode_limits(decoder);
    } else if (message[0] == "refused") {
      refusal_.emplace(message.at(1), message.at(2));
    } else if (message[0] == "unexecutable") {
      outcome_.end = Outcome::End::unexecutable;
      outcome_.number = std::stoi(message.at(1));
    } else if (message[0] == "stopped") {
      follow_stop(std::stoi(message.at(1)));
    }
  }

  void note_end(int status, bool timed_out) {
    if (timed_out && !confirmed_) refusal_.emplace("the timeout passed before the command could start");
    if (outcome_.end == Outcome::End::unexecutable) return;
    outcome_.number = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    outcome_.end = WIFEXITED(status) ? Outcome::End::exited : Outcome::End::signaled;
    if (timed_out) outcome_.end = Outcome::End::timed_out;
    // Ctrl-C reached only the command's process group. A script that runs us must get it too.
    if (terminal_.is_lent() && outcome_.end == Outcome::End::signaled && outcome_.number == SIGINT) kill(0, SIGINT);
  }

  void pass_on(int signal) {
    if (signal == SIGPIPE) return;  // from a write of our own
    if (!attached_) {
      if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) order({"end"});
    } else if (signal == SIGCONT) {
      resume();
    } else if (!asks_for_terminal(signal)) {
      asked_to_stop_ = asked_to_stop_ || signal == SIGTSTP;
      send_signal(signal);
    } else if (terminal_.is_lent()) {
      // Another member of our pipeline, such as a pager, has been stopped for using the terminal.
      terminal_.take_back();
      wants_terminal_ = false;
      kill(0, SIGCONT);
    } else {
      asked_to_stop_ = true;
      send_signal(SIGTSTP);
    }
  }

  // The user's shell sees only this process, so this process stops when the command does.
  void follow_stop(int signal) {
    const bool asks = asks_for_terminal(signal) && terminal_.exists();
    const bool had_terminal = terminal_.is_lent();
    if (!asks && !had_terminal && !asked_to_stop_) return;
    asked_to_stop_ = false;
    wants_terminal_ = wants_terminal_ || asks;
    terminal_.take_back();
    if (!asks || !terminal_.is_in_foreground()) {
      const bool was_stopped = suspend(asks ? signal : SIGTSTP, asks || had_terminal);
      // No shell will ever bring us to the foreground, so the command gets SIGHUP, as an orphaned job does from the
      // kernel.
      if (asks && !was_stopped) send_signal(SIGHUP);
    }
    resume();
  }

  void resume() {
    if (wants_terminal_ && terminal_.is_in_foreground()) {
      terminal_.lend();
      order({"terminal"});
    }
    send_signal(SIGCONT);
  }

  void send_signal(int signal) { order({"signal", std::to_string(signal)}); }

  void order(const Message& message) {
    try {
      send_message(launcher_->control(), message);
    } catch (const Error& error) {
      // If the keeper is gone, the next read notices.
      if (error.cause() != EPIPE && error.cause() != ECONNRESET) throw;
    }
  }

  const bool attached_;
  const Signals signals_{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                         SIGPIPE, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH};
  Terminal terminal_;
  Plan plan_;
  std::optional<Launcher> launcher_;
  std::optional<Gateway> gateway_;
  std::optional<LiveServer> live_server_;
  Outcome outcome_;
  std::optional<Error> refusal_;
  int64_t started_ns_ = 0;
  bool confirmed_ = false;
  bool wants_terminal_ = false;
  bool asked_to_stop_ = false;
};

int Outcome::exit_code() const {
  switch (end) {
    case End::exited:
      return number;
    case End::signaled:
      return 128 + number;
    case End::timed_out:
      return static_cast<int>(ExitCode::timeout);
    case End::unexecutable:
      break;
  }
  return static_cast<int>(number == ENOENT || number == ENOTDIR ? ExitCode::not_found : ExitCode::not_executable);
}

Sandbox::Sandbox(bool attached) : supervisor_(std::make_unique<Supervisor>(attached)) {}

Sandbox::~Sandbox() = default;

Outcome Sandbox::run(const Plan& plan) {
  return supervisor_->run(plan);
}

}  // namespace stage::sandbox
