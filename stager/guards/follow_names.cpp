#include "stager/guards/follow_names.h"

#include <algorithm>
#include <deque>
#include <iterator>

#include "stager/git/directories.h"

namespace stage::stager {
namespace {

// stage-policy(5) gives these two limits of the search.
constexpr size_t kMostDirectories = 1000;
constexpr size_t kMostEntries = 10'000;
// How deep the search goes below a guarded directory. This also ends a loop of symlinks.
constexpr int kDeepestInGuarded = 6;
// Several loops of symlinks would take long even at that depth, so the total is limited too.
constexpr size_t kMostEntriesInAll = 1'000'000;

}  // namespace

void NameFollower::search(WorkTrees& trees) {
  std::deque<Place> pending{{"", workspace_.root()}};
  for (size_t count = 0; !pending.empty() && count < kMostDirectories && entries_ < kMostEntries; ++count) {
    for (Place& inner : look_in(pending.front(), 0)) {
      if (pending.size() + count >= kMostDirectories) break;
      if (!trees.matches_ignore_rule(inner.name) && may_enter(inner)) pending.push_back(std::move(inner));
    }
    pending.pop_front();
  }
}

void NameFollower::look_in_and_above(std::string_view directory) {
  for (std::string name(directory); !seen_.contains(name); name.resize(parent_of(name).size())) {
    if (is_in_git(name) || names_.holds(name, S_IFDIR)) {
      seen_.insert(name);  // A guarded directory is searched from its parent, and .git not at all.
    } else {
      look_in({name, join(workspace_.root(), name)}, 0);
    }
  }
}

// The search enters no mount. One may be a view, which would count the visit, or wait for the very command that makes
// it.
bool NameFollower::may_enter(const Place& directory) const {
  if (!is_within(directory.absolute, workspace_.root())) return true;
  const std::string_view path = relative_to(directory.absolute, workspace_.root());
  return !workspace_.is_hidden(parent_of(path), name_of(path)) && !workspace_.is_mount_point(path);
}

std::vector<NameFollower::Place> NameFollower::look_in(const Place& directory, int depth) {
  if (depth > kDeepestInGuarded || (depth > 0 && entries_ > kMostEntriesInAll)) return {};
  seen_.insert(directory.name);
  const std::vector<HostFiles::Entry> entries = files_.list(directory.absolute);
  entries_ += entries.size();
  const auto has = [&](std::string_view name) {
    return std::ranges::binary_search(entries, name, std::less<>(), &HostFiles::Entry::name);
  };
  const bool is_bare = has("HEAD") && has("objects") && has("refs");
  if (git_ != nullptr && has(".git")) git_->follow_work_tree(directory.absolute);
  if (git_ != nullptr && is_bare) git_->follow_repository(directory.absolute, directory.absolute);
  // Agents keep whole checkouts in their own directories, as in .claude/worktrees. Those are not settings, and are
  // skipped.
  if ((is_bare && !directory.name.empty()) || (depth > 1 && has(".git"))) return {};

  std::vector<Place> others;
  for (const HostFiles::Entry& entry : entries) {
    if (entry.name == ".git") continue;
    if (depth == 0 && S_ISREG(entry.type) && !SettingsFiles::may_have_name(entry.name)) continue;
    Place place{join(directory.name, entry.name), join(directory.absolute, entry.name)};
    if (!S_ISDIR(entry.type) || names_.holds(place.name, S_IFDIR)) {
      look_at(place, entry.type, depth);
    } else if (entry.name.starts_with('.') && names_.holds(place.name, S_IFLNK) && may_enter(place)) {
      // A directory such as .github holds guarded names, so it is searched now, whatever the limits.
      std::ranges::move(look_in(place, depth), std::back_inserter(others));
    } else {
      others.push_back(std::move(place));
    }
  }
  return others;
}

void NameFollower::look_at(const std::string& path, uint32_t type) {
  if (git_ != nullptr && name_of(path) == ".git") git_->follow_work_tree(join(workspace_.root(), parent_of(path)));
  if (!S_ISDIR(type) && !is_in_git(path)) look_at({path, join(workspace_.root(), path)}, type, 0);
}

void NameFollower::look_at(const Place& place, uint32_t type, int depth) {
  const std::vector<uint32_t> rules = names_.rules_for(place.name, type);
  if (rules.empty()) return;
  Place end = place;
  if (S_ISLNK(type)) {
    const Route route = files_.route(place.absolute);
    // A link to a directory above itself, as .devcontainer/src -> .., only offers a way back to the project.
    if (S_ISDIR(route.type) && is_within(place.absolute, route.end)) return;
    findings_.add_alias(route, place.name, {rules[0], "the symlink " + place.name + " leads here"});
    end.absolute = route.end;
    type = route.type;
  }
  if (S_ISREG(type) && settings_.includes(end.name)) read_settings(end, rules[0]);
  if (!S_ISDIR(type) || name_of(end.name) == "node_modules" || !may_enter(end)) return;
  look_in(end, depth + 1);
}

void NameFollower::read_settings(const Place& file, uint32_t rule) {
  // The commands of .github/hooks/a.json run in the directory that holds .github.
  std::string_view project = parent_of(file.name);
  while (!project.empty() && (name_of(project).starts_with('.') || names_.holds(project, S_IFDIR))) {
    project = parent_of(project);
  }
  findings_.add_scripts(files_, settings_.scripts_in(file.name, files_.read(file.absolute)),
                        join(workspace_.root(), project), join(workspace_.root(), file.name),
                        {rule, file.name + " runs it"});
}

}  // namespace stage::stager
