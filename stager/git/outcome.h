#pragma once

#include <map>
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
  bool has_clash = false;  // a checkout stays though the stage changed it
};

// What moves, to follow a sentence about the verb: "; your checkout is now on branch fix at 1a2b3c4 (...); branch old
// is now deleted". It names each checkout and, up to a few, each other branch. Empty if there is none.
std::string moves_in_words(const std::vector<GitOutcome>& outcomes, bool dry_run);

// What an apply does to the files at which the stage has changed a checkout's index. Paths are relative to its top.
struct IndexedFiles {
  std::set<std::string> paths;
  std::map<std::string, std::string> renamed_from;
  // The stage edited these before the user committed another version, and then committed its own on top of that.
  std::set<std::string> stale;
  bool are_all_applied = true;
  bool have_markers = false;
};

// `files` has each checkout that the stage worked in.
GitOutcome describe_merge(const RefMerge& merge, Refs& refs, const std::map<std::string, IndexedFiles>& files);

// Says that files are applied to a checkout which is no longer on the branch that they were made on.
GitNote other_branch_note(const Checkout& checkout, const std::string& made_on, const CheckoutHead& now);

}  // namespace stage::stager
