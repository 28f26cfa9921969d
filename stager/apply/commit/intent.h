#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/editor.h"
#include "stager/apply/commit/mover.h"
#include "stager/apply/commit/origins.h"
#include "stager/apply/commit/prepare.h"
#include "stager/history/view_edit.h"
#include "stager/history/workspace_lock.h"

namespace stage::stager {

// An apply, land or undo in progress. The intent's directory holds all that is needed to finish it or to roll it back
// after a crash: it is rolled back unless the file `committed` is there. The caller holds the workspace's lock.
class Intent {
 public:
  // `editor` is that of the plan's stage; null if the stage has been removed.
  Intent(const store::Stage& stage, Plan plan, control::Editor* editor);

  struct Options {
    Progress progress;
    bool avoid_state_directory = false;
    // If set, this is called just before the moves. It throws ConcurrentChange for a change that the moves' own checks
    // would miss, such as a git object that was pruned.
    std::function<void()> last_check;
  };
  // Prepares the files, moves them and settles the stage. If it throws, the
  // workspace is as it was, unless the Error says otherwise.
  void carry_out(std::vector<Draft> drafts, const Options& options);

  // Recovery calls one of these two, depending on `committed`. roll_back() returns a sentence about the files that it
  // had to rescue, or "".
  void finish();
  std::string roll_back();

 private:
  void save_plan() const;
  void prepare(std::vector<Draft>& drafts, const Options& options);
  void move_and_settle();
  void commit();
  bool is_settled(const layer::State& present) const;
  control::Edit settle(store::Volume volume, ViewEdit& edit);
  const Plan& taken_back();
  void drop_extra_links() const;
  void take_back(Mover& mover);
  void rescue(size_t index, const std::string& slot);
  void discard_directory() const;

  Roots roots_;
  layer::DataStore data_;
  Fd lease_;  // Keeps gc away: while records pass between the journal and the plan, it could miss them in both.
  Plan plan_;
  std::optional<Plan> taken_back_;  // the apply, if this is its undo
  control::Editor* editor_;
  std::string directory_;
  std::optional<Scratch> scratch_;
  std::optional<Origins> origins_;
  std::set<store::Volume> settled_;
  bool nothing_is_moved_ = false;  // true while it is known that no move is in effect
  std::vector<std::string> rescued_;
};

// Takes the applied changes out of the stage, once the moves have been made.
void unstage_applied(ViewEdit& edit, const Plan& plan, store::Volume volume, const store::Stage& stage);

}  // namespace stage::stager
