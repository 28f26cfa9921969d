#include "stager/apply/plan/git_guards.h"

#include <algorithm>
#include <set>

#include "stager/git/binary.h"
#include "stager/git/connectivity.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

// The paths that the stage has changed in an index. Each directory entry of a sparse index is expanded into its files.
std::vector<PathChange> changes_in_index(Repository& repository, const IndexEdit& edit) {
  using Entry = std::pair<uint32_t, std::string>;
  const auto files_of = [&](const std::vector<IndexRow>& rows) {
    std::set<std::pair<std::string, Entry>> files;
    for (const IndexRow& row : rows) {
      if (!row.is_directory()) {
        files.insert({row.path, {row.mode, row.id}});
        continue;
      }
      for (const PathChange& file : paths_between(repository, std::nullopt, row.id)) {
        files.insert({row.path + file.path, {file.new_mode, file.new_id}});
      }
    }
    return files;
  };
  std::vector<std::pair<std::string, Entry>> differing;
  std::ranges::set_symmetric_difference(files_of(edit.removed), files_of(edit.added), std::back_inserter(differing));
  std::vector<PathChange> changes;
  changes.reserve(differing.size());
  for (const auto& [path, entry] : differing) changes.push_back({path, 0, entry.first});
  return changes;
}

std::vector<Commit> staged_commits(StagedRepository& staged) {
  const auto may_move_ref = [&](const Target* member) {
    const std::string name(staged.name_of(*member));
    return member->record != nullptr && stage::name_of(name) != "index" && ConnectivityCheck::may_name_objects(name);
  };
  Repository& repository = staged.refs.repository();
  if (std::ranges::none_of(staged.members, may_move_ref) || !repository.exists(GitSide::stage)) return {};
  // Commits that were only fetched are on none of the user's branches, so remote refs are skipped. Stashes are added
  // below.
  RefMap refs = repository.refs(GitSide::stage);
  std::erase_if(refs,
                [](const auto& ref) { return ref.first.starts_with("refs/remotes/") || ref.first == "refs/stash"; });
  // A ref that the stage has not moved brings nothing, whatever the user has done to it since.
  if (repository.can_read_base()) {
    for (const auto& [name, value] : repository.refs(GitSide::base)) {
      if (const auto ref = refs.find(name); ref != refs.end() && ref->second == value) refs.erase(ref);
    }
  }
  ObjectIds tips = tips_of(refs);
  for (std::string& stash : stashes_made_in_stage(repository)) tips.push_back(std::move(stash));
  std::vector<Commit> commits = commits_new_to_workspace(repository, tips);
  read_paths(repository, commits);
  return commits;
}

}  // namespace

std::vector<std::string> guarded_paths_in_git(StagedRepository& repository, const GuardTest& is_guarded) {
  std::set<std::string> found;
  const auto add = [&](const std::string& top, const std::vector<PathChange>& changes) {
    for (const PathChange& change : changes) {
      const std::string path = join(top, change.path);
      const auto has_guarded = [&](uint32_t mode) { return mode != 0 && is_guarded(path, mode); };
      if (has_guarded(change.new_mode) || has_guarded(change.old_mode)) found.insert(path);
    }
  };
  // A commit belongs to no single checkout, so its paths are taken as relative to the outermost one.
  std::optional<std::string> outermost;
  for (const Checkout& checkout : repository.checkouts) {
    if (!checkout.top) continue;
    if (!outermost || checkout.top->size() < outermost->size()) outermost = checkout.top;
    const auto edit = repository.edits.find(checkout.name);
    if (edit != repository.edits.end())
      add(*checkout.top, changes_in_index(repository.refs.repository(), edit->second));
  }
  for (const Commit& commit : staged_commits(repository)) add(outermost.value_or(""), commit.paths);
  return {found.begin(), found.end()};
}

}  // namespace stage::stager
