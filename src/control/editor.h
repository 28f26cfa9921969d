#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "state/state.h"
#include "store/stage.h"

namespace stage::control {

// The change that a verb wants to make to one volume. A plain Transaction converts to one.
struct Edit {
  Edit(layer::Transaction wanted = {}, std::vector<std::string> moved = {})
      : steps(std::move(wanted)), moved_paths(std::move(moved)) {}

  layer::Transaction steps;
  // The workspace paths at which the verb itself has put, replaced or removed a file. The stage forgets which version
  // it opened there, as it does for each path that the steps claim or release: our own move is no save of the user's.
  std::vector<std::string> moved_paths;
};

// Changes a stage from outside its view: through the server while one lives, else by writing the journals itself.
// Editors of one stage take turns, and a mount waits for them; so a process holds only one for a stage at a time.
// A damaged journal is refused with an Error.
class Editor {
 public:
  explicit Editor(const store::Stage& stage);
  ~Editor();

  bool is_mounted() const;

  // Marks this moment in each applied volume and freezes its data, after collecting the kernel's dirty mapped pages
  // and expanding moved directories. It copies no data, and the mark is not yet durable.
  layer::Mark mark(layer::MarkKind kind, const std::string& label);

  // Commits what `plan` makes of the volume's present state, durably. The view is paused from before `plan` is called
  // until the commit, so `plan` may change the workspace too and no program sees a moment in between; it must not
  // touch the view. Moved directories are expanded beforehand. The kernel's caches have followed when this returns.
  // An open file whose record is dropped follows the workspace file that now has its name, if there is one.
  // Blobs that the steps name must be frozen and durable. If `plan` throws, nothing is committed.
  // The workspace's plan may itself edit the git volume.
  // If the first step is an AddMark, it marks the present state, before the other steps.
  using Plan = std::function<Edit(const layer::State& present)>;
  void edit(store::Volume volume, const Plan& plan);

  // Makes all data and marks durable.
  void sync();
  // Rewrites the journals without what no mark needs.
  void compact();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stage::control
