#include "sandbox/call_filter.h"

#include <linux/net.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <initializer_list>
#include <memory>

#include "base/error.h"
#include "sandbox/landlock.h"

namespace stage::sandbox {
namespace {

// The kernel ignores the upper 32 bits of an int argument, so the filter must ignore them too.
constexpr uint64_t kIntMask = 0xffffffff;
constexpr uint64_t kSocketTypeMask = 0xf;

scmp_arg_cmp argument_is(unsigned index, uint64_t value, uint64_t mask = kIntMask) {
  return {index, SCMP_CMP_MASKED_EQ, mask, value};
}

class Filter {
 public:
  Filter() {
    if (!filter_) throw_system_error("build the seccomp filter", {}, ENOMEM);
    // A system call through an ABI that is not added here kills the process.
    require(seccomp_attr_set(filter_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    // Before Linux 5.16, a filter would otherwise turn on the Speculative Store Bypass mitigation, which slows the
    // command.
    if (seccomp_api_get() >= 4) require(seccomp_attr_set(filter_.get(), SCMP_FLTATR_CTL_SSB, 1));
    if (seccomp_arch_native() == SCMP_ARCH_X86_64) require(seccomp_arch_add(filter_.get(), SCMP_ARCH_X86));
    if (seccomp_arch_native() == SCMP_ARCH_AARCH64) require(seccomp_arch_add(filter_.get(), SCMP_ARCH_ARM));
  }

  void refuse(int call, int reason, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    require(seccomp_rule_add_array(filter_.get(), SCMP_ACT_ERRNO(reason), call, conditions.size(), conditions.begin()));
  }
  // A filter cannot see the arguments of socketcall(2) on 32-bit x86, so there libseccomp refuses every family.
  void refuse_sockets(int family) { refuse(SCMP_SYS(socket), EACCES, {argument_is(0, family)}); }
  void load() { require(seccomp_load(filter_.get())); }

 private:
  static void require(int result) {
    if (result < 0) throw_system_error("install the seccomp filter", {}, -result);
  }

  std::unique_ptr<void, decltype(&seccomp_release)> filter_{seccomp_init(SCMP_ACT_ALLOW), &seccomp_release};
};

void refuse_sockets_without_namespace(Filter& filter, Network network) {
  if (network != Network::host) {
    // Netlink stays allowed: programs use it to list the machine's addresses, and it reaches no other host.
    for (int family = AF_UNIX + 1; family < AF_NETLINK; ++family) filter.refuse_sockets(family);
    filter.refuse(SCMP_SYS(socket), EACCES, {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  }
  if (landlock_version() >= kLandlockSockets) return;
  // This Landlock cannot keep the command from the stage's control socket, so Unix sockets are refused altogether. So
  // is a pair of datagram sockets, which can send to any address.
  filter.refuse_sockets(AF_UNIX);
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) {
    filter.refuse(SCMP_SYS(socketpair), EACCES, {argument_is(1, type, kSocketTypeMask)});
  }
  // socketcall(2) passes the type in memory, and libseccomp would compare the pointer instead. So it makes no pair at
  // all.
  filter.refuse(SCMP_SYS(socketcall), EACCES, {argument_is(0, SYS_SOCKETPAIR)});
}

void refuse_user_namespaces(Filter& filter) {
  const bool has_flags_second = seccomp_arch_native() == SCMP_ARCH_S390X;
  filter.refuse(SCMP_SYS(unshare), EPERM, {argument_is(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.refuse(SCMP_SYS(clone), EPERM, {argument_is(has_flags_second ? 1 : 0, CLONE_NEWUSER, CLONE_NEWUSER)});
  // clone3 passes its flags in memory, which a filter cannot read. ENOSYS makes programs fall back to clone.
  filter.refuse(SCMP_SYS(clone3), ENOSYS);
}

}  // namespace

void require_call_filters() {
  // A kernel that supports filters gets as far as reading the null pointer, and fails with EFAULT.
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr, 0, 0) != 0 && errno == EFAULT) return;
  throw Error("this kernel cannot filter system calls", "use one that was built with CONFIG_SECCOMP_FILTER");
}

void filter_system_calls(const Plan& plan) {
  Filter filter;
  for (const int request : {TIOCSTI, TIOCLINUX}) filter.refuse(SCMP_SYS(ioctl), EPERM, {argument_is(1, request)});
  // ENOSYS makes programs do without these calls. io_uring could make a socket without this filter seeing it.
  for (const int call : {SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(io_uring_setup)}) {
    filter.refuse(call, ENOSYS);
  }
  if (plan.isolation == Isolation::landlock) {
    refuse_sockets_without_namespace(filter, plan.network);
  } else if (plan.network != Network::host) {
    filter.refuse_sockets(AF_VSOCK);
  }
  if (plan.refuses_user_namespaces) refuse_user_namespaces(filter);
  filter.load();
}

}  // namespace stage::sandbox
