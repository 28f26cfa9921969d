#include "stager/run/opening.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "layer/snapshot.h"
#include "stager/changes/git_summary.h"
#include "stager/git/head_history.h"
#include "stager/history/relocation.h"

namespace stage::run {
namespace {

// Up to this size, comparing a stage with its workspace takes no time that anyone would notice.
constexpr uint64_t kSmallJournal = 256 << 10;

}  // namespace

void require_usable_workspace(const store::Stage& stage) {
  if (is_within(stage.workspace(), stage.home())) {
    throw Error(fmt::format("the workspace {} is in the state directory", printable(stage.workspace())),
                "set STAGE_HOME to a directory of its own");
  }
  layer::Workspace(stage, store::Volume::workspace);  // NOLINT(bugprone-unused-raii): it throws if that is missing
}

bool open_stage(const store::Stage& stage, const std::function<std::optional<stager::PinRequest>()>& base,
                const std::function<void()>& check_existing) {
  require_usable_workspace(stage);
  bool created = false;
  if (!stage.exists()) {
    const auto request = base();
    created = request ? stager::create_pinned_stage(stage, *request) : stage.create();
  }
  if (!created) check_existing();
  stager::note_directory(stage);
  stager::note_head(stage);
  return created;
}

void require_same_base(const store::Stage& stage, const std::optional<std::string>& branch,
                       const std::optional<std::string>& revision, const std::vector<std::string>& held) {
  const auto base = stager::base_of(stage);
  const std::string another = "or name a new stage";
  if (!base && revision == "live" && !branch && held.empty()) return;
  if (!base) {
    throw Error(fmt::format("stage '{}' exists, and is live", stage.name()),
                Remedy("drop the flags to resume it, " + another) +
                    Remedy::command("to pin a copy of it: ", "fork NAME --base HEAD"));
  }
  const layer::BaseInfo& info = base->info();
  const auto contradiction = [&](const Remedy& remedy) {
    return Error(fmt::format("stage '{}' exists, with {}", stage.name(), describe_base(info)), remedy);
  };
  if (branch && *branch != info.branch) throw contradiction("drop -b and resume it with -s, " + another);
  for (const std::string& path : held) {
    if (std::ranges::count(info.held, path) == 0)
      throw contradiction("--pin counts only for a new stage: drop it, " + another);
  }
  if (!revision) return;
  if (*revision == "live") throw contradiction("drop --base to resume it, " + another);
  const auto commit = stager::resolve_base(stage, *revision, "--base");
  if (commit ? info.kind != layer::BaseKind::commit || *commit != info.commit
             : info.kind != layer::BaseKind::snapshot) {
    throw contradiction(Remedy("drop --base to resume it, " + another) +
                        Remedy::command("to move it there: ", "sync --onto " + shell_quoted(*revision)));
  }
}

std::string resumption_notice(const store::Stage& stage) {
  const Fd journal = try_open_at(AT_FDCWD, stage.journal(store::Volume::workspace), O_PATH);
  if (!journal) return "";
  // A large journal is taken to hold changes: without any, compaction would have shrunk it, unless checkpoints keep it.
  if (static_cast<uint64_t>(stat_of(journal.get()).st_size) > kSmallJournal) {
    return fmt::format("resuming stage '{}', with the changes that it holds", stage.name());
  }
  const layer::Snapshot snapshot(stage);
  if (snapshot.damage() || stager::find_real_changes(snapshot).empty()) return "";
  return fmt::format("resuming stage '{}', which has changes", stage.name());
}

std::string describe_base(const layer::BaseInfo& info) {
  const std::string base =
      info.kind == layer::BaseKind::commit ? "commit " + info.commit.substr(0, 7) : "a snapshot of the workspace";
  return info.branch.empty() ? "its base at " + base
                             : fmt::format("branch {} based on {}", printable(info.branch), base);
}

}  // namespace stage::run
