#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/git/refs.h"

namespace stage::stager {

// One work tree of a repository, with its own HEAD and index.
struct Checkout {
  // The directory of its HEAD and index within the git directory: "" or "worktrees/NAME".
  std::string name;
  std::string location;            // the absolute path that git has recorded for the work tree; empty if unknown
  std::optional<std::string> top;  // the work tree's path relative to the workspace, if it lies there
  bool in_workspace = false;       // whether the workspace's git directory has this checkout
  bool in_view = false;
  bool is_bare = false;  // true for the HEAD of a bare repository, which has no work tree

  bool is_linked() const { return !name.empty(); }
  // True if the real file system has a work tree at `location`, or may have.
  bool is_on_disk() const;
  // For messages: "your checkout" if it is the workspace itself, else "the checkout in PATH".
  std::string shown() const;
};

// Lists the checkouts that the workspace or the stage has in the git directory, the main one first. Runs no git.
std::vector<Checkout> checkouts_of(const layer::Snapshot& snapshot, const std::string& directory);

// The branch and commit that a checkout's HEAD points to.
struct CheckoutHead {
  std::string branch;  // such as "refs/heads/main"; empty if HEAD is detached
  RefValue commit;     // nullopt on a branch that has no commit yet
  bool operator==(const CheckoutHead&) const = default;

  // Describes the HEAD as "on branch main at 1a2b3c4" or "on a detached HEAD at 1a2b3c4", escaped for a terminal.
  std::string shown() const;
};

CheckoutHead users_head(const Refs& refs, const Checkout& checkout);
// If the user has switched branches since `time`, returns the branch that they were on then, according to the reflog.
// Otherwise returns "".
std::string branch_left_since(const Refs& refs, const Checkout& checkout, Time time);

}  // namespace stage::stager
