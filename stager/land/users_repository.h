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
  Place directory;       // the git directory that holds the objects
  std::string checkout;  // "" or "worktrees/NAME"

  std::string head() const { return join(checkout, "HEAD"); }
};

// Returns the volume and path of an absolute path, if it lies in one of the volumes that an apply writes to.
std::optional<Place> place_of(const store::Stage& stage, const std::string& absolute);
// Returns where the workspace's git files are. Throws Error unless the workspace is the top of a work tree whose git
// directory the stage covers.
GitHome git_home_of(const store::Stage& stage);

// The user's real repository as it is now, even for a pinned stage. This class only reads it; changes go through a
// DraftSet.
class UsersRepository {
 public:
  UsersRepository(const Roots& roots, GitHome home);

  const GitHome& home() const { return home_; }
  const Git& git() const { return git_; }
  // Returns the absolute path of a file in the git directory.
  std::string path_of(std::string_view name) const { return join(path_, name); }

  CheckoutHead head() const;
  // Returns all refs, without the HEADs.
  const RefMap& refs() const;
  RefValue value(const std::string& name) const;
  // Returns the objects that all refs and this checkout's HEAD point to.
  ObjectIds tips() const;
  // Returns a ref that keeps `name` from being created, as refs/heads/a does for refs/heads/a/b and the reverse.
  std::optional<std::string> ref_in_the_way(const std::string& name) const;
  // Returns the path of a work tree that is on the branch, or is rebasing or bisecting it.
  std::optional<std::string> work_tree_on(const std::string& branch) const;
  Reason reason(std::string message) const;

  // Drafts the files that carry out those of `updates` that are for this repository. Throws ConcurrentChange unless
  // each ref still has its value `before`. `head` is as for RefFiles::set().
  void draft(const std::vector<RefUpdate>& updates, const std::string& message, DraftSet& drafts,
             const std::string& head = {}) const;

 private:
  GitHome home_;
  std::string path_;
  Git git_;
  mutable std::optional<RefMap> refs_;
};

// Names the operation under way in a checkout, such as "a rebase", or returns "". `has` tells whether the checkout's
// git directory has a file.
std::string operation_under_way(const std::function<bool(const char* name)>& has);

}  // namespace stage::stager
