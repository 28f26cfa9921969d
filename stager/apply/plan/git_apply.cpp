#include "stager/apply/plan/git_apply.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/apply/plan/git_unit.h"
#include "stager/apply/plan/resolve.h"
#include "stager/git/command.h"

namespace stage::stager {
namespace {

// True if the target will not reach the workspace whole: the user has declined it or some of its hunks, or it is one of
// git's settings and the workspace's version has won.
bool is_missing(const Target& target, const GitGroups& groups, const Decisions& decisions) {
  if (!GitGroup::counts(target)) return false;
  if (!decisions.selected.contains(&target) || decisions.splits.of(&target).taken) return true;
  const bool changes_workspace = target.record != nullptr || target.present;
  return !decisions.resolutions.of(&target).draft && changes_workspace && groups.is_in_git(target) &&
         !is_resolved_with_git(target, groups);
}

void unselect_broken_groups(GitGroups& groups, Decisions& decisions, std::vector<GitNote>& notes) {
  for (bool again = true; std::exchange(again, false);) {
    for (GitGroup* group : groups.all()) {
      if (!group->has_selected_part(decisions.selected)) continue;
      const auto missing = [&](const Target* target) { return is_missing(*target, groups, decisions); };
      const auto waits = [&](const GitGroup* other) {
        return !other->has_selected_part(decisions.selected) &&
               std::ranges::any_of(other->parts, [](const Target* part) { return GitGroup::counts(*part); });
      };
      if (std::ranges::none_of(group->parts, missing) && std::ranges::none_of(group->needs, missing) &&
          std::ranges::none_of(group->needed_groups, waits)) {
        continue;
      }
      unselect_reachable(group->parts, &Target::needed_by, decisions.selected);
      notes.push_back({group->what + " stays staged, since it cannot go without all of the files that belong to it"});
      again = true;
    }
  }
}

// `git worktree add` in a mounted view writes the view's path into the worktree's `.git` and into its `gitdir` file.
// This rewrites both for the workspace.
void point_links_at_workspace(StagedRepository& repository, const GitGroups& groups, Resolutions& resolutions) {
  const std::string& workspace = repository.targets.snapshot().stage().workspace();
  for (const Checkout& checkout : repository.checkouts) {
    if (!checkout.is_linked() || checkout.in_workspace || !checkout.top || is_within(checkout.location, workspace))
      continue;
    const Target* link = repository.find(join(checkout.name, "gitdir"));
    const Target* gitfile = groups.work_tree().find(join(*checkout.top, ".git"));
    if (!resolutions.of(link).draft || !resolutions.of(gitfile).draft) continue;
    const std::string directory = join(repository.targets.snapshot().workspace().root(), parent_of(link->path));
    resolutions[link].draft =
        draft_with_bytes(*link, repository.targets, resolutions.of(link).draft, join(workspace, gitfile->path) + "\n");
    resolutions[gitfile].draft =
        draft_with_bytes(*gitfile, groups.work_tree(), resolutions.of(gitfile).draft, "gitdir: " + directory + "\n");
  }
}

void note_spared_worktrees(const StagedRepository& repository, std::vector<GitNote>& notes) {
  for (const Checkout& checkout : repository.checkouts) {
    if (!repository.spared.contains(checkout.name)) continue;
    const std::string place =
        printable(checkout.top.value_or(checkout.location.empty() ? checkout.name : checkout.location));
    notes.push_back(
        {checkout.in_workspace
             ? fmt::format("git in the stage took the worktree in {} for gone; it stays", place)
             : fmt::format("the worktree that the stage added in {} is left out, as its files are gone", place)});
  }
}

// The files that a checkout's new index changes, and that the work tree keeps as they were: the workspace has won a
// conflict, or the change was discarded.
std::vector<std::string> files_left_behind(StagedRepository& repository, const Checkout& checkout,
                                           const GitGroups& groups, const Decisions& decisions,
                                           OnConflict on_conflict) {
  const layer::Workspace& workspace = groups.work_tree().snapshot().workspace();
  const IndexEdit& edit = repository.edits.at(checkout.name);
  std::map<std::string, std::pair<const IndexRow*, const IndexRow*>> rows;
  for (const IndexRow& row : edit.removed) rows[join(*checkout.top, row.path)].first = &row;
  for (const IndexRow& row : edit.added) rows[join(*checkout.top, row.path)].second = &row;

  std::vector<std::string> behind;
  std::vector<std::pair<std::string, std::string>> to_hash;  // paths, each with the id of its old blob
  std::string files;
  for (const auto& [path, both] : rows) {
    const auto [old, now] = both;
    const IndexRow& row = now != nullptr ? *now : *old;
    if (row.is_left_out() || row.is_submodule() || row.is_directory() || row.is_unmerged()) continue;
    if (normalize("/" + path).substr(1) != path) continue;
    const Target* target = groups.work_tree().find(path);
    const auto present = workspace.stat(path);
    if (target != nullptr) {
      const bool lost_whole = !decisions.resolutions.of(target).draft && (present || now != nullptr);
      const bool lost_lines = on_conflict == OnConflict::workspace && decisions.resolutions.of(target).merged &&
                              !merged_text(*target->change, groups.work_tree().snapshot());
      if (decisions.selected.contains(target) && (lost_whole || lost_lines)) behind.push_back(path);
    } else if (!present) {
      if (now != nullptr) behind.push_back(path);
    } else if (old != nullptr && now != nullptr && old->id != now->id && S_ISREG(present->attributes.mode) &&
               path.find_first_of("\r\n") == std::string::npos) {
      to_hash.emplace_back(path, old->id);
      files += join(workspace.root(), path) + "\n";
    }
  }
  if (to_hash.empty()) return behind;
  const std::string output =
      repository.refs.repository().objects().try_run({"hash-object", "--no-filters", "--stdin-paths"}, files).output;
  const std::vector<std::string_view> ids = split(output);
  for (size_t at = 0; at < std::min(ids.size(), to_hash.size()); ++at) {
    if (ids[at] == to_hash[at].second) behind.push_back(to_hash[at].first);
  }
  return behind;
}

void note_files_left_behind(StagedRepository& repository, const GitGroups& groups, const Decisions& decisions,
                            OnConflict on_conflict, std::vector<GitNote>& notes) {
  for (const Checkout& checkout : repository.checkouts) {
    const Target* index = repository.find(join(checkout.name, "index"));
    if (!decisions.selected.contains(index) || !decisions.resolutions.of(index).draft ||
        !repository.edits.contains(checkout.name))
      continue;
    const std::vector<std::string> behind = files_left_behind(repository, checkout, groups, decisions, on_conflict);
    if (behind.empty()) continue;
    const std::string others = behind.size() > 1 ? " and " + count_of(behind.size() - 1, "more file") : "";
    notes.push_back({fmt::format("warning: the work tree lacks what the stage committed or added for {}{}, so "
                                 "git commit -a would take that back",
                                 printable(behind.front()), others),
                     "see the difference", "git diff", *checkout.top});
  }
}

// Warns if the user has switched branches since the staged edits were made. The stage ran no git, so only the reflog
// tells which branch that was.
std::optional<GitNote> note_other_branch(const GitGroups& groups, const Decisions& decisions) {
  std::optional<Time> newest;
  bool moves_files = false;
  for (const Target* target : groups.work_tree().all()) {
    if (!decisions.selected.contains(target) || !decisions.resolutions.of(target).draft || is_in_git(target->path))
      continue;
    moves_files = true;
    if (target->record != nullptr) newest = std::max(newest.value_or(Time{}), target->record->attributes.ctime);
  }
  if (!moves_files) return std::nullopt;
  if (!newest) newest = oldest_change(groups.work_tree().snapshot(), "");
  const layer::Snapshot& snapshot = groups.volumes().back()->snapshot();
  const std::string directory = snapshot.volume() == store::Volume::git ? "" : ".git";
  if (!newest || !snapshot.workspace().directory(directory)) return std::nullopt;
  try {
    const Refs refs(snapshot, directory);
    for (const Checkout& checkout : checkouts_of(snapshot, directory)) {
      const std::string left = checkout.top == "" ? branch_left_since(refs, checkout, *newest) : "";
      if (left.empty()) continue;
      if (const CheckoutHead now = users_head(refs, checkout); now.branch != left)
        return other_branch_note(checkout, left, now);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): files can be applied whatever state git is in
  }
  return std::nullopt;
}

}  // namespace

GitResolution resolve_git(GitGroups& groups, Decisions decisions, OnConflict on_conflict) {
  GitOutcome others{".git"};
  unselect_broken_groups(groups, decisions, others.notes);
  std::vector<GitOutcome> outcomes;
  bool tells_of_checkout = false;
  for (StagedRepository& repository : groups.repositories()) {
    const auto goes = [&](const GitGroup* group) { return group->has_selected_part(decisions.selected); };
    if (!repository.is_merged ||
        (!goes(&repository.state) && std::ranges::none_of(repository.state.discarded_groups, goes))) {
      // The repository's state stays staged. Any member that is still selected is a new directory that a selected
      // setting or hook lies in.
      for (const Target* member : repository.members) {
        if (decisions.selected.contains(member) && !member->present && !groups.is_given_up(*member) &&
            is_resolved_with_git(*member, groups)) {
          decisions.resolutions[member] = take_staged(*member, repository.targets, decisions.selected);
        }
      }
      continue;
    }
    GitOutcome& outcome = outcomes.emplace_back(resolve_git_unit(repository, groups, on_conflict, decisions));
    outcome.directory = repository.shown();
    point_links_at_workspace(repository, groups, decisions.resolutions);
    note_spared_worktrees(repository, outcome.notes);
    note_files_left_behind(repository, groups, decisions, on_conflict, outcome.notes);
    tells_of_checkout |= outcome.has_clash || std::ranges::any_of(outcome.checkouts, [](const auto& move) {
                           return move.checkout.top == "";
                         });
  }
  if (auto note = tells_of_checkout ? std::nullopt : note_other_branch(groups, decisions))
    others.notes.push_back(std::move(*note));
  if (!others.notes.empty()) outcomes.push_back(std::move(others));
  return {std::move(decisions), std::move(outcomes)};
}

NoOpVerdicts no_ops_of_repositories(const GitGroups& groups, const Targets& targets, const TargetSet& selected) {
  NoOpVerdicts verdicts;
  for (const StagedRepository& repository : groups.repositories()) {
    if (&repository.targets != &targets || !repository.is_merged || repository.state.parts.empty()) continue;
    const bool goes = repository.state.has_selected_part(selected);
    for (const Targets::NoOp& no_op : targets.no_ops()) {
      if (git_directory_of(targets.snapshot(), no_op.path) == repository.directory) verdicts[&no_op] = goes;
    }
  }
  return verdicts;
}

}  // namespace stage::stager
