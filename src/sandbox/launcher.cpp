#include "sandbox/launcher.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/keeper.h"
#include "sandbox/landlock.h"

namespace stage::sandbox {
namespace {

using Descriptors = std::array<int, kLinkDescriptor + 1>;

std::vector<std::string> command_for(const Plan& plan) {
  if (plan.isolation != Isolation::namespaces) return {own_program(), std::string(kKeeperArgument)};
  if (landlock_version() >= kLandlockSockets) return bubblewrap_command(plan, own_program());
  Plan covered = plan;
  hide_listed_sockets(covered.places, read_file_if_present("/proc/net/unix").value_or(""));
  return bubblewrap_command(covered, own_program());
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

// The child has these descriptors and no others, a process group of its own, and every signal blocked.
pid_t spawn(const std::vector<std::string>& command, const Descriptors& descriptors, bool attached) {
  const auto require = [&](int failure) {
    if (failure != 0) throw_system_error("run", command[0], failure);
  };
  posix_spawn_file_actions_t actions;
  require(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> own_actions(
      &actions, &posix_spawn_file_actions_destroy);
  // Each descriptor is first copied above all the targets, so that none is overwritten before it is used.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Fd> copies;
  for (int target = 0; target < count; ++target) {
    copies.emplace_back(check(fcntl(descriptors.at(target), F_DUPFD_CLOEXEC, count), "copy a descriptor"));
    require(posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target));
  }
  require(posix_spawn_file_actions_addclosefrom_np(&actions, count));

  posix_spawnattr_t attributes;
  require(posix_spawnattr_init(&attributes));
  const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> own_attributes(&attributes,
                                                                                       &posix_spawnattr_destroy);
  sigset_t signals;
  sigfillset(&signals);
  require(posix_spawnattr_setsigmask(&attributes, &signals));
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  require(posix_spawnattr_setsigdefault(&attributes, &signals));
  require(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                    (attached ? POSIX_SPAWN_SETPGROUP : POSIX_SPAWN_SETSID)));

  // The command's own variables, LD_PRELOAD among them, must not reach the keeper.
  std::vector<std::string> environment;
  if (const auto path = environment_variable("LD_LIBRARY_PATH")) environment.push_back("LD_LIBRARY_PATH=" + *path);
  pid_t child = 0;
  require(posix_spawn(&child, command[0].c_str(), &actions, &attributes, pointers_to(command).data(),
                      pointers_to(environment).data()));
  return child;
}

}  // namespace

std::string own_program() {
  if (auto path = real_path("/proc/self/exe")) return *path;
  throw Error("the file that this `stage` was started from has been replaced or removed", "run the command again");
}

Launcher::Launcher(const Plan& plan, const Streams& streams, bool attached) {
  auto [control, keepers_control] = make_socket_pair();
  auto [link, keepers_link] = make_socket_pair();
  control_ = std::move(control);
  link_ = std::make_shared<KeeperLink>(std::move(link));
  Pipe complaints = make_pipe();
  complaints_ = std::move(complaints.reader);
  pid_ = spawn(command_for(plan),
               {streams.for_command(STDIN_FILENO), streams.for_command(STDOUT_FILENO), complaints.writer.get(),
                keepers_control.get(), streams.for_command(STDERR_FILENO), keepers_link.get()},
               attached);
}

Launcher::~Launcher() {
  control_.reset();
  link_->close();
  retry_interrupted([&] { return waitpid(pid_, nullptr, is_abandoned_ ? WNOHANG : 0); });
}

std::string Launcher::complaint() const {
  return read_to_end(complaints_.get());
}

}  // namespace stage::sandbox
