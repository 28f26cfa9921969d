#include <fmt/core.h>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/relocation.h"
#include "stager/run/opening.h"

namespace stage::cli {
namespace {

class MoveVerb : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("OLD_DIR", old_directory_, "Where this workspace was");
  }

  int run(Context& context) override {
    context.skip_warning_of_other_directory();
    const store::Stage& here = context.stage();
    run::require_usable_workspace(here);
    // The old path may by now be a symlink to the new one.
    std::string old = normalize(context.absolute(old_directory_));
    if (store::stages_of(old, here.home()).empty()) old = resolve_what_exists(old);
    const std::vector<std::string> names = stager::move_stages(old, here);
    say(fmt::format("{} of {} now {} to {}", count_of(names.size(), "stage"), printable(old),
                    names.size() == 1 ? "belongs" : "belong", printable(here.workspace())),
        "see them: " + context.command_start() + "list");
    return 0;
  }

 private:
  std::string old_directory_;
};

const Registration<MoveVerb> move_verb("move", Group::manage, "Take over the stages of a workspace that was moved");

}  // namespace
}  // namespace stage::cli
