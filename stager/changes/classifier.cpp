#include "stager/changes/classifier.h"

#include <algorithm>

namespace stage::stager {
namespace {

constexpr uint32_t kSubmoduleMode = 0160000;

// A rename or change of type that has a wanted side is wanted.
bool is_ignored(const Change& change, Classifier& classifier) {
  if (!classifier.ignores(change.path, change.is_directory())) return false;
  if (change.kind == Kind::type_changed) return classifier.ignores(change.path, S_ISDIR(change.old_type()));
  return change.kind != Kind::renamed || classifier.ignores(change.old_path, change.is_directory());
}

// A new directory with only ignored files in it is ignored with them, and one with a wanted file is wanted.
void follow_contents(Changes& changes) {
  StringMap<bool> all_ignored;
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    if (change->kind == Kind::deleted) continue;
    const auto contents = all_ignored.find(change->path);
    if (contents != all_ignored.end() && change->kind == Kind::added) change->ignored = contents->second;
    all_ignored.emplace(parent_of(change->path), true).first->second &= change->ignored;
  }
}

}  // namespace

Classifier::Classifier(const layer::Snapshot& snapshot, const policy::Rules& rules)
    : snapshot_(snapshot), rules_(rules), guards_(rules), guards_git_(guards_.holds(".git/hooks/pre-commit", false)) {
  if (snapshot.volume() == store::Volume::workspace) trees_.emplace(snapshot.workspace());
}

bool Classifier::ignores(std::string_view path, bool is_directory) {
  return trees_ && trees_->ignores(path, is_directory);
}

bool Classifier::guards(std::string_view path, const Change& change) {
  if (trees_ && S_ISDIR(change.old_type()) && guards_.holds(path, true)) return true;
  // A deleted symlink leads nowhere, so it counts as a file.
  return guards(path, change.is_directory() ? S_IFDIR : change.new_type());
}

bool Classifier::guards(std::string_view path, uint32_t mode) {
  const bool is_link = S_ISLNK(mode);
  const bool is_directory = S_ISDIR(mode) || (mode & S_IFMT) == kSubmoduleMode;
  if (!trees_) return guards_.holds(join(".git", path), is_directory);
  if (guards_.holds(path, is_directory)) return true;
  if (is_link && stands_for_guarded_directory(path)) return true;
  if (!guards_git_) return false;
  for (const std::string& hooks : trees_->hook_directories(path)) {
    if (is_within(path, hooks) || (is_link && is_within(hooks, path))) return true;
  }
  const std::string* git = path.empty() ? nullptr : git_directory_around(parent_of(path));
  return git != nullptr && guards_.holds(join(".git", relative_to(path, *git)), is_directory);
}

// A symlink named .github brings a .github/workflows along.
bool Classifier::stands_for_guarded_directory(std::string_view path) const {
  const std::string start = std::string(stage::name_of(path)) + "/";
  return guards_.holds(path, true) || std::any_of(rules_.begin(), rules_.end(), [&](const policy::Rule& rule) {
           const size_t at = rule.rule_class == policy::Class::guard ? rule.pattern.find(start) : std::string::npos;
           return at != std::string::npos && guards_.holds(join(path, rule.pattern.substr(at + start.size())), true);
         });
}

// The outermost git directory of another name than `.git`, as a bare repository is, that holds `directory`.
const std::string* Classifier::git_directory_around(std::string_view directory) {
  std::string_view reached = directory;
  while (!reached.empty() && !around_.contains(reached)) reached = parent_of(reached);
  const std::string* found = visit(reached, nullptr);
  while (reached.size() < directory.size()) {
    reached = directory.substr(0, directory.find('/', reached.size() + 1));
    found = visit(reached, found);
  }
  return found;
}

const std::string* Classifier::visit(std::string_view directory, const std::string* outer) {
  const auto [known, is_new] = around_.emplace(directory, outer);
  if (is_new && outer == nullptr && !is_in_git(directory) && looks_like_git(directory)) known->second = &known->first;
  return known->second;
}

// Git's own test, on the workspace and the stage together, since a part of either may be applied.
bool Classifier::looks_like_git(std::string_view directory) const {
  const auto has = [&](std::string_view name) {
    const std::string path = join(directory, name);
    return snapshot_.state().find(path) != nullptr || exists(join(snapshot_.workspace().root(), path));
  };
  return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

void classify(Changes& changes, const layer::Snapshot& snapshot, const policy::Rules& rules) {
  if (changes.empty()) return;
  Classifier classifier(snapshot, rules);
  for (Change& change : changes) {
    change.ignored = is_ignored(change, classifier);
    change.guarded = classifier.guards(change.path, change) ||
                     (change.kind == Kind::renamed && classifier.guards(change.old_path, change));
  }
  follow_contents(changes);
}

}  // namespace stage::stager
