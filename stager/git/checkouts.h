#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/git/refs.h"

namespace stage::stager {

// One work tree of a repository, with its own HEAD and index.
struct Checkout {
  std::string name;                // where those lie in the git directory: "" or "worktrees/NAME"
  std::string location;            // the work tree, as git has it on record. Absolute; empty if it is not known
  std::optional<std::string> top;  // the same as a path in the workspace, if it lies there
  bool in_workspace = false;       // each side's git directory may lack it
  bool in_view = false;
  bool is_bare = false;  // it is no work tree, but only the HEAD of a bare repository

  bool is_linked() const { return !name.empty(); }
  // True if the real file system has a work tree at `location`, or may have.
  bool is_on_disk() const;
  // For messages: "your checkout" if it is the workspace itself, else "the checkout in PATH".
  std::string shown() const;
};

// Those of either side, the main one first. Runs no git.
std::vector<Checkout> checkouts_of(const layer::Snapshot& snapshot, const std::string& directory);

// Where a checkout stands.
struct CheckoutHead {
  std::string branch;  // "refs/heads/main"; empty if it is detached
  RefValue commit;     // nothing on a branch without commits
  bool operator==(const CheckoutHead&) const = default;

  // "on branch main at 1a2b3c4", "on a detached HEAD at 1a2b3c4". Safe for a terminal.
  std::string shown() const;
};

CheckoutHead users_head(const Refs& refs, const Checkout& checkout);
// The branch that the user's checkout was on at `time`, by its reflog, if it has been switched since. Else "".
std::string branch_left_since(const Refs& refs, const Checkout& checkout, Time time);

}  // namespace stage::stager
