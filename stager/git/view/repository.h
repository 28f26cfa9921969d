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

// One repository that the workspace and a mounted view share. Whatever a git command must not get past is done while
// its request waits; tidying up is done between commands. Not thread-safe.
class MountedRepository {
 public:
  // `apply_masks` is called when add_masks may have other paths to give.
  MountedRepository(MountedGitFiles& files, ObjectKeeper& keeper, std::string path, std::function<void()> apply_masks);

  // requests.cpp
  // A quick test by the path alone.
  static bool minds_open_of(std::string_view path);
  void before_open(const GitPlace& place, pid_t thread, layer::Sign sign);
  void before_change(const GitPlace& place, const layer::ComingChange& change);

  // It may be asked from any thread.
  const GitProcesses& processes() const { return processes_; }

  // repository.cpp
  void add_masks(PathSet& masks) const;
  // Starts afresh from what is staged.
  void review();
  // True if it wants another.
  bool tick(bool workspace_has_changed);
  void finish();

 private:
  using Activity = GitProcesses::Activity;

  // requests.cpp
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

  // repository.cpp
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

  bool is_due_ = false;  // either side has done something since the last settle()
  // The stage has deleted objects or directories of the workspace's, going by the refs that it saw at this time.
  std::optional<Time> deleting_since_;
  bool has_deletions_ = false;
  bool shows_more_ = false;  // since those deletions, the view has come to show refs or an index that it did not
  Time reviewed_ = Time::now();
  Time last_use_;  // by the user, when last polled
  int64_t next_poll_ns_ = 0;
};

}  // namespace stage::stager
