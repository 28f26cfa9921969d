#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/editor.h"
#include "data/area.h"
#include "stager/apply/commit/intent.h"
#include "stager/apply/plan/git_groups.h"
#include "stager/apply/plan/targets.h"

// What apply, discard and undo share.
namespace stage::stager {

// The callbacks through which these verbs talk to the user while they work. Either may be empty.
struct Feedback {
  std::function<void(const std::string& message)> say;
  Progress progress;
};

// Holds the locks for changing the workspace and one of its stages, which must exist. The constructor first recovers
// from any apply that was killed.
class Session {
 public:
  Session(const store::Stage& stage, const Feedback& feedback);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Removes the internal marks that were made here, unless an entry of the undo history needs them.
  ~Session();

  control::Editor& editor();
  // Lets checkpoints and mounts go ahead, as while the user is asked something.
  void release_editor() { editor_.reset(); }
  uint32_t mark();
  // Like mark(), but it first repairs a damaged journal, and tells the user.
  uint32_t mark_despite_damage();
  void expect_stale_marks() { has_marks_ = true; }
  // Tells the destructor that the stale marks have already been removed.
  void keep_marks() { has_marks_ = false; }

  // Calls `attempt`, and repeats it a few times if the workspace changes meanwhile. If a rename into the state
  // directory fails with EXDEV, it repeats it with `avoid_state_directory`.
  void retry(const std::function<void(const Intent::Options&)>& attempt, bool may_repeat = true) const;

 private:
  const store::Stage& stage_;
  const Feedback& feedback_;
  Fd lock_;
  std::optional<control::Editor> editor_;
  bool has_marks_ = false;
};

// The changes of one volume, and their targets.
struct VolumeChanges {
  VolumeChanges(const layer::Snapshot& snapshot, Changes found)
      : changes(std::move(found)), targets(snapshot, changes) {}

  Changes changes;
  Targets targets;
};

// Returns a copy of the change, with its paths as users see them.
Change shown_change(const Change& change, store::Volume volume);

// The paths of one volume that leave the stage, sorted: each selected target, and each no-op entry that lies under
// `paths` or belongs with a selected target. With `apply --at` the targets are those of a checkpoint, and `before` is
// the stage as it is now; otherwise it is null. The texts of chosen hunks are stored in `area`.
std::vector<Settlement> settlements_for(const Targets& targets, const GitGroups& groups, const Decisions& decisions,
                                        const layer::State* before, const std::vector<std::string>& paths,
                                        layer::Area& area);

}  // namespace stage::stager
