#include "sandbox/exec_keeper.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/path.h"
#include "base/socket.h"
#include "sandbox/command.h"
#include "sandbox/keeper.h"
#include "sandbox/parcel.h"
#include "sandbox/signals.h"

namespace stage::sandbox {
namespace {

// The time between SIGHUP and SIGKILL, once `stage exec` has gone.
constexpr int kGuestGraceMs = 2000;
constexpr size_t kFirstWord = 3;

// Makes a pseudo-terminal, sends both ends to `stage exec`, and returns the command's end.
Fd send_terminal(const Plan& plan) {
  // In a namespace the command could have replaced /dev/ptmx, which is a symlink there.
  const char* maker = plan.isolation == Isolation::namespaces ? "/dev/pts/ptmx" : "/dev/ptmx";
  const Fd ours = try_open_at(AT_FDCWD, maker, O_RDWR | O_NOCTTY);
  Fd theirs(ours && unlockpt(ours.get()) == 0 ? ioctl(ours.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1);
  if (theirs && ioctl(theirs.get(), TIOCSCTTY, 0) == 0) {
    send_parcel(kControlDescriptor, 0, {ours.get(), theirs.get()});
  } else {
    send_parcel(kControlDescriptor, static_cast<unsigned char>(errno));
  }
  return theirs;
}

void replace_variable(Plan& plan, const std::string& key, const std::string& value) {
  for (std::string& assignment : plan.environment) {
    if (assignment.starts_with(key + "=")) assignment = key + "=" + value;
  }
}

Plan plan_for(Plan plan, const Message& start) {
  const auto is_workspace = [](const Place& place) { return place.kind == Place::Kind::workspace; };
  const auto workspace = std::find_if(plan.places.begin(), plan.places.end(), is_workspace);
  if (workspace != plan.places.end()) plan.directory = join(workspace->path, start.at(1));
  replace_variable(plan, "PWD", plan.directory);
  if (!start.at(2).empty()) {
    std::erase_if(plan.environment, [](const std::string& assignment) { return assignment.starts_with("TERM="); });
    plan.environment.push_back("TERM=" + start[2]);
  }
  plan.command.assign(start.begin() + kFirstWord, start.end());
  return plan;
}

void signal_group(pid_t command, int number) {
  if (getpgid(command) != command) kill(command, number);
  kill(-command, number);
}

void watch(pid_t command, const Signals& signals) {
  for (bool has_verb = true;;) {
    std::array<pollfd, 2> waits{{{signals.fd(), POLLIN, 0}, {has_verb ? kControlDescriptor : -1, POLLIN, 0}}};
    const int ready =
        retry_interrupted([&] { return poll(waits.data(), waits.size(), has_verb ? -1 : kGuestGraceMs); });
    if (check(ready, "wait") == 0) return signal_group(command, SIGKILL);
    signals.take();
    int status = 0;
    if (waitpid(command, &status, WNOHANG | WUNTRACED) == command) {
      if (!WIFSTOPPED(status)) return send_message(kControlDescriptor, {"ended", std::to_string(status)});
      send_message(kControlDescriptor, {"stopped", std::to_string(WSTOPSIG(status))});
    }
    if (waits[1].revents == 0) continue;
    const auto order = receive_message(kControlDescriptor);
    has_verb = order.has_value();
    signal_group(command, order ? std::stoi(order->at(1)) : SIGHUP);
    if (!order) signal_group(command, SIGCONT);
  }
}

void execute_guest(const Plan& run, std::string_view host_namespaces) {
  check(setsid(), "start a session");
  auto start = receive_message(kControlDescriptor);
  Fd terminal;
  if (start && start->front() == "terminal") {
    terminal = send_terminal(run);
    start = receive_message(kControlDescriptor);
  }
  auto streams = start && start->size() > kFirstWord ? receive_parcel(kControlDescriptor) : std::nullopt;
  if (!streams) return;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    check(dup2(streams->descriptors.at(stream).get(), stream), "pass a stream on");
  }
  streams.reset();
  const Signals signals{SIGCHLD};
  const pid_t command = check(fork(), "start the command");
  if (command == 0) become_command(plan_for(run, *start), host_namespaces, static_cast<bool>(terminal));
  (void)setpgid(command, command);  // The child does this too, since either may run first.
  watch(command, signals);
}

}  // namespace

void keep_exec(const Plan& plan, std::string_view host_namespaces, int connection) {
  // No exception may unwind into the keeper's stack frames, which this forked process has copies of.
  try {
    check(dup3(connection, kControlDescriptor, O_CLOEXEC), "take the connection");
    closefrom(kControlDescriptor + 1);
    try {
      execute_guest(plan, host_namespaces);
    } catch (const Error& error) {
      send_message(kControlDescriptor, {"refused", error.what(), error.remedy().text()});
    }
  } catch (const std::exception&) {
    _exit(static_cast<int>(ExitCode::fatal));
  }
  _exit(0);
}

}  // namespace stage::sandbox
