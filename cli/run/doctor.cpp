#include <fmt/core.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "base/columns.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "control/mounts.h"
#include "control/own_mounts.h"
#include "fusefs/adapter/levers.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/call_filter.h"
#include "sandbox/landlock.h"
#include "stager/git/libgit2.h"
#include "store/stage.h"
#include "telemetry/collector.h"

namespace stage::cli {
namespace {

struct Finding {
  const char* name;
  const char* needed_for;
  bool required;
  bool found = false;
  std::string detail, remedy;
};

// Each returns what it found, or throws Error.

std::string probe_fuse() {
  if (auto obstacle = control::fuse_obstacle()) throw Error(*obstacle);
  if (control::needs_own_mounts()) {
    control::enter_own_mounts();  // As a run does, so the later probes meet what it would.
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

std::vector<Finding> examine(fusefs::KernelFeatures& features) {
  std::vector<Finding> findings;
  const auto add = [&](Finding finding, const std::function<std::string()>& probe) {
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

void print_findings_as_json(const std::vector<Finding>& findings, const std::vector<fusefs::Lever>& levers,
                            bool is_ready) {
  JsonWriter json = json_output();
  json.begin_object().field("ok", is_ready).key("checks").begin_array();
  for (const Finding& finding : findings) {
    json.begin_object(JsonWriter::Layout::one_line).field("name", finding.name).field("found", finding.found);
    json.field("required", finding.required).field("needed_for", finding.needed_for).field("detail", finding.detail);
    json.field("remedy", finding.found ? std::nullopt : std::optional(finding.remedy)).end_object();
  }
  json.end_array().key("levers").begin_array();
  for (const fusefs::Lever& lever : levers) {
    json.begin_object(JsonWriter::Layout::one_line).field("name", lever.name).field("on", lever.on);
    json.field("detail", lever.detail).end_object();
  }
  json.end_array().end_object();
}

void print_text(const std::vector<Finding>& findings, const std::vector<fusefs::Lever>& levers) {
  print("Prerequisites:\n");
  for (const Finding& finding : findings) {
    print(fmt::format("  {:<9}{:<12}{}\n", finding.found ? "found" : "MISSING", finding.name, finding.detail));
    if (finding.found) continue;
    std::istringstream lines(fmt::format("needed for {}\n{}", finding.needed_for, finding.remedy));
    for (std::string line; std::getline(lines, line);) print(fmt::format("{:<23}{}\n", "", line));
  }
  std::vector<std::vector<std::string>> rows;
  for (const fusefs::Lever& lever : levers) rows.push_back({lever.on ? "on" : "off", lever.name, lever.detail});
  print("\nSpeed levers:\n" + columns(rows, "  "));
}

class Doctor : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.flag("--json", json_, "Print the findings as JSON"); }

  int run(Context& /*context*/) override {
    fusefs::KernelFeatures features;
    const std::vector<Finding> findings = examine(features);
    const std::vector<fusefs::Lever> levers = fusefs::speed_levers(features);
    const bool is_ready =
        std::all_of(findings.begin(), findings.end(), [](const Finding& f) { return f.found || !f.required; });
    json_ ? print_findings_as_json(findings, levers, is_ready) : print_text(findings, levers);
    return static_cast<int>(is_ready ? ExitCode::done : ExitCode::error);
  }

 private:
  bool json_ = false;
};

const Registration<Doctor> doctor_verb("doctor", Group::manage,
                                       "Check each prerequisite, and say how to get what is missing");

}  // namespace
}  // namespace stage::cli
