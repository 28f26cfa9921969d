#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "layer/companion.h"
#include "stager/git/view/checkouts.h"
#include "stager/git/view/object_keeper.h"
#include "stager/git/view/packed_refs.h"
#include "stager/git/view/processes.h"
#include "stager/git/view/readings.h"

namespace stage::stager {

// The companion's work on one repository that the workspace and a mounted view share. What must happen before a git
// command's next step is done while its request waits. Cleaning up is done between commands. Not thread-safe.
class MountedRepository {
 public:
  // `apply_masks` is called whenever the result of add_masks() may have changed.
  MountedRepository(MountedGitFiles& files, ObjectKeeper& keeper, std::string path, std::function<void()> apply_masks);

  // The next three are in requests.cpp. minds_open_of() tells from the path alone whether before_open() could matter.
  static bool minds_open_of(std::string_view path);
  void before_open(const GitPlace& place, pid_t thread, layer::Sign sign);
  void before_change(const GitPlace& place, const layer::ComingChange& change);

  // The result may be used from any thread.
  const GitProcesses& processes() const { return processes_; }

  // The next four are in repository.cpp.
  void add_masks(PathSet& masks) const;
  // Rebuilds the state in memory from what is staged, as after a mount or a verb's edit.
  void review();
  // Does the periodic work. Returns true if it needs to be called again.
  bool tick(bool workspace_has_changed);
  void finish();

 private:
  using Activity = GitProcesses::Activity;

  // These are in requests.cpp.
  Readings& readings_of(pid_t thread);
  Moment moment_of(const CheckoutPaths& checkout);
  bool is_user_midway(const CheckoutPaths& checkout) const;
  void wait_for_user(const CheckoutPaths& checkout) const;
  bool note_reading(const GitPlace& place, Readings& readings);
  bool note_lookup(const GitPlace& place, Readings& readings);
  static void confirm_lookup(const GitPlace& place, Readings& readings);
  std::optional<Moment> prepare_index(const CheckoutPaths& checkout);
  void before_locking(const GitPlace& locked, Readings& readings);
  void before_replacing_packed_refs(const layer::ComingChange& change, Readings& readings);
  bool is_refresh(const CheckoutPaths& checkout, const std::string& source, Readings& readings);
  bool hold_for(const GitPlace& place, const layer::ComingChange& change, Readings& readings);

  // These are in repository.cpp.
  void settle();
  void merge_packed_refs();
  void keep_objects(bool keeps);
  void show_lost_boundaries();
  std::vector<std::string> deleted_paths(std::optional<Time>* oldest = nullptr);
  void undelete_if_needed();

  MountedGitFiles& files_;
  ObjectKeeper& keeper_;
  const std::string path_;
  const std::function<void()> apply_masks_;
  HeldCheckouts checkouts_;
  PackedRefsMerge packed_refs_;
  GitProcesses processes_;
  std::map<pid_t, Readings> readings_;

  bool is_due_ = false;  // true if either side has done something since the last settle()
  // Set if the stage has deleted objects or directories of the workspace's. Its git decided what to delete by the refs
  // that it saw at this time.
  std::optional<Time> deleting_since_;
  bool has_deletions_ = false;
  bool shows_more_ = false;  // since those deletions, the view has gained refs or an index of the user's
  Time reviewed_ = Time::now();
  Time last_use_;  // when the user last used git, as of the last poll
  int64_t next_poll_ns_ = 0;
};

}  // namespace stage::stager
