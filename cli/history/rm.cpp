#include <fmt/core.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/changes/summary.h"
#include "stager/history/remove.h"

namespace stage::cli {
namespace {

void require_clean(Context& context, const store::Stage& stage) {
  const std::string forced = "remove it even so: " + context.command("rm --force " + stage.name());
  size_t changes = 0;
  try {
    changes = stager::count_changes(stage).changes;
  } catch (const Error& error) {
    throw Error(fmt::format("stage '{}' may have changes, and was not removed: {}", stage.name(), error.what()),
                forced);
  }
  if (changes == 0) return;
  throw Error(fmt::format("stage '{}' has {}; nothing was removed", stage.name(), count_of(changes, "change")),
              fmt::format("see what it holds: {}\n{}", context.command_on(stage.name(), "status"), forced));
}

class Remove : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("NAME", name_, "The stage");
    arguments.flag("-f,--force", force_, "Even if it has changes, which are then lost");
  }

  int run(Context& context) override {
    const store::Stage stage = context.stage().sibling(name_);
    if (!stage.exists()) {
      throw Error(fmt::format("{} has no stage named '{}'", printable(stage.workspace()), name_),
                  "see those it has: " + context.command("list"));
    }
    stager::remove_stage(stage, [&] {
      if (!force_) require_clean(context, stage);
    });
    say(fmt::format("removed stage '{}'", name_));
    return 0;
  }

 private:
  std::string name_;
  bool force_ = false;
};

const Registration<Remove> registration("rm", Group::manage, "Remove a stage");

}  // namespace
}  // namespace stage::cli
