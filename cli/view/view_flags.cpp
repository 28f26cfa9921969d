#include "cli/view/view_flags.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/output.h"
#include "stager/changes.h"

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
  if (snapshot.damage() || stager::find_changes(snapshot).empty()) return "";
  return fmt::format("resuming stage '{}', which has changes", stage.name());
}

}  // namespace

void ViewFlags::declare(Arguments& arguments) {
  arguments.choice("--mode", {"stage", "read-only"}, mode_, "Stage changes, or refuse them");
  arguments.flag("--allow-other", allow_other_, "Let other users into the view");
  arguments.choice("--observe", {"fast", "exact"}, observe_,
                   "With exact, the kernel caches nothing, so all is counted");
  arguments.option("--max-size", "SIZE", max_size_, "Give writers ENOSPC once the stage holds this much, such as 2G");
  policy_.declare(arguments);
}

fusefs::ViewOptions ViewFlags::load(Context& context) const {
  const auto max_size = max_size_ ? parse_size(*max_size_) : std::nullopt;
  if (max_size_ && max_size.value_or(0) == 0) {
    throw Error(fmt::format("--max-size takes a size, not '{}'", printable(*max_size_)), "write it as 500M or 2G",
                ExitCode::usage);
  }
  return {
      .read_only = mode_ == "read-only",
      .allow_other = allow_other_,
      .observe = observe_ == "exact" ? observe::Mode::exact : observe::Mode::fast,
      .max_size = max_size,
      .rules = policy_.load(context),
  };
}

bool create_or_resume_stage(Context& context, bool quiet) {
  const store::Stage& stage = context.stage();
  if (is_within(stage.workspace(), stage.home())) {
    throw Error(fmt::format("the workspace {} is in the state directory", printable(stage.workspace())),
                "set STAGE_HOME to a directory of its own");
  }
  layer::Workspace(stage, store::Volume::workspace);  // NOLINT(bugprone-unused-raii): it throws if that is missing
  const bool created = stage.create();
  if (quiet) return created;
  if (created && context.options().fresh) say(fmt::format("made stage '{}'", stage.name()));
  if (const std::string notice = created ? "" : resumption_notice(stage); !notice.empty()) say(notice);
  return created;
}

}  // namespace stage::cli
