#include "cli/view/opening.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/output.h"
#include "stager/changes/git_summary.h"
#include "stager/git/head_history.h"
#include "stager/git/work_trees.h"
#include "stager/history/relocation.h"

namespace stage::cli {
namespace {

// Up to this size, comparing a stage with its workspace takes no time that anyone would notice.
constexpr uint64_t kSmallJournal = 256 << 10;

// A large journal is soon compacted once its changes are gone, unless checkpoints hold on to them.
std::string resumption_notice(const store::Stage& stage) {
  const Fd journal = try_open_at(AT_FDCWD, stage.journal(store::Volume::workspace), O_PATH);
  if (!journal) return "";
  if (static_cast<uint64_t>(stat_of(journal.get()).st_size) > kSmallJournal) {
    return fmt::format("resuming stage '{}', with the changes that it holds", stage.name());
  }
  const layer::Snapshot snapshot(stage);
  if (snapshot.damage() || stager::find_real_changes(snapshot).empty()) return "";
  return fmt::format("resuming stage '{}', which has changes", stage.name());
}

}  // namespace

void require_usable_workspace(const store::Stage& stage) {
  if (is_within(stage.workspace(), stage.home())) {
    throw Error(fmt::format("the workspace {} is in the state directory", printable(stage.workspace())),
                "set STAGE_HOME to a directory of its own");
  }
  layer::Workspace(stage, store::Volume::workspace);  // NOLINT(bugprone-unused-raii): it throws if that is missing
}

bool create_stage(Context& context, const BaseFlags& base) {
  const store::Stage& stage = context.stage();
  require_usable_workspace(stage);
  bool created = false;
  if (!stage.exists()) {
    const auto request = base.request(context);
    created = request ? stager::create_pinned_stage(stage, *request) : stage.create();
  }
  if (!created) base.require_agreement(context);
  stager::note_directory(stage);
  stager::note_head(stage);
  return created;
}

std::string opening_notice(Context& context, bool created) {
  if (!created) return resumption_notice(context.stage());
  if (const auto base = stager::base_of(context.stage())) {
    return fmt::format("made stage '{}', with {}", context.stage().name(), describe_base(base->info()));
  }
  return context.options().fresh ? fmt::format("made stage '{}'", context.stage().name()) : "";
}

// Only a sandbox can put a view at the path that the workspace's `.git` file names.
void warn_of_outside_git(Context& context) {
  const auto git = stager::common_git_directory(context.workspace());
  if (!git || is_within(*git, context.workspace())) return;
  say(fmt::format("warning: git in this view reads and changes the real repository, {}", printable(*git)),
      "to stage that too, work in: " + context.command("run"));
}

}  // namespace stage::cli
