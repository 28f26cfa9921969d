#include <fmt/core.h>

#include <csignal>

#include "base/text.h"
#include "cli/output.h"
#include "cli/run/run_flag.h"
#include "sandbox/exec_client.h"

namespace stage::cli {
namespace {

class Exec : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("CMD", command_, "The command and its arguments (else $SHELL)");
    run_.declare(arguments);
  }

  int run(Context& context) override {
    if (command_.empty()) command_ = {environment_variable("SHELL").value_or("/bin/sh")};
    const std::string program = shell_quoted(command_[0]);
    const run::LiveRun run = run_.choose(context, "run -- " + program);
    const auto outcome = sandbox::execute_in_sandbox(run.begin_exec(), context.prefix(), command_);
    if (!outcome) {
      say(fmt::format("{} was killed, as it is when its run ends", program));
      return 128 + SIGKILL;
    }
    if (outcome->end == sandbox::Outcome::End::unexecutable) {
      say(fmt::format("cannot run {} in the sandbox: {}", program, errno_text(outcome->number)));
    }
    return outcome->exit_code();
  }

  // Exits with 125, as `run` does, so that a failure of ours is not taken for the command's own exit code.
  int fail(const Error& error, const StageChoice& choice) override {
    say(fmt::format("fatal: {}", error.what()), error.remedy().text(choice));
    return static_cast<int>(ExitCode::fatal);
  }

 private:
  std::vector<std::string> command_;
  RunFlag run_;
};

const Registration<Exec> exec_verb("exec", Group::work, "Run another command in the sandbox of a live run");

}  // namespace
}  // namespace stage::cli
