#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/git/ref_merge.h"

// Describes to the user what an apply or an undo does in git.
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
  std::string text;  // escaped for a terminal
  // Optional advice: a label, and a shell command to run in `directory` of the workspace.
  std::string label;
  std::string command;
  std::string directory;
  // If true, the user should undo this apply, run the command, and apply again.
  bool goes_before_apply = false;
};

struct GitOutcome {
  std::string directory;  // as users see it: ".git"
  size_t commits = 0;     // the number of new commits on the branches, tags and HEADs that move
  std::vector<CheckoutMove> checkouts;
  std::vector<RefMove> refs;
  std::vector<RefMerge::Aside> asides;
  std::vector<GitNote> notes;
  bool has_clash = false;  // true if a checkout stays as the user has it although the stage changed it
};

// Describes what moves, as clauses to append to a sentence: "; your checkout is now on branch fix at 1a2b3c4 (...);
// branch old is now deleted". It names every checkout and up to five other branches. Returns "" if nothing moves.
std::string moves_in_words(const std::vector<GitOutcome>& outcomes, bool dry_run);

// The files whose index entries the stage has changed in one checkout, and what the apply does with them. Paths are
// relative to the checkout's top.
struct IndexedFiles {
  std::set<std::string> paths;
  std::map<std::string, std::string> renamed_from;
  // Files for which the stage's commit would revert the user's: the stage edited the file, the user committed another
  // version, and the stage then committed its own on top of that.
  std::set<std::string> stale;
  bool are_all_applied = true;
  bool have_markers = false;
};

// Describes the result of a RefMerge. `files` has an item for each checkout that the stage worked in, by its name.
GitOutcome describe_merge(const RefMerge& merge, Refs& refs, const std::map<std::string, IndexedFiles>& files);

// Makes the warning that files are applied to a checkout which has left the branch that they were made on.
GitNote other_branch_note(const Checkout& checkout, const std::string& made_on, const CheckoutHead& now);

}  // namespace stage::stager
