#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/git/checkouts.h"
#include "stager/git/queries.h"
#include "stager/land/draft_set.h"
#include "stager/land/ref_files.h"

namespace stage::stager {

// Where a work tree has its git files.
struct GitHome {
  Place directory;       // the one with the objects
  std::string checkout;  // "" or "worktrees/NAME"

  std::string head() const { return join(checkout, "HEAD"); }
};

// The place of an absolute path in one of the stage's applied volumes.
std::optional<Place> place_of(const store::Stage& stage, const std::string& absolute);
// Throws Error unless the workspace is the top of a work tree whose git directory the stage covers.
GitHome git_home_of(const store::Stage& stage);

// A real repository as it is now, whatever the stage's base is. It is only read; changes go through a DraftSet.
class UsersRepository {
 public:
  UsersRepository(const Roots& roots, GitHome home);

  const GitHome& home() const { return home_; }
  const Git& git() const { return git_; }
  // The absolute path of a file in the git directory.
  std::string path_of(std::string_view name) const { return join(path_, name); }

  CheckoutHead head() const;
  // All but the HEADs.
  const RefMap& refs() const;
  RefValue value(const std::string& name) const;
  // Of all refs and of this checkout's HEAD.
  ObjectIds tips() const;
  // A ref that leaves no room for `name`, as refs/heads/a and refs/heads/a/b do for each other.
  std::optional<std::string> ref_in_the_way(const std::string& name) const;
  // The work tree that is on a branch, or is rebasing or bisecting it.
  std::optional<std::string> work_tree_on(const std::string& branch) const;
  Reason reason(std::string message) const;

  // Throws Overtaken unless each ref still has the value `before`. `head` is as for RefFiles::set().
  void draft(const std::vector<RefUpdate>& updates, const std::string& message, DraftSet& drafts,
             const std::string& head = {}) const;

 private:
  GitHome home_;
  std::string path_;
  Git git_;
  mutable std::optional<RefMap> refs_;
};

// "a rebase", if one is under way in the checkout; else empty. `has` is asked about names in the checkout's directory.
std::string operation_under_way(const std::function<bool(const char* name)>& has);

}  // namespace stage::stager
