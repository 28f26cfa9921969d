#pragma once

#include <memory>
#include <optional>
#include <string>

#include "stager/history/snapshots.h"
#include "stager/land/users_repository.h"

namespace stage::stager {

// A work tree of the view, with the user's repository at the same place: the workspace's own, or a submodule.
class StagedCheckout {
 public:
  // The workspace's own. Both must outlive it.
  StagedCheckout(Snapshots& snapshots, const Roots& roots);
  // Null unless the view has a repository checked out at `path`, which is from this one's top.
  std::unique_ptr<StagedCheckout> submodule(const std::string& path) const;

  const std::string& top() const { return top_; }  // a path in the workspace
  const GitHome& home() const { return home_; }
  const Roots& roots() const { return roots_; }
  Snapshots& snapshots() const { return snapshots_; }
  const layer::Snapshot& work_tree() const { return snapshots_[store::Volume::workspace]; }
  bool is_pinned() const;

  Repository& repository() { return repository_; }
  // A scratch repository with the objects of both sides. New ones may be written there.
  const Git& git() const { return git_; }
  const std::string& objects_directory() const { return objects_; }
  // Null for a submodule that only the stage has.
  const UsersRepository* users() const { return users_ ? &*users_ : nullptr; }

  CheckoutHead head();
  // The commit that the stage's work builds on. Nothing if HEAD was unborn.
  RefValue start();
  // What HEAD has gained since, each before its parents.
  std::vector<Commit> own_commits();
  // True if -b or the agent has made a branch, whether or not the user has one of that name by now.
  bool has_made_branch(const std::string& name);
  // The refs and HEADs to which the stage has given a value that the user's do not have. "" for a deleted one.
  RefMap moved_refs();
  // A file in the git directory, as the view has it.
  std::optional<layer::Content> git_file(const std::string& name) const;
  // Throws an Error with the exit code of a conflict if git is in the middle of something in the view.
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

// None, or that one.
inline ObjectIds ids_of(const RefValue& commit) {
  return commit ? ObjectIds{*commit} : ObjectIds();
}

// Throws Error if part of the stage's journal cannot be read.
void require_whole(Snapshots& snapshots, const store::Stage& stage);

}  // namespace stage::stager
