#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/git/view/checkout_state.h"
#include "stager/git/view/contested_file.h"

namespace stage::stager {

using PathSet = std::set<std::string, std::less<>>;

// Keeps the checkouts of one repository consistent in the view. Each checkout either follows the workspace, or is
// "held". The stage has its own copies of a held checkout's HEAD, branch, index and merge or rebase state, and the
// workspace's files of those names are masked, that is, hidden from the view. The record of its HEAD has the kHeld
// flag. Not thread-safe.
class HeldCheckouts {
 public:
  HeldCheckouts(MountedGitFiles& files, std::string repository)
      : files_(files), state_(files), repository_(std::move(repository)) {}

  bool is_held(const CheckoutPaths& checkout) const { return held_.contains(checkout); }
  // Adds the workspace paths that the view must hide.
  void add_masks(PathSet& masks) const;
  // Returns the branches that the held checkouts are on.
  PathSet held_branches() const;

  // Finds out from the stage's records which checkouts are held, and copies again any of their files that a verb has
  // dropped.
  void load();
  void forget() {
    held_.clear();
    contested_.clear();
  }
  // Returns the checkouts that a write to this file would change. For an index, the caller must still rule out a mere
  // refresh.
  std::vector<CheckoutPaths> checkouts_changed_by(const GitPlace& place) const;
  // Reads the workspace's files of a checkout into `moment`, so that hold() can later stage those versions.
  void remember(const CheckoutPaths& checkout, Moment& moment);

  // Holds the checkout, with its files as `moment` has them. If it is held already, this only adds the branch that it
  // has switched to, or that `next_head` is about to switch it to.
  void hold(const CheckoutPaths& checkout, Moment& moment, const std::optional<std::string>& next_head = std::nullopt);
  // Call this before the file at `source` is renamed over the index of a checkout that is not held. If it is only a
  // refresh of the index in `moment`, this makes that index its base and returns true.
  bool prepare_refresh(const CheckoutPaths& checkout, const std::string& source, Moment& moment);

  // The next three are in releasing.cpp. Those that return bool return true if the view now shows more of the
  // workspace.
  //
  // Holds a checkout that has changed without our noticing, and drops a merely refreshed index once the user has
  // written theirs.
  bool catch_up(const CheckoutPaths& checkout);
  // Runs catch_up() on every checkout, and lets those follow the workspace again that need no longer be held. `unmask`
  // is called before their files are dropped.
  bool tidy(const std::function<void()>& unmask);
  // For a held checkout: if both sides have finished a merge or rebase, drops the stage's deletion of its state files.
  void forget_operations_that_both_ended(const CheckoutPaths& checkout);
  // True if a checkout is held only because of a ContestedFile. An edit can end that without any git command, so the
  // caller must poll.
  bool has_contested_file() const { return !contested_.empty(); }
  bool has_contested_file_changed() const;

 private:
  struct Held {
    PathSet masks;
    std::vector<std::string> branches;
  };

  std::vector<CheckoutPaths> group_of(const CheckoutPaths& checkout) const;
  std::optional<std::string> head_at(const CheckoutPaths& checkout, Moment& moment) const;
  void hold_one(const CheckoutPaths& checkout, Moment& moment, const std::optional<std::string>& next_head);
  void add_copies(const std::string& root, Moment& moment, std::vector<layer::Holder::Copy>& copies) const;
  void add_branch(const CheckoutPaths& checkout, const std::string& name, Moment& moment,
                  std::vector<layer::Holder::Copy>& copies) const;
  bool has_other_users_branch(const CheckoutPaths& checkout) const;
  bool has_switched_to_staged_branch(const CheckoutPaths& checkout);
  std::vector<std::string> index_files(const CheckoutPaths& checkout) const;
  void release(const CheckoutPaths& checkout, const PathSet& members);
  bool let_go_of_left_branches();
  bool stays_for_contested_file(const CheckoutPaths& checkout, std::map<CheckoutPaths, ContestedFile>& known);

  MountedGitFiles& files_;
  CheckoutState state_;
  const std::string repository_;
  std::map<CheckoutPaths, Held> held_;
  std::map<CheckoutPaths, ContestedFile> contested_;  // only files in the workspace volume, which can be polled
};

}  // namespace stage::stager
