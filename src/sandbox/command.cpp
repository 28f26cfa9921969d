#include "sandbox/command.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <sstream>

#include "base/codec.h"
#include "base/error.h"
#include "base/path.h"
#include "base/process.h"
#include "base/socket.h"
#include "base/text.h"
#include "sandbox/controls.h"
#include "sandbox/keeper.h"
#include "sandbox/terminal.h"

namespace stage::sandbox {
namespace {

// execvp fails with EACCES even for a missing program if some directory on PATH cannot be searched. This tells the two
// cases apart.
bool is_on_path(const std::string& name) {
  std::istringstream path(environment_variable("PATH").value_or(""));
  for (std::string directory; std::getline(path, directory, ':');) {
    if (access(join(directory, name).c_str(), F_OK) == 0) return true;
  }
  return false;
}

void execute(const Plan& plan, std::string_view host_namespaces, bool takes_terminal) {
  check(setpgid(0, 0), "start a process group");
  check(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0), "tie the command to the run");
  if (takes_terminal) give_terminal_to(getpid());
  std::vector<Control> controls = impose_controls(plan, host_namespaces);
  if (chdir(plan.directory.c_str()) != 0) {
    const std::string reason = errno_text(errno);
    throw Error("cannot enter " + printable(plan.directory) + " in the view: " + reason,
                "the stage may have removed it, or a rule denies it; start from another directory");
  }
  std::vector<char*> words = pointers_to(plan.command);
  std::vector<char*> environment = pointers_to(plan.environment);

  if (!plan.limits.empty()) controls.push_back(Control::resource_limits);
  std::string names;
  for (const Control control : controls) names += static_cast<char>(control);
  std::string limits;
  Encoder encoder(limits);
  encode_limits(encoder, apply_limits(plan.limits));
  send_message(kControlDescriptor, {"confirmed", names, limits});

  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  environ = environment.data();  // execvp searches the PATH of `environ`
  execvp(words[0], words.data());
  int reason = errno;
  if (reason == EACCES && plan.command[0].find('/') == std::string::npos && !is_on_path(plan.command[0])) {
    reason = ENOENT;
  }
  send_message(kControlDescriptor, {"unexecutable", std::to_string(reason)});
}

}  // namespace

void become_command(const Plan& plan, std::string_view host_namespaces, bool takes_terminal) {
  // No exception may unwind into the keeper's stack frames, which this forked process has copies of.
  try {
    try {
      execute(plan, host_namespaces, takes_terminal);
    } catch (const Error& error) {
      send_message(kControlDescriptor, {"refused", error.what(), error.remedy().text()});
    }
  } catch (const std::exception&) {
    _exit(static_cast<int>(ExitCode::fatal));
  }
  _exit(static_cast<int>(ExitCode::not_executable));
}

}  // namespace stage::sandbox
