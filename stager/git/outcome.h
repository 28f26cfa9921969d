#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/git/ref_merge.h"

// What an apply or an undo does in git, to tell the user.
namespace stage::stager {

struct CheckoutMove {
  Checkout checkout;
  CheckoutHead before;
  CheckoutHead after;
};

struct RefMove {
  std::string name;
  RefValue before;
  RefValue after;
};

struct GitNote {
  std::string text;  // safe for a terminal
  // If set, what the user can do about it: a command for the shell, to be run in `directory` of the workspace.
  std::string label;
  std::string command;
  std::string directory;
  // The command is to be run between an undo of this apply and another apply.
  bool goes_before_apply = false;
};

struct GitOutcome {
  std::string directory;  // as users see it: ".git"
  size_t commits = 0;     // the new ones on the branches, tags and HEADs that move
  std::vector<CheckoutMove> checkouts;
  std::vector<RefMove> refs;
  std::vector<RefMerge::Aside> asides;
  std::vector<GitNote> notes;
};

// What moves, to follow a sentence about the verb: "; your checkout is now on branch fix at 1a2b3c4 (...); branch old
// is now deleted". It names each checkout and, up to a few, each other branch. Empty if there is none.
std::string moves_in_words(const std::vector<GitOutcome>& outcomes, bool dry_run);

// The paths, relative to a checkout's top, at which the stage has changed its index. Nothing if the work tree does not
// get all of those files.
using IndexedPaths = std::function<std::optional<std::set<std::string>>(const Checkout& checkout)>;

GitOutcome describe_merge(const RefMerge& merge, Refs& refs, const IndexedPaths& indexed_paths);

// Says that files are applied to a checkout which is no longer on the branch that they were made on.
GitNote other_branch_note(const Checkout& checkout, const std::string& made_on, const CheckoutHead& now);

}  // namespace stage::stager
