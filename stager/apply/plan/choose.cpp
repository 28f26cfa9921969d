#include "stager/apply/plan/choose.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "stager/apply/plan/git_apply.h"
#include "stager/apply/plan/git_guards.h"
#include "stager/changes/classifier.h"
#include "stager/git/directories.h"

namespace stage::stager {
namespace {

// The path as a PATH argument would name it.
std::string named_path(const Targets& targets, std::string_view path) {
  return targets.volume() == store::Volume::git ? join(".git", path) : std::string(path);
}

// The other name of a directory that is renamed from or to this target.
std::vector<const Target*> other_directory_names(const Target& target) {
  std::vector<const Target*> names;
  if (target.moved_from != nullptr && target.gets_directory()) names.push_back(target.moved_from);
  if (target.moved_to != nullptr && target.moved_to->gets_directory()) names.push_back(target.moved_to);
  return names;
}

// Selects `roots`, and all that `edges` leads to from them. A renamed directory is selected with all its contents,
// under both names: with `any_way` however it is reached, and otherwise only if it is a root.
void select_closure(std::vector<const Target*> roots, const GitGroups& groups, TargetEdges edges, bool any_way,
                    TargetSet& selected) {
  std::unordered_set<const Target*> widened;  // the targets whose contents have been added already
  std::vector<const Target*> more;
  const auto widen = [&](const Target& target) {
    std::vector<const Target*> names = other_directory_names(target);
    if (!names.empty()) names.push_back(&target);
    for (const Target* name : names) {
      if (widened.contains(name)) continue;
      const std::vector<const Target*> inside = groups.volume_of(target).within(name->path);
      widened.insert(inside.begin(), inside.end());
      more.insert(more.end(), inside.begin(), inside.end());
    }
  };
  for (const Target* root : roots) widen(*root);
  while (!roots.empty() || !more.empty()) {
    roots.insert(roots.end(), more.begin(), more.end());
    more.clear();
    visit_reachable(std::exchange(roots, {}), edges, [&](const Target& target) {
      if (!selected.insert(&target).second) return false;
      if (any_way) widen(target);
      return true;
    });
  }
}

class ApplySelector {
 public:
  ApplySelector(GitGroups& groups, const Scope& scope, const policy::Rules& rules)
      : groups_(groups), scope_(scope), rules_(rules), named_(scope.paths.begin(), scope.paths.end()) {}

  ApplySelection run(Selection& selection) {
    std::vector<const Target*> roots;
    std::vector<const Target*> ignored;
    for (Targets* targets : groups_.volumes()) {
      all_.insert(all_.end(), targets->all().begin(), targets->all().end());
      for (const Target* target : targets->all()) {
        if (!selection.covers(named_path(*targets, target->path))) continue;
        const auto git = outer_git_directory(targets->volume(), target->path);
        if (git && !scope_.include_git && !is_under_named_git(named_path(*targets, *git))) continue;
        (is_left_as_ignored(*target) ? ignored : roots).push_back(target);
      }
    }
    select_closure(std::move(roots), groups_, &Target::needs, true, selected_);
    const auto is_touched = [&](const GitGroup* group) { return group->has_selected_part(selected_); };
    if (std::ranges::any_of(groups_.all(), is_touched) || names_guarded_path()) {
      find_blocked_groups();
      select_groups(selection);
    }

    hold_guarded();
    for (const Target* target : ignored) {
      if (selected_.contains(target) || !target->is_own_change() || held_.contains(target)) continue;
      if (is_guarded(*target) && !lies_in_ignored_directory(*target)) {
        list_as_guarded(*target);
      } else if (target->children.empty()) {
        ++result_.ignored;
      }
    }
    hold_git_locks();
    std::ranges::stable_sort(result_.guarded, {}, &Change::path);
    result_.selected = std::move(selected_);
    return std::move(result_);
  }

 private:
  Classifier& classifier(const Targets& targets) {
    return classifiers_.try_emplace(targets.volume(), targets.snapshot(), rules_).first->second;
  }

  std::string shown(const Target& target, std::string_view path) const {
    return named_path(groups_.volume_of(target), path);
  }
  bool is_named(const Target& target, std::string_view path) const { return named_.contains(shown(target, path)); }

  bool is_under_named_git(const std::string& directory) const {
    return std::ranges::any_of(named_, [&](const std::string& path) { return is_within(path, directory); });
  }

  bool names_guarded_path() {
    return !groups_.repositories().empty() && scope_.include_git && std::ranges::any_of(named_, [&](const auto& path) {
      return !is_in_git(path) && classifier(groups_.work_tree()).guards(path, S_IFREG | 0644);
    });
  }

