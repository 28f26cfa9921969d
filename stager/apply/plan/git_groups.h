#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "stager/apply/plan/decisions.h"
#include "stager/git/checkouts.h"

// Which targets only make sense together, because one git operation changed them all. Finding that out runs no git.
namespace stage::stager {

// Targets that are applied all together or not at all.
struct GitGroup {
  std::string what;  // for messages: "the worktree in wt"
  std::vector<const Target*> parts;
  // What must be applied if this is, though not the other way round: a commit needs the files that it changes.
  std::vector<const Target*> needs;
  std::vector<GitGroup*> needed_groups;
  // What a discard takes with any of this group's own files in a git directory, and the groups that it takes too.
  std::vector<const Target*> discarded_with;
  std::vector<GitGroup*> discarded_groups;

  // A directory with changes in it says nothing: it comes or goes with those.
  static bool counts(const Target& target) { return target.children.empty(); }
  bool has_selected_part(const TargetSet& selected) const;
};

// How the stage has changed the index of one checkout.
struct IndexEdit {
  std::vector<IndexRow> removed;  // a changed row is in both
  std::vector<IndexRow> added;
  // Of a merge or rebase that is under way in the stage: the files that it has changed in the work tree.
  std::vector<const Target*> unfinished;
  bool is_unfinished = false;
  // Of a changed sparse checkout: its settings, and the files that it has removed.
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
  const bool is_merged;  // both sides have it; else the stage has made it or deleted it
  Refs refs;
  const std::vector<Checkout> checkouts;
  std::vector<const Target*> members;      // not those of its submodules
  std::map<std::string, IndexEdit> edits;  // by checkout
  // The linked worktrees whose changes are given up: one that git pruned because it could not see it, and one that
  // was added at a place which did not outlast the sandbox.
  std::set<std::string> spared;
  GitGroup state;  // its objects, refs, HEADs and indexes
};

class GitGroups {
 public:
  // The workspace volume comes first. It points into them.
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
  // The targets in the work tree at a row of a checkout's index.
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
  // A linked worktree, a submodule or a bare repository that comes or goes, by its top or else its directory in git's.
  std::map<std::string, GitGroup> attachments_;
  std::vector<GitGroup*> all_;
  std::unordered_set<const Target*> given_up_;
};

// True for what is merged in git's terms and so never conflicts: in a git directory that both sides have, all but the
// guarded paths, the configuration, the hooks, and the linked worktrees that only one side has.
bool is_in_git_unit(const Target& target, const layer::Snapshot& snapshot);

// True for a target that resolve_files() leaves to resolve_git().
bool is_resolved_with_git(const Target& target, const GitGroups& groups);

}  // namespace stage::stager
