#include "stager/run/prerequisites.h"

#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <functional>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "control/mounts.h"
#include "control/own_mounts.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/call_filter.h"
#include "sandbox/landlock.h"
#include "stager/git/libgit2.h"
#include "store/stage.h"
#include "telemetry/collector.h"

namespace stage::run {
namespace {

// Each probe returns a description of what it found, or throws Error.

std::string probe_fuse() {
  if (auto obstacle = control::fuse_obstacle()) throw Error(*obstacle);
  if (control::needs_own_mounts()) {
    control::enter_own_mounts();  // A run does this too, so the later probes see what a run would.
    return fmt::format("/dev/fuse, libfuse {}; for run only, in a user namespace", fusefs::libfuse_version());
  }
  return fmt::format("/dev/fuse, {}libfuse {}", geteuid() == 0 ? "" : "fusermount3, ", fusefs::libfuse_version());
}

std::string probe_mount(fusefs::KernelFeatures& features) {
  if (control::fuse_obstacle() || (geteuid() != 0 && control::mtab_obstacle()))
    throw Error("no mount was tried", "mend what is missing above");
  features = fusefs::try_mount();
  return "a trial view was mounted and unmounted";
}

std::string probe_mtab() {
  if (auto obstacle = control::mtab_obstacle()) throw Error(*obstacle);
  return "/etc/mtab";
}

std::string probe_state() {
  const std::string home = store::state_home();
  std::string nearest = home;
  while (!exists(nearest)) nearest = std::string(parent_of(nearest));
  if (access(join(nearest, ".").c_str(), W_OK | X_OK) == 0) return printable(home);
  throw Error(fmt::format("cannot write to {}: {}", printable(nearest), errno_text(errno)),
              "set STAGE_HOME to a directory of your own");
}

std::string probe_libgit2() {
  stager::git();
  return "version " LIBGIT2_VERSION;
}

std::string probe_libcurl() {
  return "version " + telemetry::libcurl_version();
}

std::string probe_bubblewrap() {
  const std::string program = sandbox::find_bubblewrap();
  const std::string version = run_program({"bwrap", "--version"}).output;
  return printable(fmt::format("{} ({})", program, version.substr(0, version.find('\n'))));
}

std::string probe_namespaces() {
  sandbox::try_bubblewrap();
  return "mount, pid, ipc and network";
}

std::string probe_seccomp() {
  sandbox::require_call_filters();
  return "system call filters";
}

std::string probe_landlock() {
  if (auto obstacle = sandbox::landlock_obstacle()) throw Error(*obstacle);
  const int version = sandbox::landlock_version();
  return fmt::format("version {}{}", version,
                     version < sandbox::kLandlockSockets ? ", which cannot refuse socket files" : "");
}

std::string probe_inotify() {
  if (Fd(inotify_init1(IN_CLOEXEC))) {
    const std::string most = read_file_if_present("/proc/sys/fs/inotify/max_user_watches").value_or("?");
    return fmt::format("up to {} directories", most.substr(0, most.find('\n')));
  }
  throw Error(fmt::format("cannot watch directories: {}", errno_text(errno)),
              "allow more: sudo sysctl fs.inotify.max_user_instances=1024");
}

}  // namespace

std::vector<Prerequisite> check_prerequisites(fusefs::KernelFeatures& features) {
  std::vector<Prerequisite> findings;
  const auto add = [&](Prerequisite finding, const std::function<std::string()>& probe) {
    try {
      finding.detail = probe();
      finding.found = true;
    } catch (const Error& error) {
      finding.detail = error.what();
      finding.remedy = error.remedy().text();
    }
    findings.push_back(std::move(finding));
  };
  add({"fuse", "mount and run", true}, probe_fuse);
  add({"mtab", "unmounting, unless you are root", geteuid() != 0}, probe_mtab);
  add({"mount", "mount and run, and to tell the speed levers", true}, [&] { return probe_mount(features); });
  add({"state", "every stage", true}, probe_state);
  add({"libgit2", "status, diff and apply", true}, probe_libgit2);
  add({"bubblewrap", "run", true}, probe_bubblewrap);
  add({"namespaces", "run", true}, probe_namespaces);
  add({"seccomp", "run", true}, probe_seccomp);
  add({"landlock", "run --isolation landlock", false}, probe_landlock);
  add({"libcurl", "run --otlp", false}, probe_libcurl);
  add({"inotify", "full speed", false}, probe_inotify);
  return findings;
}

}  // namespace stage::run
