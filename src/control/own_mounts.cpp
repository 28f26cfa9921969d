#include "control/own_mounts.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "control/mounts.h"

namespace stage::control {
namespace {

constexpr int kNamespaces = CLONE_NEWUSER | CLONE_NEWNS;
constexpr unsigned kRightToMount = CAP_TO_MASK(CAP_SYS_ADMIN);

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

long call_with(long number, Capabilities& capabilities) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  return syscall(number, &header, capabilities.data());
}

// A new user namespace grants every capability. We drop all but CAP_SYS_ADMIN, since the others would let the server
// ignore the modes of files.
void keep_only_the_right_to_mount() {
  Capabilities capabilities{{{.effective = kRightToMount, .permitted = kRightToMount}}};
  check(call_with(SYS_capset, capabilities), "drop capabilities");
}

[[noreturn]] void refuse(std::string_view reason) {
  throw Error(fmt::format("cannot mount a view: fusermount3 can gain no privileges here, and {}", reason),
              "let the container make user namespaces and mount in them; it needs no capability\n"
              "see how: /usr/share/doc/stage/fleets.md");
}

void write_setting(const std::string& name, const std::string& value) {
  const Fd file = try_open_at(AT_FDCWD, "/proc/self/" + name, O_WRONLY);
  if (!file || write(file.get(), value.data(), value.size()) < 0) {
    refuse(fmt::format("a user namespace's {} cannot be set: {}", name, errno_text(errno)));
  }
}

}  // namespace

bool needs_own_mounts() {
  if (geteuid() == 0) return false;
  if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 && prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN, 0, 0, 0) != 0) return false;
  Capabilities held{};
  check(call_with(SYS_capget, held), "read this process's capabilities");
  return (held[0].effective & kRightToMount) == 0;
}

void enter_own_mounts() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(kNamespaces) != 0) refuse("a user namespace cannot be made: " + errno_text(errno));
  write_setting("setgroups", "deny");
  write_setting("uid_map", fmt::format("{0} {0} 1", user));
  write_setting("gid_map", fmt::format("{0} {0} 1", group));
  keep_only_the_right_to_mount();
}

void require_own_workspace(const store::Stage& stage) {
  struct stat status {};
  check(stat(stage.workspace().c_str(), &status), "read", stage.workspace());
  if (status.st_uid == geteuid() && status.st_gid == getegid()) return;
  throw Error(fmt::format("{} belongs to {}:{}, and without the right to mount only files of {}:{} can be changed in a "
                          "view",
                          printable(stage.workspace()), status.st_uid, status.st_gid, geteuid(), getegid()),
              fmt::format("start the container with --user {}:{}, or work in a clone of your own", status.st_uid,
                          status.st_gid));
}

void reach_view(const store::Stage& stage, pid_t server, const std::string& mount_point) {
  if (is_mounted(stage, mount_point)) return;
  if (needs_own_mounts()) {
    const auto directory = real_path(".");
    const Fd process(static_cast<int>(syscall(SYS_pidfd_open, server, 0)));
    if (process && setns(process.get(), kNamespaces) == 0) {
      keep_only_the_right_to_mount();
      // setns() has changed our directory to /.
      if (directory) check(chdir(directory->c_str()), "return to", *directory);
      if (is_mounted(stage, mount_point)) return;
    }
  }
  // The mount point is an empty directory here, and what the run wrote to it would be in no stage.
  throw Error(fmt::format("stage '{}' is mounted in another mount namespace, so this run cannot join it", stage.name()),
              "try again when the other run has ended, or work beside it: stage run --new ...", ExitCode::error, EBUSY);
}

}  // namespace stage::control
