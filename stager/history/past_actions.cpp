#include "stager/history/past_actions.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "data/workspace_lower.h"
#include "stager/history/checkpoints.h"
#include "stager/history/reviewed.h"
#include "stager/history/settle.h"
#include "stager/history/undo_history.h"
#include "stager/history/workspace_lock.h"
#include "state/expansion.h"
#include "state/rebase.h"

namespace stage::stager {
namespace {

std::string directory_of(const store::Stage& stage, uint32_t mark) {
  return stage.file("past/" + std::to_string(mark));
}

// The directories of the kept plans, keyed by each plan's `before` mark.
std::map<uint32_t, std::string> list_actions(const store::Stage& stage) {
  std::map<uint32_t, std::string> actions;
  for (const DirectoryEntry& found : list_directory(stage.file("past"))) {
    uint32_t mark = 0;
    std::from_chars(found.name.data(), found.name.data() + found.name.size(), mark);
    if (found.name == std::to_string(mark)) actions.emplace(mark, directory_of(stage, mark));
  }
  return actions;
}

// The plans that were carried out between two marks, oldest first. One that cannot be read is left out, and a
// checkpoint then merges from its own bases.
std::vector<Plan> actions_between(const store::Stage& stage, uint32_t first, uint32_t last) {
  std::map<uint32_t, std::string> actions = list_actions(stage);
  // The first release had no `past` directory, so its plans are only in the undo history.
  for (const uint64_t entry : undo_entries(stage)) {
    const auto header = read_header(undo_entry_directory(stage, entry));
    if (header) actions.try_emplace(header->before, undo_entry_directory(stage, entry));
  }
  std::vector<Plan> plans;
  for (auto action = actions.lower_bound(first); action != actions.end() && action->first < last; ++action) {
    if (read_header(action->second)) plans.push_back(load_plan(stage, action->second));
  }
  return plans;
}

// The paths that verbs took out of the stage between two marks.
struct UnstagedPaths {
  bool is_all = false;  // a restore went back to before the first mark, and so took out everything
  std::set<Place> places;

  UnstagedPaths(const store::Stage& stage, uint32_t first, uint32_t second) {
    const std::vector<Plan> plans = actions_between(stage, first, second);
    uint32_t reached = second;
    for (auto plan = plans.rbegin(); plan != plans.rend() && !is_all; ++plan) {
      if (plan->before >= reached) continue;  // A later restore went back to before this plan.
      if (plan->action == Action::restore) {
        reached = plan->source;
        is_all = reached < first;
      } else if (plan->action == Action::discard || plan->source == plan->before) {
        for (const Settlement& settlement : plan->settlements) places.insert(settlement.place);
      }
    }
  }
};

SettleOptions settle_options_for(const store::Stage& stage, uint32_t checkpoint, const Plan& plan, Purpose purpose) {
  const auto [first, second] = std::minmax(plan.source, checkpoint);
  const bool is_older = checkpoint < plan.source;
  SettleOptions options{.was_unstaged = unstaged_between(stage, first, second)};
  // If the checkpoint is older than what was applied, it reverts that later work only in a restore, and only at the
  // paths that it holds.
  options.takes_bases = (!is_older || purpose == Purpose::restore) && !UnstagedPaths(stage, first, second).is_all;
  if (is_older) options.was_unstaged = [](const Place&) { return true; };
  options.keeps_its_files = purpose == Purpose::restore;
  return options;
}

}  // namespace

void remember_action(const store::Stage& stage, const Plan& plan, const std::string& directory) {
  const std::string kept = directory_of(stage, plan.before);
  make_directories(kept);
  for (const char* name : {"committed", "plan"}) {
    const bool is_linked = link(join(directory, name).c_str(), join(kept, name).c_str()) == 0;
    if (!is_linked && errno != EEXIST && errno != ENOENT) throw_system_error("keep the plan in", kept);
  }
}

void forget_action(const store::Stage& stage, const Plan& plan) {
  remove_tree(directory_of(stage, plan.before));
}

void forget_outlived_actions(const store::Stage& stage) {
  std::vector<layer::Mark> checkpoints = marks_of(stage);
  std::erase_if(checkpoints, [](const layer::Mark& mark) { return !can_be_named(mark); });
  for (const auto& [mark, directory] : list_actions(stage)) {
    if (checkpoints.empty() || mark < checkpoints.front().id) remove_tree(directory);
  }
}

std::vector<std::string> past_action_directories(const store::Stage& stage) {
  std::vector<std::string> directories;
  for (auto& [mark, directory] : list_actions(stage)) directories.push_back(std::move(directory));
  return directories;
}

std::function<bool(const Place&)> unstaged_between(const store::Stage& stage, uint32_t first, uint32_t second) {
  return [=, unstaged = std::make_shared<std::optional<UnstagedPaths>>()](const Place& place) {
    if (!*unstaged) unstaged->emplace(stage, first, second);
    return (*unstaged)->is_all || (*unstaged)->places.contains(place);
  };
}

layer::Snapshot::Amendment as_of_now(const store::Stage& stage, uint32_t checkpoint, Purpose purpose) {
  return [=](layer::State& state, const layer::Snapshot& snapshot) {
    if (state.base() != 0) return;  // Each checkpoint of a pinned stage keeps the base that it had.
    std::vector<Plan> applies = actions_between(stage, checkpoint, UINT32_MAX);
    std::erase_if(applies, [](const Plan& plan) { return plan.action != Action::apply; });
    if (applies.empty() || snapshot.damage()) return;
    const layer::Workspace& workspace = snapshot.workspace();
    const layer::WorkspaceLower lower(workspace, snapshot.data());
    // A checkpoint of the first release may lack entries for the other names of a hard link.
    state.apply(expand_links(state, lower));
    layer::WantedView view(state);
    for (const Plan& plan : applies) {
      settle_apply(view, plan, snapshot.volume(), settle_options_for(stage, checkpoint, plan, purpose), workspace,
                   snapshot.data());
    }
    state.apply(rebase(state, view, lower));
  };
}

}  // namespace stage::stager
