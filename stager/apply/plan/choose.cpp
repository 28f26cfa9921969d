#include "stager/apply/plan/choose.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "stager/apply/plan/git_unit.h"
#include "stager/changes/classifier.h"
#include "stager/git/directories.h"

namespace stage::stager {
namespace {

// As a PATH names it.
std::string named_path(const Targets& targets, std::string_view path) {
  return targets.volume() == store::Volume::git ? join(".git", path) : std::string(path);
}

// The other name of a directory that is renamed from or to this target.
std::vector<Target*> other_directory_names(const Target& target) {
  std::vector<Target*> names;
  if (target.moved_from != nullptr && target.gets_directory()) names.push_back(target.moved_from);
  if (target.moved_to != nullptr && target.moved_to->gets_directory()) names.push_back(target.moved_to);
  return names;
}

// Selects `roots`, and what `edges` lead to. A renamed directory goes whole: if it is reached in any way, or else only
// if it is a root.
void select_closure(std::vector<Target*> roots, Targets& targets, std::vector<Target*> Target::*edges, bool any_way) {
  std::unordered_set<const Target*> widened;  // all that is within them has been taken
  std::vector<Target*> more;
  const auto widen = [&](Target& target) {
    std::vector<Target*> names = other_directory_names(target);
    if (!names.empty()) names.push_back(&target);
    for (const Target* name : names) {
      if (widened.contains(name)) continue;
      const std::vector<Target*> inside = targets.within(name->path);
      widened.insert(inside.begin(), inside.end());
      more.insert(more.end(), inside.begin(), inside.end());
    }
  };
  for (Target* root : roots) widen(*root);
  while (!roots.empty() || !more.empty()) {
    roots.insert(roots.end(), more.begin(), more.end());
    more.clear();
    spread(std::exchange(roots, {}), edges, [&](Target& target) {
      if (std::exchange(target.selected, true)) return false;
      if (any_way) widen(target);
      return true;
    });
  }
}

class ApplySelector {
 public:
  ApplySelector(Targets& targets, const Scope& scope, const policy::Rules& rules)
      : targets_(targets), scope_(scope), rules_(rules), named_(scope.paths.begin(), scope.paths.end()) {}

  LeftOut run(Selection& selection) {
    std::vector<Target*> roots;
    std::vector<Target*> ignored;
    std::set<std::string_view> git_directories;
    for (Target* target : targets_.all()) {
      if (!selection.covers(named_path(targets_, target->path))) continue;
      const auto git = outer_git_directory(targets_.volume(), target->path);
      if (git && !scope_.include_git && !is_under_named_git(*git)) continue;
      (is_left_as_ignored(*target) ? ignored : roots).push_back(target);
      if (git && !target->change->guarded && !roots.empty() && roots.back() == target) git_directories.insert(*git);
    }
    for (const std::string_view directory : git_directories) {
      std::ranges::copy_if(targets_.within(directory), std::back_inserter(roots),
                           [](const Target* target) { return !target->change->guarded; });
    }
    select_closure(std::move(roots), targets_, &Target::needs, true);

    hold_guarded();
    for (const Target* target : ignored) {
      if (target->selected || !target->is_own_change() || held_.contains(target)) continue;
      if (is_guarded(*target) && !lies_in_ignored_directory(*target)) {
        left_out_.guarded.push_back(target->change);
      } else if (target->children.empty()) {
        ++left_out_.ignored;
      }
    }
    hold_git_locks();
    return std::move(left_out_);
  }

 private:
  Classifier& classifier() {
    if (!classifier_) classifier_.emplace(targets_.snapshot(), rules_);
    return *classifier_;
  }

  bool is_named(std::string_view path) const { return named_.contains(named_path(targets_, path)); }

  bool is_under_named_git(std::string_view directory) const {
    const std::string named = named_path(targets_, directory);
    return std::ranges::any_of(named_, [&](const std::string& path) { return is_within(path, named); });
  }

