#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stager/apply/plan/decisions.h"
#include "stager/changes/selection.h"

// Decides which targets an apply or discard takes: first by its arguments, and then by asking the user.
namespace stage::stager {

class GitGroups;

struct Scope {
  std::vector<std::string> paths;
  bool include_guarded = false;
  bool include_ignored = false;
  bool include_git = true;  // take .git even if no PATH names it
};

struct ApplySelection {
  TargetSet selected;
  // The other fields describe what the scope covers and yet stays staged.
  Changes guarded;  // as users see them, with the files that cannot be applied without them
  size_t ignored = 0;
  std::vector<std::string> notes;  // what stays staged in git, and why; safe for a terminal
};

// Both functions select in every volume, and tell `selection` which PATH arguments have matched.
ApplySelection select_for_apply(GitGroups& groups, const Scope& scope, Selection& selection,
                                const policy::Rules& rules);
TargetSet select_for_discard(GitGroups& groups, Selection& selection);

struct Question {
  Change change;  // with its paths as users see them
  // What the workspace has, and what a whole apply would make of it. Both are empty unless both are text or missing.
  std::string before;
  std::string after;
  bool splits = false;  // some of the hunks may be chosen
};

struct Answer {
  enum class Choice { no, yes, some };
  Choice choice = Choice::no;
  // For `some`, these are `before` with the chosen hunks (which the user may have edited, in an apply), with the other
  // hunks, and with both.
  std::string with_chosen;
  std::string with_others;
  std::string with_all;
};

using Chooser = std::function<Answer(const Question& question)>;

// Both functions ask about each selected change of one volume, except those in a git directory. They return the
// decisions without the targets that the user has declined, or that depend on those, and with the chosen hunks.
Decisions ask_for_apply(const Targets& targets, Decisions decisions, const Chooser& chooser);
Decisions ask_for_discard(const Targets& targets, Decisions decisions, const Chooser& chooser);

}  // namespace stage::stager
