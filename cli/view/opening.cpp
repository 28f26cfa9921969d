#include "cli/view/opening.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/view/view_flags.h"
#include "stager/git/work_trees.h"
#include "stager/run/opening.h"

namespace stage::cli {

bool create_stage(Context& context, const BaseFlags& base) {
  return run::open_stage(
      context.stage(), [&] { return base.request(context); }, [&] { base.require_agreement(context); });
}

std::string opening_notice(Context& context, bool created) {
  if (!created) return run::resumption_notice(context.stage());
  if (const auto base = stager::base_of(context.stage())) {
    return fmt::format("made stage '{}', with {}", context.stage().name(), run::describe_base(base->info()));
  }
  return context.options().fresh ? fmt::format("made stage '{}'", context.stage().name()) : "";
}

// A linked worktree's `.git` file names the real repository by its path, and only a sandbox can put a view at that
// path.
void warn_of_outside_git(Context& context) {
  const auto git = stager::common_git_directory(context.workspace());
  if (!git || is_within(*git, context.workspace())) return;
  say(fmt::format("warning: git in this view reads and changes the real repository, {}", printable(*git)),
      "to stage that too, work in: " + context.command("run"));
}

run::Visit visit_view(Context& context, control::Stay stay) {
  const auto prepare = [&] {
    control::ViewOptions view = ViewFlags().load(context);
    create_stage(context, BaseFlags());
    return view;
  };
  return {context.stage_to_read(), stay, prepare};
}

}  // namespace stage::cli
