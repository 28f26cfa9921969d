#include "sandbox/keeper.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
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
#include "sandbox/proxy.h"
#include "sandbox/signals.h"
#include "sandbox/terminal.h"

namespace stage::sandbox {
namespace {

// Between SIGTERM and SIGKILL.
constexpr int64_t kGraceMs = 2000;

// One byte that carries a descriptor.
struct Parcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> rights{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = rights.data(), .msg_controllen = rights.size()};
};

// The socket stays in this network namespace whoever accepts on it, and so is the one way out.
void send_listener() {
  const Fd listener(check(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "create the proxy's socket"));
  const sockaddr_in address{AF_INET, htons(kProxyPort), {htonl(INADDR_LOOPBACK)}};
  check(bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind the proxy's socket");
  check(listen(listener.get(), SOMAXCONN), "listen on the proxy's socket");
  Parcel parcel;
  cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  *rights = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int fd = listener.get();
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  check(sendmsg(kControlDescriptor, &parcel.header, MSG_NOSIGNAL), "hand over the proxy's socket");
}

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
  explicit Keeper(const Message& start) : plan_(decode_plan(start.at(1))) {
    if (plan_.network == Network::proxy) send_listener();
    check(dup2(kErrorDescriptor, STDERR_FILENO), "pass standard error on");
    close(kErrorDescriptor);
    if (plan_.timeout_ms > 0) deadline_ms_ = monotonic_ms() + plan_.timeout_ms;
    command_ = check(fork(), "start the command");
    if (command_ == 0) become_command(plan_, start.at(2), start.at(3) == "1");
    (void)setpgid(command_, command_);  // The child does the same, and one of the two is first.
  }

  // Orphans come to us, so when we have no child left the run has no process left.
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

  // Returns the "ended" message, or nothing if the supervisor is gone.
  std::optional<Message> watch() {
    for (;;) {
      std::array<pollfd, 2> waits{{{signals_.fd(), POLLIN, 0}, {kControlDescriptor, POLLIN, 0}}};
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

  void obey(const Message& order) {
    if (order[0] == "signal") signal(std::stoi(order.at(1)));
    if (order[0] == "terminal") give_terminal_to(command_);
    if (order[0] == "end" && !ending_) end();
  }

  // To the command's group, as a terminal does.
  void signal(int number) const {
    if (getpgid(command_) != command_) kill(command_, number);
    kill(-command_, number);
  }

  // Asks the first time, and insists the second.
  void end() {
    signal(ending_ ? SIGKILL : SIGTERM);
    signal(SIGCONT);
    deadline_ms_ = ending_ ? std::nullopt : std::optional(monotonic_ms() + kGraceMs);
    ending_ = true;
  }

  const Plan plan_;
  const Signals signals_{SIGCHLD};
  pid_t command_ = 0;
  std::optional<int64_t> deadline_ms_;
  bool ending_ = false;
  bool timed_out_ = false;
};

}  // namespace

void keep() {
  try {
    // The command has our uid, and must not reach the control socket through /proc or ptrace.
    check(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "guard the keeper");
    check(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "adopt orphans");
    check(fcntl(kControlDescriptor, F_SETFD, FD_CLOEXEC), "find the supervisor");
    const auto start = receive_message(kControlDescriptor);
    const auto ended = start ? Keeper(*start).watch() : std::nullopt;
    if (ended) send_message(kControlDescriptor, *ended);
    _exit(0);
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "stage: %s\n", error.what());
    _exit(static_cast<int>(ExitCode::fatal));
  }
}

Fd receive_listener(int control) {
  Parcel parcel;
  const ssize_t size = retry_interrupted([&] { return recvmsg(control, &parcel.header, MSG_CMSG_CLOEXEC); });
  const cmsghdr* rights = size == 1 ? CMSG_FIRSTHDR(&parcel.header) : nullptr;
  int fd = -1;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return Fd(fd);
}

}  // namespace stage::sandbox
