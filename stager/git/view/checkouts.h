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

// The checkouts of one repository in the view. Each either follows the workspace, or is held: then the stage has copies
// of its HEAD, branch, index and operation under way, and the workspace's files of those names are masked. The record
// of HEAD carries kHeld to say so. Not thread-safe.
class HeldCheckouts {
 public:
  HeldCheckouts(MountedGitFiles& files, std::string repository)
      : files_(files), state_(files), repository_(std::move(repository)) {}

  bool is_held(const CheckoutPaths& checkout) const { return held_.contains(checkout); }
  // The paths to mask.
  void add_masks(PathSet& masks) const;
  // The branches of the held checkouts.
  PathSet held_branches() const;

  // Reads from the stage which checkouts are held, and copies again what a verb has dropped from them.
  void load();
  void forget() {
    held_.clear();
    contested_.clear();
  }
  // The checkouts that a change to this file would really change, unless it is the refresh of an index.
  std::vector<CheckoutPaths> checkouts_changed_by(const GitPlace& place) const;
  // Takes the workspace's files of a checkout into `moment`, for a later hold.
  void remember(const CheckoutPaths& checkout, Moment& moment);

  // Holds it as it was at `moment`. One that is held already only gains a branch that it has switched to, or is about
  // to by `next_head`.
  void hold(const CheckoutPaths& checkout, Moment& moment, const std::optional<std::string>& next_head = std::nullopt);
  // For a checkout that is not held, whose index is about to be replaced by the file at `source`. If that is only a
  // refresh of the moment's, gives it that one for a base and returns true.
  bool prepare_refresh(const CheckoutPaths& checkout, const std::string& source, Moment& moment);

  // letting_go.cpp. Each of these returns true if the view now shows more of the workspace.
  // Holds a checkout that has changed unnoticed, and drops a refreshed index once the user has written theirs.
  bool catch_up(const CheckoutPaths& checkout);
  // The same for all, and lets go of what no longer needs holding. `unmask` is called before a held file goes.
  bool tidy(const std::function<void()>& unmask);
  // For a held checkout: drops the stage's deletion of a merge or rebase that the user has ended too.
  void forget_operations_that_both_ended(const CheckoutPaths& checkout);
  // True if a checkout is held only for a ContestedFile, which can be settled without any git command.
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
  void let_go(const CheckoutPaths& checkout, const PathSet& members);
  bool let_go_of_left_branches();
  bool stays_for_contested_file(const CheckoutPaths& checkout, std::map<CheckoutPaths, ContestedFile>& known);

  MountedGitFiles& files_;
  CheckoutState state_;
  const std::string repository_;
  std::map<CheckoutPaths, Held> held_;
  std::map<CheckoutPaths, ContestedFile> contested_;  // those that can be watched
};

}  // namespace stage::stager