  // Finds the groups that a guard holds back. That does not depend on the selection, so it is done first: a blocked
  // group must not select the files that it needs.
  void find_blocked_groups() {
    std::vector<const Target*> guarded;
    std::ranges::copy_if(all_, std::back_inserter(guarded), [&](const Target* target) { return is_guarded(*target); });
    block(std::move(guarded));
    for (StagedRepository& repository : groups_.repositories()) {
      // Reading the commits runs git. That is skipped if the repository is blocked anyway and no PATH could release it.
      if (scope_.include_guarded || (blocked_groups_.contains(&repository.state) && named_.empty())) continue;
      const auto guards = [&](const std::string& path, uint32_t mode) {
        return classifier(groups_.work_tree()).guards(path, mode);
      };
      for (std::string& path : guarded_paths_in_git(repository, guards)) {
        const bool is_released = named_.contains(path);
        (is_released ? released_ : guarded_in_git_)[&repository.state].push_back(std::move(path));
      }
      block({});
    }
  }

  void block(std::vector<const Target*> start) {
    const auto is_blocked = [&](const Target* target) {
      return GitGroup::counts(*target) && blocked_.contains(target);
    };
    for (bool again = true; std::exchange(again, false);) {
      visit_reachable(std::exchange(start, {}), &Target::needed_by,
                      [&](const Target& target) { return blocked_.insert(&target).second; });
      for (const GitGroup* group : groups_.all()) {
        if (blocked_groups_.contains(group)) continue;
        if (guarded_in_git_.contains(group) || std::ranges::any_of(group->parts, is_blocked) ||
            std::ranges::any_of(group->needs, is_blocked) ||
            std::ranges::any_of(group->needed_groups,
                                [&](const GitGroup* other) { return blocked_groups_.contains(other); })) {
          blocked_groups_.insert(group);
          start.insert(start.end(), group->parts.begin(), group->parts.end());
          again = true;
        }
      }
    }
  }

  void select_groups(Selection& selection) {
    std::set<GitGroup*> wanted;
    // `apply PATH` with the guarded path that held a commit back releases the commit, unless it needs other files that
    // are not selected.
    for (GitGroup* group : groups_.all()) {
      if (!released_.contains(group)) continue;
      for (const std::string& path : released_.at(group)) selection.covers(path);
      const auto is_selected = [&](const Target* need) { return selected_.contains(need); };
      if (std::ranges::all_of(group->needs, is_selected)) wanted.insert(group);
    }
    const auto is_chosen_in_git = [&](const Target* part) {
      return selected_.contains(part) && groups_.is_in_git(*part);
    };
    for (bool again = true; std::exchange(again, false);) {
      for (GitGroup* group : groups_.all()) {
        // With -p, selecting a file in the work tree does not select .git. The file's group then stays staged.
        const bool is_reached = group->has_selected_part(selected_) &&
                                (scope_.include_git || std::ranges::any_of(group->parts, is_chosen_in_git));
        if ((!is_reached && !wanted.contains(group)) || !taken_groups_.insert(group).second) continue;
        const bool is_blocked = blocked_groups_.contains(group);
        // Of what a blocked group needs, only the guarded targets are selected, so that they are reported as the cause.
        std::vector<const Target*> roots = group->parts;
        std::ranges::copy_if(group->needs, std::back_inserter(roots),
                             [&](const Target* need) { return !is_blocked || blocked_.contains(need); });
        select_closure(std::move(roots), groups_, &Target::needs, true, selected_);
        std::ranges::copy_if(group->needed_groups, std::inserter(wanted, wanted.end()),
                             [&](const GitGroup* other) { return !is_blocked || blocked_groups_.contains(other); });
        again = true;
      }
    }
    for (const GitGroup* group : groups_.all()) {
      if (taken_groups_.contains(group) || !group->has_selected_part(selected_)) continue;
      unselect_reachable(group->parts, &Target::needed_by, selected_);
      result_.notes.push_back(group->what + " stays staged, since -p leaves .git out unless it is named");
    }
  }

  // True if the target stays staged because git ignores it. Naming an ignored directory applies all that is in it.
  bool is_left_as_ignored(const Target& target) {
    if (!target.change->ignored || scope_.include_ignored || is_named(target, target.path)) return false;
    for (std::string_view above = parent_of(target.path); !above.empty(); above = parent_of(above)) {
      if (is_named(target, above) && classifier(groups_.volume_of(target)).ignores(above, true)) return false;
    }
    return true;
  }

  // A guarded path inside an ignored directory, such as a `.vscode` that came with a package, is counted as ignored.
  static bool lies_in_ignored_directory(const Target& target) {
    for (const Target* above = target.parent; above != nullptr; above = above->parent) {
      if (above->change->ignored && !above->change->guarded) return true;
    }
    return false;
  }

  bool is_guarded(const Target& target) {
    const Change& change = *target.change;
    if (!change.guarded || scope_.include_guarded || groups_.is_given_up(target)) return false;
    if (change.kind != Kind::renamed) {
      if (is_named(target, change.path)) return false;
    } else {
      // To release a rename, the user must name its new path if that is guarded, and otherwise its old one.
      const bool is_new_name = classifier(groups_.volume_of(target)).guards(change.path, change);
      if (is_named(target, is_new_name ? change.path : change.old_path)) return false;
    }
    // Naming a file in a new guarded directory releases the directory too.
    const std::string prefix = shown(target, target.path) + "/";
    const auto inner = named_.lower_bound(prefix);
    return !(target.gets_directory() && !target.present && inner != named_.end() && inner->starts_with(prefix));
  }

