#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "stager/apply/plan/decisions.h"
#include "stager/git/checkouts.h"

// Groups the targets that only make sense together, because one git operation changed them all. No git is run for this.
namespace stage::stager {

// Targets that are applied all together or not at all.
struct GitGroup {
  std::string what;  // for messages: "the worktree in wt"
  std::vector<const Target*> parts;
  // These must be applied if the group is, but can be applied without it. A commit needs the files that it changes.
  std::vector<const Target*> needs;
  std::vector<GitGroup*> needed_groups;
  // Discarding one of these files in a git directory discards all of them, and the `discarded_groups` too.
  std::vector<const Target*> discarded_with;
  std::vector<GitGroup*> discarded_groups;

  // Whether the target has a say in the group's fate. A directory with changes inside has none: it follows its
  // contents.
  static bool counts(const Target& target) { return target.children.empty(); }
  bool has_selected_part(const TargetSet& selected) const;
};

// How the stage has changed the index of one checkout.
struct IndexEdit {
  std::vector<IndexRow> removed;  // a changed entry is in both lists
  std::vector<IndexRow> added;
  // If a merge or rebase is under way in the stage, these are the files that it has changed in the work tree.
  std::vector<const Target*> unfinished;
  bool is_unfinished = false;
  // If the stage has changed a sparse checkout, these are its settings and the files that it has removed.
  std::vector<const Target*> narrowing;
};

// One git directory with changes.
struct StagedRepository {
  StagedRepository(Targets& volume, std::string path);

  std::string_view name_of(const Target& member) const { return relative_to(member.path, directory); }
  const Target* find(std::string_view name) const { return targets.find(join(directory, name)); }
  std::string shown() const { return shown_path({targets.volume(), directory}); }

  Targets& targets;
  const std::string directory;
  const bool is_merged;  // both sides have the repository; otherwise the stage has created or deleted it
  Refs refs;
  const std::vector<Checkout> checkouts;
  std::vector<const Target*> members;      // the targets in the git directory, without those of its submodules
  std::map<std::string, IndexEdit> edits;  // by checkout
  // The linked worktrees whose staged changes are given up. Either git in the stage pruned the worktree because it
  // could not see it, or it was added at a place that vanished with the sandbox.
  std::set<std::string> spared;
  GitGroup state;  // its objects, refs, HEADs and indexes
};

class GitGroups {
 public:
  // The workspace volume must come first. The groups point into the volumes' targets.
  explicit GitGroups(std::vector<Targets*> volumes);

  const std::vector<Targets*>& volumes() const { return volumes_; }
  Targets& work_tree() const { return *volumes_.front(); }
  Targets& volume_of(const Target& target) const;
  bool is_in_git(const Target& target) const;

  std::deque<StagedRepository>& repositories() { return repositories_; }
  const std::deque<StagedRepository>& repositories() const { return repositories_; }
  const std::vector<GitGroup*>& all() const { return all_; }

  // True for a change that is never applied, whatever the flags. It leaves the stage with its repository's state.
  bool is_given_up(const Target& target) const { return given_up_.contains(&target); }
  // The targets in the work tree that an entry of the checkout's index names. An entry of a sparse index may name a
  // whole directory.
  std::vector<const Target*> files_at(const Checkout& checkout, const IndexRow& row) const;

 private:
  void find_repositories(Targets& targets);
  GitGroup& attachment_at(const std::string& top, std::string what);
  void group_repository(StagedRepository& repository);
  void group_worktree(StagedRepository& repository, const Checkout& checkout, std::unordered_set<const Target*>& taken);
  void group_submodule(StagedRepository& repository);
  void group_index(StagedRepository& repository, const Checkout& checkout);
  void group_sparse(StagedRepository& repository, const Checkout& checkout);
  void link_submodules(StagedRepository& repository, const Checkout& checkout);

  std::vector<Targets*> volumes_;
  std::deque<StagedRepository> repositories_;
  // A group for each linked worktree, submodule or bare repository that is added or removed. The key is the top of its
  // work tree, or else its directory inside .git.
  std::map<std::string, GitGroup> attachments_;
  std::vector<GitGroup*> all_;
  std::unordered_set<const Target*> given_up_;
};

// True for a target that is merged by git's rules, and so never conflicts as a file. That is everything in a git
// directory that both sides have, except guarded paths, the configuration, hooks, and linked worktrees that only one
// side has.
bool is_in_git_unit(const Target& target, const layer::Snapshot& snapshot);

// True for a target that resolve_files() leaves to resolve_git().
bool is_resolved_with_git(const Target& target, const GitGroups& groups);

}  // namespace stage::stager
