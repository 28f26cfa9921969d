#include "stager/history/fork.h"

#include <fmt/core.h>

#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "cli/view/base_flags.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

class Fork : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("NAME", name_, "The new stage");
    arguments.option("--from", "REF", from_, "Start it at this checkpoint instead of the present");
    base_.declare_without_branch(arguments);
  }

  int run(Context& context) override {
    const store::Stage& source = context.stage_to_read();
    const store::Stage target = source.sibling(name_);
    const auto mark = stager::resolve_optional_ref(source, from_);
    const auto pinned = target.exists() ? nullptr : base_.pinned_copy(context, mark);
    stager::Forked forked =
        pinned ? stager::fork_stage(pinned->stage(), target, std::nullopt) : stager::fork_stage(source, target, mark);
    if (pinned) forked.mark = pinned->mark().value_or(0);
    if (forked.salvaged) {
      say(fmt::format("the journal of '{}' is damaged; '{}' holds all that was readable", source.name(), name_),
          fmt::format("look it over:                {}\nthen remove the damaged one: {}",
                      context.command_on(name_, "status"), context.command("rm --force " + source.name())));
    } else {
      say(fmt::format("forked '{}'{} as '{}'", source.name(),
                      forked.mark != 0 ? " at " + stager::ref_of(forked.mark) : "", name_),
          "work in it: " + context.command_on(name_, "run"));
    }
    return 0;
  }

 private:
  BaseFlags base_;
  std::string name_;
  std::optional<std::string> from_;
};

const Registration<Fork> fork_verb("fork", Group::history, "Make a new stage that starts as this one is");

}  // namespace
}  // namespace stage::cli