  // To name an ignored directory is to name what is in it.
  bool is_left_as_ignored(const Target& target) {
    if (!target.change->ignored || scope_.include_ignored || is_named(target.path)) return false;
    for (std::string_view above = parent_of(target.path); !above.empty(); above = parent_of(above)) {
      if (is_named(above) && classifier().ignores(above, true)) return false;
    }
    return true;
  }

  // Such as a `.vscode` that came with a package.
  static bool lies_in_ignored_directory(const Target& target) {
    for (const Target* above = target.parent; above != nullptr; above = above->parent) {
      if (above->change->ignored && !above->change->guarded) return true;
    }
    return false;
  }

  bool is_guarded(const Target& target) {
    const Change& change = *target.change;
    if (!change.guarded || scope_.include_guarded) return false;
    if (change.kind != Kind::renamed) {
      if (is_named(change.path)) return false;
    } else {
      // The name that counts is the new one if that is guarded, else the old.
      if (is_named(classifier().guards(change.path, change) ? change.path : change.old_path)) return false;
    }
    // A new directory is released with the file in it that is named.
    const std::string prefix = named_path(targets_, target.path) + "/";
    const auto inner = named_.lower_bound(prefix);
    return !(target.gets_directory() && !target.present && inner != named_.end() && inner->starts_with(prefix));
  }

  void hold(std::vector<Target*> start) {
    spread(std::move(start), &Target::needed_by, [&](Target& target) {
      if (!std::exchange(target.selected, false)) return false;
      held_.insert(&target);
      return true;
    });
  }

  void hold_guarded() {
    std::vector<Target*> guarded;
    for (Target* target : targets_.all()) {
      if (target->selected && is_guarded(*target)) guarded.push_back(target);
    }
    hold(std::move(guarded));
    // A repository that cannot go, for its configuration, must not be emptied either.
    for (Target* target : targets_.all()) {
      if (!held_.contains(target) || !target->had_directory() || target->gets_directory()) continue;
      if (git_directory_of(targets_.snapshot(), target->path) == target->path) hold(targets_.within(target->path));
    }
    for (const Target* target : targets_.all()) {
      if (held_.contains(target) && target->is_own_change()) left_out_.guarded.push_back(target->change);
    }
    // Nor does a new directory come empty, without what it was made for.
    for (size_t at = targets_.all().size(); at-- > 0;) {
      Target* target = targets_.all()[at];
      const auto is_held = [&](const Target* child) { return held_.contains(child); };
      const bool is_new = target->gets_directory() && !target->present && target->moved_from == nullptr;
      if (is_new && !target->children.empty() && std::ranges::all_of(target->children, is_held)) hold({target});
    }
  }

  // They belong to a git that is at work in the view, or in the workspace.
  void hold_git_locks() {
    std::vector<Target*> locks;
    for (Target* target : targets_.all()) {
      if (target->path.ends_with(".lock") && is_in_git_unit(*target, targets_.snapshot())) locks.push_back(target);
    }
    hold(std::move(locks));
  }

  Targets& targets_;
  const Scope& scope_;
  const policy::Rules& rules_;
  const std::set<std::string, std::less<>> named_;
  std::optional<Classifier> classifier_;
  std::unordered_set<const Target*> held_;
  LeftOut left_out_;
};

}  // namespace

LeftOut select_for_apply(Targets& targets, const Scope& scope, Selection& selection, const policy::Rules& rules) {
  return ApplySelector(targets, scope, rules).run(selection);
}

// What an apply would need first, a discard must give up last.
void select_for_discard(Targets& targets, Selection& selection) {
  std::vector<Target*> roots;
  for (Target* target : targets.all()) {
    if (selection.covers(named_path(targets, target->path))) roots.push_back(target);
  }
  select_closure(std::move(roots), targets, &Target::needed_by, false);
}

}  // namespace stage::stager
