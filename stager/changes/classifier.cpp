#include "stager/changes/classifier.h"

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "layer/database_files.h"
#include "policy/sources.h"
#include "stager/git/conventions.h"
#include "stager/guards/guard_finder.h"
#include "stager/guards/rebase.h"

namespace stage::stager {
namespace {

// A rename or a change of type is ignored only if git ignores both its old side and its new side.
bool is_ignored(const Change& change, Classifier& classifier) {
  if (!classifier.ignores(change.path, change.is_directory())) return false;
  if (change.kind == Kind::type_changed) return classifier.ignores(change.path, S_ISDIR(change.old_type()));
  return change.kind != Kind::renamed || classifier.ignores(change.old_path, change.is_directory());
}

// A new directory is ignored if all the changes in it are ignored, and otherwise it is not, whatever its own name.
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
    : snapshot_(snapshot), rules_(rules), names_(rules), git_rule_(rule_for_git(names_)) {
  if (snapshot.volume() != store::Volume::git) trees_.emplace(snapshot.workspace());
}

Classifier::~Classifier() = default;

bool Classifier::ignores(std::string_view path, bool is_directory) {
  if (!trees_) return false;
  if (trees_->ignores(path, is_directory)) return true;
  // With `*.db` in a .gitignore, app.db-wal counts as ignored too. Otherwise an apply would take that file, and the
  // database along with it.
  const auto database = is_directory ? std::nullopt : layer::database_of(path);
  return database && trees_->ignores(*database, false) && layer::has_database(snapshot_, *database);
}

Guarding Classifier::explain(std::string_view path, const Change& change) {
  // A deleted symlink leads nowhere, so it counts as a file.
  const uint32_t type = change.is_directory() ? S_IFDIR : change.new_type();
  Guarding guarding = explain(path, type, path == change.path ? change.record : nullptr);
  const bool replaces_directory = S_ISDIR(change.old_type()) && !S_ISDIR(type);
  return guarding.rules.empty() && replaces_directory && trees_ ? explain(path, S_IFDIR, nullptr) : guarding;
}

Guarding Classifier::explain(std::string_view path, uint32_t mode) {
  return explain(path, (mode & S_IFMT) == kSubmoduleMode ? S_IFDIR : mode & S_IFMT, snapshot_.state().find(path));
}

Guarding Classifier::explain(std::string_view path, uint32_t type, const layer::Record* staged) {
  if (rules_.empty()) return {};
  const std::string name = join(trees_ ? "" : ".git", path);
  std::vector<uint32_t> rules = names_.rules_for(name, type);
  if (!rules.empty() && !came_with_package(path, type, rules)) return {std::move(rules)};

  Guarding guarding;
  if (git_rule_ && is_in_git(name)) {
    guarding = explain_in_git(name, type, staged);
  } else if (const std::string* git = git_rule_ && !path.empty() ? git_directory_around(parent_of(path)) : nullptr) {
    const std::string as_in_git = join(".git", relative_to(path, *git));
    guarding = {names_.rules_for(as_in_git, type), (git->empty() ? "the workspace" : *git) + " is a git directory"};
    if (guarding.rules.empty()) guarding = explain_in_git(as_in_git, type, staged);
  }
  if (!guarding.rules.empty()) return guarding;
  const std::optional<Cause> cause = finder().find(path, type);
  return cause ? Guarding{{cause->rule}, cause->reason} : Guarding();
}

// For a file in a git directory that ordinary git commands change, such as a ref. Its name does not guard it, but what
// it holds may.
Guarding Classifier::explain_in_git(std::string_view name, uint32_t type, const layer::Record* staged) const {
  // With core.preferSymlinkRefs, git itself makes HEAD a symlink.
  const bool is_symbolic_ref = staged != nullptr && name.ends_with("/HEAD") && staged->target.starts_with("refs/") &&
                               staged->target.find("..") == std::string::npos;
  if (S_ISLNK(type) && !is_symbolic_ref) return {{*git_rule_}, "a symlink sends git elsewhere"};
  if (staged == nullptr || !staged->is_file() || !steers_rebase(name)) return {};
  const auto content = layer::staged_content(snapshot_, *staged);
  if (!content || content->size > kLargestText) return {{*git_rule_}, "it steers a rebase, and cannot be read"};
  auto reason = why_rebase_runs_program(name, content->read_all());
  return reason ? Guarding{{*git_rule_}, std::move(*reason)} : Guarding();
}

// Whether a file that has the name of a tool's settings is only part of an installed package, and so needs no guard. No
// tool reads node_modules/left-pad/.travis.yml, and an install brings hundreds like it.
bool Classifier::came_with_package(std::string_view path, uint32_t type, const std::vector<uint32_t>& rules) {
  const auto is_for_tool = [&](uint32_t rule) { return policy::is_tool_guard(rules_[rule]); };
  if (!std::ranges::all_of(rules, is_for_tool) || !ignores(path, S_ISDIR(type))) return false;
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    const std::string_view above = path.substr(0, slash);
    // A tool does look in an ignored directory such as .config. The rules guard a symlink of such a name, so asking
    // about a symlink finds those directories.
    if (trees_->matches_ignore_rule(above)) return !names_.holds(above, S_IFLNK);
  }
  return false;
}

GuardFinder& Classifier::finder() {
  if (!finder_) finder_ = std::make_unique<GuardFinder>(snapshot_, names_, trees_ ? &*trees_ : nullptr);
  return *finder_;
}

std::map<std::string, Cause> Classifier::followed() {
  std::map<std::string, Cause> found = finder().all();
  std::erase_if(found, [&](const auto& each) { return names_.holds(each.first, S_IFREG); });
  return found;
}

// The outermost git directory that holds `directory` and is not named `.git`, such as a bare repository. Null if there
// is none.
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

// Git's own test for a git directory. A file counts if either the workspace or the stage has it, since an apply of some
// paths could leave any mix of the two.
bool Classifier::looks_like_git(std::string_view directory) const {
  const auto has = [&](std::string_view name) {
    const std::string path = join(directory, name);
    return paths_.find(path) != nullptr || exists_in(snapshot_.workspace(), path);
  };
  return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

void classify(Changes& changes, const layer::Snapshot& snapshot, const policy::Rules& rules) {
  if (changes.empty()) return;
  Classifier classifier(snapshot, rules);
  classify(changes, classifier);
}

void classify(Changes& changes, Classifier& classifier) {
  for (Change& change : changes) {
    change.ignored = is_ignored(change, classifier);
    Guarding guarding = classifier.explain(change.path, change);
    if (guarding.rules.empty() && change.kind == Kind::renamed) guarding = classifier.explain(change.old_path, change);
    change.guarded = !guarding.rules.empty();
    change.guard_reason = std::move(guarding.reason);
  }
  follow_contents(changes);
}

}  // namespace stage::stager
