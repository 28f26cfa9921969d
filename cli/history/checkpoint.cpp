#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/checkpoint_socket.h"
#include "stager/history/checkpoints.h"
#include "stager/run/inside.h"

namespace stage::cli {
namespace {

class Checkpoint : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.optional("LABEL", label_, "A name to find it by"); }
  bool works_in_sandbox() const override { return true; }

  int run(Context& context) override {
    const std::string label = label_.value_or("");
    const auto socket = environment_variable(run::kSandboxVariable);
    const uint32_t mark = socket ? stager::request_checkpoint(*socket, label, false).value()
                                 : stager::checkpoint(context.stage_to_read(), label).id;
    print(stager::ref_of(mark) + "\n");
    return 0;
  }

 private:
  std::optional<std::string> label_;
};

const Registration<Checkpoint> checkpoint_verb("checkpoint", Group::history, "Name this moment, to come back to");

}  // namespace
}  // namespace stage::cli
