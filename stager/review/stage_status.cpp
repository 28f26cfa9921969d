#include "stager/review/stage_status.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "control/glance.h"
#include "observe/signals.h"
#include "stager/apply/plan/conflicts.h"
#include "stager/changes/damage.h"
#include "stager/changes/git_summary.h"
#include "stager/git/denied_files.h"
#include "stager/history/undo_history.h"
#include "store/catalogue.h"

namespace stage::stager {

VolumeStatus::VolumeStatus(const store::Stage& stage, store::Volume volume, const policy::Rules& rules,
                           Overview::Detail detail)
    : overview(stage, volume, rules, std::nullopt, detail) {
  mark_conflicts(overview.changes(), snapshot);
  mark_damage(overview.changes(), snapshot);
}

StageStatus::StageStatus(const store::Stage& stage, const policy::Rules& rules, Overview::Detail detail,
                         bool with_signals)
    : mounted_rules_(rules) {
  read_changes(stage, rules, detail);
  if (stage.exists()) read_observations(stage, with_signals);
  if (stage.exists()) read_home_work(stage);
  git_.emplace(git_volumes(), rules, mounted_rules_);
  if (hides_something()) {
    read_changes(stage, rules, Overview::Detail::whole);
    git_.emplace(git_volumes(), rules, mounted_rules_);
  }
  for (std::string& warning : git_->warnings()) warnings_.push_back(std::move(warning));
  if (!workspace().changes.empty() && !base()) {
    if (auto warning = moved_head_warning(workspace().snapshot, workspace().changes, time_of_last_apply(stage)))
      warnings_.push_back(std::move(*warning));
  }
  if (auto warning = denied_files_warning(stage, mounted_rules_)) warnings_.push_back(std::move(*warning));
}

void StageStatus::read_changes(const store::Stage& stage, const policy::Rules& rules, Overview::Detail detail) {
  git_.reset();
  volumes_.clear();
  for (const store::Volume volume : stage.applied_volumes()) volumes_.emplace_back(stage, volume, rules, detail);
}

std::vector<GitStatus::Volume> StageStatus::git_volumes() const {
  std::vector<GitStatus::Volume> volumes;
  for (const VolumeStatus& volume : volumes_) volumes.push_back({volume.snapshot, volume.changes});
  return volumes;
}

bool StageStatus::hides_something() const {
  const auto is_in_conflict = [](const Change& change) { return change.folded && !change.conflict.empty(); };
  return std::ranges::any_of(workspace().changes, is_in_conflict) || git_->names_folded_path(workspace().overview);
}

void StageStatus::read_observations(const store::Stage& stage, bool with_signals) {
  const control::Glance glance = control::glance_at(stage, control::Counters::flushed);
  mount_point_ = glance.mount_point;
  if (glance.problem)
    warnings_.push_back(fmt::format("the latest rule hits may be missing: {}", glance.problem->what()));
  const auto failure = store::try_catalogue(stage, [&](store::Catalogue& catalogue) {
    std::vector<store::Policy> policies = catalogue.policies();
    std::ranges::sort(policies, std::greater(), &store::Policy::last_mount);
    if (!policies.empty()) mounted_rules_ = policy::decode_rules(policies.front().encoded_rules);
    for (const observe::RuleTotal& total : observe::rule_totals(catalogue)) {
      if (total.id != observe::kStageRule) hits_.push_back(total);
    }
    if (with_signals) signals_ = observe::texts_of(observe::signals_of(catalogue));
  });
  if (failure) warnings_.push_back(fmt::format("rule hits are missing: {}", failure->what()));
}

void StageStatus::read_home_work(const store::Stage& stage) {
  try {
    home_work_ = find_home_work(stage);
  } catch (const Error& error) {
    warnings_.push_back(fmt::format("the layer over $HOME could not be read: {}", error.what()));
  }
}

}  // namespace stage::stager
