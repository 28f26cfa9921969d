#include "sandbox/controls.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "sandbox/call_filter.h"
#include "sandbox/landlock.h"
#include "sandbox/layout.h"

namespace stage::sandbox {
namespace {

using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

void transfer_capabilities(long call, CapabilitySets& sets) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  check(syscall(call, &header, sets.data()), "drop capabilities");
}

void drop_privileges() {
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up privileges");
  // The loop ends after the last capability. It ends at once for a user who may not change the bounding set, and who
  // can gain nothing from that set.
  for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;
  CapabilitySets none{};
  transfer_capabilities(SYS_capset, none);
}

bool lacks_capabilities() {
  CapabilitySets sets{};
  transfer_capabilities(SYS_capget, sets);
  return std::all_of(sets.begin(), sets.end(), [](const auto& set) { return (set.permitted | set.inheritable) == 0; });
}

// Returns a name such as "net:[4026531840]".
std::string namespace_of(std::string_view kind) {
  return symlink_target_or_empty(fmt::format("/proc/self/ns/{}", kind));
}

bool shows_workspace_as_view(const Plan& plan) {
  return std::any_of(plan.places.begin(), plan.places.end(), [](const Place& place) {
    struct statfs status {};
    return place.kind == Place::Kind::workspace && statfs(place.path.c_str(), &status) == 0 &&
           status.f_type == FUSE_SUPER_MAGIC;
  });
}

bool mounts_hold(const Plan& plan) {
  struct statvfs root {};
  check(statvfs("/", &root), "examine", "/");
  return shows_workspace_as_view(plan) && ((root.f_flag & ST_RDONLY) != 0 || plan.places.front().takes_writes()) &&
         !try_open_at(AT_FDCWD, plan.canary, O_PATH);
}

bool landlock_holds(const Plan& plan) {
  if (plan.isolation == Isolation::landlock) {
    return shows_workspace_as_view(plan) && !try_open_at(AT_FDCWD, plan.canary, O_RDONLY);
  }
  // Landlock refuses this with EACCES. Without Landlock the kernel would refuse it with EPERM, for lack of the
  // capability.
  return mknod("/dev/probe", S_IFBLK, 0) != 0 && errno == EACCES;
}

bool holds(Control control, const Plan& plan, std::string_view host_namespaces) {
  const auto has_own = [&](std::string_view kind) {
    return host_namespaces.find(namespace_of(kind)) == std::string_view::npos;
  };
  switch (control) {
    case Control::mount_namespace:
      return has_own("mnt") && mounts_hold(plan);
    case Control::pid_namespace:
      return has_own("pid");
    case Control::ipc_namespace:
      return has_own("ipc");
    case Control::network_namespace:
      return has_own("net");
    case Control::landlock:
      return landlock_holds(plan);
    case Control::no_capabilities:
      return lacks_capabilities();
    case Control::no_new_privileges:
      return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
    case Control::terminal_filter:
      return ioctl(-1, TIOCSTI, nullptr) != 0 && errno == EPERM;  // EBADF without the filter
    case Control::socket_filter:
      return !Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) && errno == EACCES;
    case Control::user_namespace_filter:
      return unshare(CLONE_NEWUSER | CLONE_PTRACE) != 0 && errno == EPERM;  // EINVAL without the filter
    case Control::resource_limits:
      break;
  }
  return false;
}

void require(Control control, const Plan& plan, std::string_view host_namespaces) {
  if (holds(control, plan, host_namespaces)) return;
  throw Error(fmt::format("the sandbox was set up, but {} does not hold in it", name_of(control)),
              "see what this machine offers: stage doctor");
}

}  // namespace

std::string_view name_of(Control control) {
  constexpr std::array<std::string_view, 11> kNames{"linux-mount-namespace",
                                                    "linux-pid-namespace",
                                                    "linux-ipc-namespace",
                                                    "linux-network-namespace",
                                                    "linux-landlock",
                                                    "no-capabilities",
                                                    "no-new-privileges",
                                                    "seccomp-terminal-filter",
                                                    "seccomp-socket-filter",
                                                    "posix-rlimit",
                                                    "seccomp-user-namespace-filter"};
  return kNames.at(static_cast<size_t>(control));
}

std::vector<Control> controls_of(const Plan& plan) {
  std::vector<Control> controls;
  const bool has_namespaces = plan.isolation == Isolation::namespaces;
  if (has_namespaces) controls = {Control::mount_namespace, Control::pid_namespace, Control::ipc_namespace};
  if (plan.isolation != Isolation::none) {
    if (plan.network != Network::host) {
      controls.push_back(has_namespaces ? Control::network_namespace : Control::socket_filter);
    }
    if (!has_namespaces || landlock_version() >= kLandlockRenames) controls.push_back(Control::landlock);
    controls.insert(controls.end(), {Control::no_capabilities, Control::no_new_privileges, Control::terminal_filter});
    if (plan.refuses_user_namespaces) controls.push_back(Control::user_namespace_filter);
  }
  if (!plan.limits.empty()) controls.push_back(Control::resource_limits);
  return controls;
}

std::string describe_namespaces() {
  return namespace_of("mnt") + namespace_of("pid") + namespace_of("ipc") + namespace_of("net");
}

void require_own_network(const Plan& plan, std::string_view host_namespaces) {
  if (plan.has_own_network()) require(Control::network_namespace, plan, host_namespaces);
}

void impose_shared_controls(const Plan& plan) {
  if (plan.isolation != Isolation::namespaces || landlock_version() < kLandlockRenames) return;
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up privileges");
  restrict_with_landlock(plan);
}

std::vector<Control> impose_controls(const Plan& plan, std::string_view host_namespaces) {
  std::vector<Control> controls = controls_of(plan);
  std::erase(controls, Control::resource_limits);
  if (plan.isolation == Isolation::none) return controls;
  drop_privileges();
  if (plan.isolation == Isolation::landlock) restrict_with_landlock(plan);
  filter_system_calls(plan);
  for (const Control control : controls) require(control, plan, host_namespaces);
  return controls;
}

}  // namespace stage::sandbox
