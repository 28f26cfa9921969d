#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stager/history/snapshots.h"
#include "stager/land/users_repository.h"

namespace stage::stager {

// A work tree in the view, together with the user's repository at the same place. It is the workspace's own, or a
// submodule.
class StagedCheckout {
 public:
  // Opens the workspace's own checkout. Both arguments must outlive it.
  StagedCheckout(Snapshots& snapshots, const Roots& roots);
  // Opens the submodule at `path`, relative to this checkout's top. Returns null unless the view has a repository
  // there.
  std::unique_ptr<StagedCheckout> submodule(const std::string& path) const;

  const std::string& top() const { return top_; }  // relative to the workspace
  const GitHome& home() const { return home_; }
  const Roots& roots() const { return roots_; }
  const layer::Snapshot& work_tree() const { return snapshots_[store::Volume::workspace]; }
  bool is_pinned() const;

  Repository& repository() { return repository_; }
  // Returns a Git for a scratch repository with the objects of both sides. New objects may be written there.
  const Git& git() const { return git_; }
  const std::string& objects_directory() const { return objects_; }
  // Returns the user's repository, or null for a submodule that only the stage has.
  const UsersRepository* users() const { return users_ ? &*users_ : nullptr; }

  CheckoutHead head();
  // Returns the commit that the stage's work builds on, or nullopt if HEAD was unborn.
  RefValue start();
  // Returns the commits that HEAD has gained since start(), children first.
  std::vector<Commit> own_commits();
  // True if `-b` or the agent made this branch, even if the user has one of that name by now.
  bool has_made_branch(const std::string& name);
  // Returns the refs and HEADs that the stage has changed to a value which the user does not have. A deleted ref has
  // the value "".
  RefMap moved_refs();
  // Returns a file of the git directory, as the view has it.
  std::optional<layer::Content> git_file(const std::string& name) const;
  // Throws Error, with the exit code of a conflict, if a merge, rebase or the like is under way in the view.
  void require_at_rest() const;

 private:
  StagedCheckout(Snapshots& snapshots, const Roots& roots, GitHome home, std::string top);

  Snapshots& snapshots_;
  const Roots& roots_;
  const GitHome home_;
  const std::string top_;
  Repository repository_;
  const Git git_;
  const std::string objects_;
  std::optional<UsersRepository> users_;
};

// Returns a list of the one commit, or an empty list for nullopt.
inline ObjectIds ids_of(const RefValue& commit) {
  return commit ? ObjectIds{*commit} : ObjectIds();
}

// Throws Error if part of the stage's journal cannot be read.
void require_whole(Snapshots& snapshots, const store::Stage& stage);

}  // namespace stage::stager