  void hold(std::vector<const Target*> start) {
    visit_reachable(std::move(start), &Target::needed_by, [&](const Target& target) {
      if (selected_.erase(&target) == 0) return false;
      held_.insert(&target);
      return true;
    });
  }

  void list_as_guarded(const Target& target) {
    Change& change = result_.guarded.emplace_back(*target.change);
    change.path = shown(target, change.path);
    if (change.kind == Kind::renamed) change.old_path = shown(target, change.old_path);
  }

  void hold_guarded() {
    std::vector<const Target*> guarded;
    for (const Target* target : all_) {
      if (selected_.contains(target) && (blocked_.contains(target) || is_guarded(*target))) guarded.push_back(target);
    }
    hold(std::move(guarded));
    for (const Target* target : all_) {
      if (!held_.contains(target) || !target->is_own_change()) continue;
      if (!groups_.is_in_git(*target) || is_guarded(*target)) list_as_guarded(*target);
    }
    for (const GitGroup* group : groups_.all()) {
      if (taken_groups_.contains(group) && blocked_groups_.contains(group)) explain_wait(*group);
    }
    // A new directory stays staged too if everything in it is held back.
    for (size_t at = all_.size(); at-- > 0;) {
      const Target* target = all_[at];
      const auto is_held = [&](const Target* child) { return held_.contains(child); };
      const bool is_new = target->gets_directory() && !target->present && target->moved_from == nullptr;
      if (is_new && !target->children.empty() && std::ranges::all_of(target->children, is_held)) hold({target});
    }
  }

  void explain_wait(const GitGroup& group) {
    if (std::ranges::all_of(group.parts, [&](const Target* part) { return is_guarded(*part); })) return;
    const auto paths = guarded_in_git_.find(&group);
    if (paths == guarded_in_git_.end()) {
      result_.notes.push_back(group.what + " stays staged, since it cannot go without a guarded path");
      return;
    }
    result_.notes.push_back(fmt::format("{} stays staged, since a commit or the index changes {}", group.what,
                                        printable(paths->second.front())));
    for (const std::string& path : paths->second) {
      const Target* file = groups_.work_tree().find(path);
      if (file == nullptr || !held_.contains(file)) {
        result_.guarded.push_back({.path = path, .kind = Kind::modified, .guarded = true});
      }
    }
  }

  // Git's lock files are never applied: they belong to a git that is running in the view or in the workspace.
  void hold_git_locks() {
    std::vector<const Target*> locks;
    for (const Target* target : all_) {
      if (!target->path.ends_with(".lock") || !groups_.is_in_git(*target) || groups_.is_given_up(*target)) continue;
      if (target->record != nullptr || is_resolved_with_git(*target, groups_)) locks.push_back(target);
    }
    hold(std::move(locks));
  }

  GitGroups& groups_;
  const Scope& scope_;
  const policy::Rules& rules_;
  const std::set<std::string, std::less<>> named_;
  std::vector<const Target*> all_;
  std::map<store::Volume, Classifier> classifiers_;
  std::unordered_set<const Target*> blocked_;  // held back by a guard, whether selected or not
  std::unordered_set<const Target*> held_;
  std::set<const GitGroup*> blocked_groups_;
  std::set<const GitGroup*> taken_groups_;
  // The guarded paths that a repository's commits or index change: those that no PATH names, and those that one does.
  std::map<const GitGroup*, std::vector<std::string>> guarded_in_git_;
  std::map<const GitGroup*, std::vector<std::string>> released_;
  TargetSet selected_;
  ApplySelection result_;  // gets `selected_` at the end
};

}  // namespace

ApplySelection select_for_apply(GitGroups& groups, const Scope& scope, Selection& selection,
                                const policy::Rules& rules) {
  return ApplySelector(groups, scope, rules).run(selection);
}

// A discard follows the dependencies in the other direction: discarding a directory discards the files that need it.
// Discarding a file in the work tree never discards anything in .git.
TargetSet select_for_discard(GitGroups& groups, Selection& selection) {
  TargetSet selected;
  std::vector<const Target*> roots;
  for (Targets* targets : groups.volumes()) {
    for (const Target* target : targets->all()) {
      if (selection.covers(named_path(*targets, target->path))) roots.push_back(target);
    }
  }
  select_closure(std::move(roots), groups, &Target::needed_by, false, selected);

  const auto is_chosen = [&](const Target* part) { return selected.contains(part) && groups.is_in_git(*part); };
  std::vector<GitGroup*> pending;
  std::ranges::copy_if(groups.all(), std::back_inserter(pending),
                       [&](const GitGroup* group) { return std::ranges::any_of(group->discarded_with, is_chosen); });
  for (std::set<GitGroup*> taken; !pending.empty();) {
    GitGroup* group = pending.back();
    pending.pop_back();
    if (!taken.insert(group).second) continue;
    select_closure(group->discarded_with, groups, &Target::needed_by, false, selected);
    pending.insert(pending.end(), group->discarded_groups.begin(), group->discarded_groups.end());
  }
  return selected;
}

}  // namespace stage::stager
