#include <unistd.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/verb.h"
#include "stager/history/checkpoint_socket.h"
#include "stager/history/checkpoints.h"
#include "stager/run/hook_label.h"
#include "stager/run/inside.h"

namespace stage::cli {
namespace {

// It prints nothing on standard output, which an agent would read as instructions.
class Hook : public Verb {
 public:
  void declare(Arguments& /*arguments*/) override {}
  bool works_in_sandbox() const override { return true; }

  int run(Context& context) override {
    const auto label = isatty(STDIN_FILENO) == 1 ? std::nullopt : run::hook_label(read_to_end(STDIN_FILENO));
    // The checkpoint is made even if the input gave no label, so that the agent's step is not lost.
    if (const auto socket = environment_variable(run::kSandboxVariable)) {
      stager::request_checkpoint(*socket, label.value_or("hook"), true);
    } else {
      stager::checkpoint_if_changed(context.stage_to_read(), label.value_or("hook"));
    }
    if (label) return 0;
    throw Error("standard input held no JSON object, so any checkpoint is labelled just 'hook'",
                "run this from an agent's hook (see man stage-history), or use: stage checkpoint LABEL");
  }

  // Never exits with 2, not even for wrong usage: an agent takes that code from a hook to mean "block this step".
  int fail(const Error& error, const StageChoice& choice) override {
    Verb::fail(error, choice);
    return static_cast<int>(ExitCode::error);
  }
};

const Registration<Hook> hook_verb("hook", Group::history, "Checkpoint from an agent's hook, given its JSON");

}  // namespace
}  // namespace stage::cli
