#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "layer/snapshot.h"
#include "observe/queries.h"
#include "policy/policy.h"
#include "stager/changes/home_work.h"
#include "stager/review/git_status.h"
#include "store/stage.h"

namespace stage::stager {

// The classified changes of one applied volume, with their conflicts and damage marked.
struct VolumeStatus {
  VolumeStatus(const store::Stage& stage, store::Volume volume, const policy::Rules& rules, Overview::Detail detail);

  Overview overview;
  const layer::Snapshot& snapshot = overview.snapshot();
  const Changes& changes = overview.changes();
};

// Everything that `stage status` reports. If rule hits or the layer over $HOME cannot be read, that is only a warning.
class StageStatus {
 public:
  // `rules` gives the guards. Without `with_signals`, signals() stays empty, which saves reading the events.
  StageStatus(const store::Stage& stage, const policy::Rules& rules, Overview::Detail detail, bool with_signals);
  StageStatus(const StageStatus&) = delete;
  StageStatus& operator=(const StageStatus&) = delete;

  const std::list<VolumeStatus>& volumes() const { return volumes_; }
  const VolumeStatus& workspace() const { return volumes_.front(); }
  // The git directory outside a linked worktree or a submodule; null if the workspace is neither.
  const VolumeStatus* outside() const { return volumes_.size() > 1 ? &volumes_.back() : nullptr; }
  // Null for a live stage.
  std::shared_ptr<const layer::PinnedBase> base() const { return workspace().snapshot.workspace().pinned(); }
  const GitStatus& git() const { return *git_; }
  const std::optional<std::string>& mount_point() const { return mount_point_; }
  const std::vector<observe::RuleTotal>& hits() const { return hits_; }
  // What happened under a rule, in words such as "read .env (cat)".
  const std::vector<std::string>& signals() const { return signals_; }
  const std::vector<HomeWork>& home_work() const { return home_work_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void read_changes(const store::Stage& stage, const policy::Rules& rules, Overview::Detail detail);
  std::vector<GitStatus::Volume> git_volumes() const;
  // True if a conflict or a commit concerns a path in a folded directory, so that a count of its files is not enough.
  bool hides_something() const;
  void read_observations(const store::Stage& stage, bool with_signals);
  void read_home_work(const store::Stage& stage);

  std::list<VolumeStatus> volumes_;
  policy::Rules mounted_rules_;  // those of the latest mount; today's if there was none
  std::optional<GitStatus> git_;
  std::optional<std::string> mount_point_;
  std::vector<observe::RuleTotal> hits_;
  std::vector<std::string> signals_;
  std::vector<HomeWork> home_work_;
  std::vector<std::string> warnings_;
};

}  // namespace stage::stager
