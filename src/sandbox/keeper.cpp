#include "sandbox/keeper.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <sstream>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/socket.h"
#include "sandbox/command.h"
#include "sandbox/controls.h"
#include "sandbox/exec_keeper.h"
#include "sandbox/keeper_link.h"
#include "sandbox/parcel.h"
#include "sandbox/signals.h"
#include "sandbox/terminal.h"

namespace stage::sandbox {
namespace {

// The time between SIGTERM and SIGKILL.
constexpr int64_t kGraceMs = 2000;

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  for (const auto& entry : list_directory("/proc")) {
    const Fd file = try_open_at(AT_FDCWD, fmt::format("/proc/{}/stat", entry.name), O_RDONLY);
    std::array<char, 256> text{};
    if (!file || std::isdigit(entry.name[0]) == 0 || read(file.get(), text.data(), text.size() - 1) <= 0) continue;
    // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
    const char* name_end = std::strrchr(text.data(), ')');
    char state = 0;
    pid_t parent = 0;
    if (name_end != nullptr && std::istringstream(name_end + 1) >> state >> parent && parent == getpid()) {
      children.push_back(std::stoi(entry.name));
    }
  }
  return children;
}

int64_t monotonic_ms() {
  return monotonic_ns() / 1'000'000;
}

class Keeper {
 public:
  explicit Keeper(const Message& start)
      : plan_(decode_plan(start.at(1))), host_namespaces_(start.at(2)), takes_terminal_(start.at(3) == "1") {}

  // False if the supervisor has given up, or if starting failed and the supervisor has been told why.
  bool start_command() {
    try {
      require_own_network(plan_, host_namespaces_);
      check(dup2(kErrorDescriptor, STDERR_FILENO), "pass standard error on");
      close(kErrorDescriptor);
      impose_shared_controls(plan_);
      send_message(kControlDescriptor, {"ready"});
      for (auto service = serve(); service != Service::start; service = serve()) {
        if (!service) return false;
      }
      if (plan_.timeout_ms > 0) deadline_ms_ = monotonic_ms() + plan_.timeout_ms;
      command_ = check(fork(), "start the command");
    } catch (const Error& error) {
      send_message(kControlDescriptor, {"refused", error.what(), error.remedy().text()});
      return false;
    }
    if (command_ == 0) become_command(plan_, host_namespaces_, takes_terminal_);
    (void)setpgid(command_, command_);  // The child does this too, since either may run first.
    return true;
  }

  // Kills every process of the run. The keeper adopts all orphans, so the run has no process left once the keeper has
  // no child.
  ~Keeper() {
    while (waitpid(-1, nullptr, WNOHANG | __WALL) >= 0) {
      if (is_init()) {
        kill(-1, SIGKILL);
      } else {
        for (const pid_t child : own_children()) kill(child, SIGKILL);
      }
      waitpid(-1, nullptr, __WALL);
    }
  }

  // Returns the "ended" message, or nullopt if the supervisor is gone.
  std::optional<Message> watch() {
    for (int link = kLinkDescriptor;;) {
      std::array<pollfd, 3> waits{{{signals_.fd(), POLLIN, 0}, {kControlDescriptor, POLLIN, 0}, {link, POLLIN, 0}}};
      check(retry_interrupted([&] { return poll(waits.data(), waits.size(), time_left_ms()); }), "wait");
      if (waits[0].revents != 0) {
        signals_.take();
        if (const auto status = reap()) return Message{"ended", std::to_string(*status), timed_out_ ? "1" : "0"};
      }
      if (waits[1].revents != 0) {
        const auto order = receive_message(kControlDescriptor);
        if (!order) return std::nullopt;
        obey(*order);
      }
      if (waits[2].revents != 0 && !serve()) link = -1;
      if (time_left_ms() == 0) {
        timed_out_ = timed_out_ || !ending_;
        end();
      }
    }
  }

 private:
  bool is_init() const { return plan_.isolation == Isolation::namespaces && getpid() == 1; }

  int time_left_ms() const {
    return deadline_ms_ ? static_cast<int>(std::clamp<int64_t>(*deadline_ms_ - monotonic_ms(), 0, INT_MAX)) : -1;
  }

  std::optional<int> reap() const {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      if (child != command_) continue;
      if (!WIFSTOPPED(status)) return status;
      send_message(kControlDescriptor, {"stopped", std::to_string(WSTOPSIG(status))});
    }
    return std::nullopt;
  }

  // Serves one request on the link. Returns which service was asked for, or nullopt once the link is closed.
  std::optional<Service> serve() const {
    const auto parcel = receive_parcel(kLinkDescriptor);
    if (!parcel) return std::nullopt;
    const auto service = static_cast<Service>(parcel->tag);
    if (service == Service::exec) {
      // If the fork fails, `stage exec` finds its connection closed.
      if (!parcel->descriptors.empty() && fork() == 0) keep_exec(plan_, host_namespaces_, parcel->descriptors[0].get());
    } else if (service != Service::start) {
      answer_with_socket(kLinkDescriptor, service);
    }
    return service;
  }

  void obey(const Message& order) {
    if (order[0] == "signal") signal(std::stoi(order.at(1)));
    if (order[0] == "terminal") give_terminal_to(command_);
    if (order[0] == "end" && !ending_) end();
  }

  // Signals the command's whole process group, as a terminal does.
  void signal(int number) const {
    if (getpgid(command_) != command_) kill(command_, number);
    kill(-command_, number);
  }

  // Sends SIGTERM on the first call, and SIGKILL on the second.
  void end() {
    signal(ending_ ? SIGKILL : SIGTERM);
    signal(SIGCONT);
    deadline_ms_ = ending_ ? std::nullopt : std::optional(monotonic_ms() + kGraceMs);
    ending_ = true;
  }

  const Plan plan_;
  const std::string host_namespaces_;
  const bool takes_terminal_;
  const Signals signals_{SIGCHLD};
  pid_t command_ = 0;
  std::optional<int64_t> deadline_ms_;
  bool ending_ = false;
  bool timed_out_ = false;
};

// Returns the "ended" message, once no process of the run is left.
std::optional<Message> keep_command(const Message& start) {
  Keeper keeper(start);
  return keeper.start_command() ? keeper.watch() : std::nullopt;
}

}  // namespace

void keep() {
  try {
    // The command has our uid, and must not reach our socket to the supervisor through /proc or ptrace.
    check(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "guard the keeper");
    check(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "adopt orphans");
    for (const int fd : {kControlDescriptor, kLinkDescriptor})
      check(fcntl(fd, F_SETFD, FD_CLOEXEC), "find the supervisor");
    const auto start = receive_message(kControlDescriptor);
    const auto ended = start ? keep_command(*start) : std::nullopt;
    if (ended) send_message(kControlDescriptor, *ended);
    _exit(0);
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "stage: %s\n", error.what());
    _exit(static_cast<int>(ExitCode::fatal));
  }
}

}  // namespace stage::sandbox
