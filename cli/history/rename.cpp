#include <fmt/core.h>

#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/relocation.h"

namespace stage::cli {
namespace {

class Rename : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.required("NEW", name_, "The new name"); }

  int run(Context& context) override {
    const store::Stage& stage = context.existing_stage();
    stager::rename_stage(stage, stage.sibling(name_));
    say(fmt::format("renamed stage '{}' to '{}'", stage.name(), name_),
        "see it: " + context.command_on(name_, "status"));
    return 0;
  }

 private:
  std::string name_;
};

const Registration<Rename> rename_verb("rename", Group::manage, "Give the stage another name");

}  // namespace
}  // namespace stage::cli
