#include "stager/git/work_trees.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "data/ignore_file.h"
#include "data/pinned_base.h"
#include "layer/compare.h"
#include "stager/git/command.h"
#include "stager/git/config.h"
#include "stager/git/tracked_paths.h"

namespace stage::stager {
namespace {

using layer::IgnoreFile;

// Returns the directory that a file such as `.git` or `commondir` names after `prefix`, or nullopt if that does not
// exist.
std::optional<std::string> follow(const std::string& file, std::string_view prefix) {
  std::string text = read_file_or_empty(file);
  text.erase(text.find_last_not_of(" \r\n") + 1);
  if (text.empty() || !text.starts_with(prefix)) return std::nullopt;
  text.erase(0, prefix.size());
  return real_path(text.starts_with('/') ? text : join(parent_of(file), text));
}

std::optional<std::string> git_directory_of(const std::string& top) {
  const std::string entry = join(top, ".git");
  if (!exists(entry)) return std::nullopt;
  std::string directory = follow(entry, "gitdir: ").value_or(entry);
  return exists(join(directory, "HEAD")) ? std::optional(std::move(directory)) : std::nullopt;
}

}  // namespace

std::optional<WorkTree> find_work_tree(std::string directory) {
  for (;; directory.resize(parent_of(directory).size())) {
    if (auto git_directory = git_directory_of(directory)) return WorkTree{directory, std::move(*git_directory)};
    if (directory == "/") return std::nullopt;
  }
}

std::optional<std::string> common_git_directory(const std::string& top) {
  const auto own = git_directory_of(top);
  if (!own) return std::nullopt;
  const auto common = real_path(follow(join(*own, "commondir"), "").value_or(*own));
  return common && exists(join(*common, "objects")) ? common : std::nullopt;
}

bool exists_in(const layer::Workspace& workspace, std::string_view path) {
  constexpr size_t kLongPath = 200;
  try {
    if (path.size() > kLongPath && !workspace.pinned() && !workspace.stat(path)) return false;
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;
  }
  return exists(join(workspace.root(), path));
}

class WorkTrees::Repository {
 public:
  Repository(std::string top, std::string git_directory) : top_(std::move(top)), git_(std::move(git_directory)) {
    const std::string common = follow(join(git_, "commondir"), "").value_or(git_);
    const Config config = read_config(git_, common, read_file_or_empty);
    const auto ignore_case = setting(config, "core.ignorecase");
    ignore_case_ = ignore_case && is_true(*ignore_case);
    const auto user_rules = setting(config, "core.excludesfile");
    const auto user_file = user_rules ? config_path(*user_rules, top_) : user_git_file("ignore");
    user_rules_ = parse(user_file ? read_file_or_empty(*user_file) : "");
    own_rules_ = parse(read_file_or_empty(join(common, "info/exclude")));
  }

  IgnoreFile parse(std::string_view rules) const { return {rules, ignore_case_}; }

  bool excludes(std::string_view absolute, bool is_directory) const {
    const std::string_view path = relative_to(absolute, top_);
    if (const auto verdict = own_rules_.ignores(path, is_directory)) return *verdict;
    return user_rules_.ignores(path, is_directory).value_or(false);
  }

  bool tracks(std::string_view absolute) {
    // The index is as large as the work tree, so it is read only once a rule has matched.
    if (!std::exchange(index_tried_, true)) tracked_ = tracked_paths(top_, git_);
    // If the index cannot be read, assume that any file which exists is tracked.
    if (!tracked_) return exists(std::string(absolute));
    const std::string path(relative_to(absolute, top_));
    const auto inner = std::ranges::lower_bound(*tracked_, path + "/");
    return std::ranges::binary_search(*tracked_, path) || (inner != tracked_->end() && is_within(*inner, path));
  }

 private:
  // Returns the value in force. If it may come from an includeIf, only git can tell whether the condition holds;
  // without git, assume that it does not.
  std::optional<std::string> setting(const Config& config, const std::string& key) const {
    std::optional<std::string> value;
    bool depends_on_condition = false;
    for (const ConfigEntry& entry : config.entries) {
      if (entry.key != key) continue;
      depends_on_condition = entry.is_conditional;
      if (!entry.is_conditional) value = entry.value.value_or("true");
    }
    if (!depends_on_condition || !find_program("git")) return value;
    const std::string type = key == "core.ignorecase" ? "--type=bool" : "--type=path";
    const GitResult answer = Git::in_work_tree(top_).try_run({"config", "-z", type, "--get", key});
    return answer.status == 0 ? answer.output.substr(0, answer.output.find('\0')) : value;
  }

  std::string top_;
  std::string git_;
  bool ignore_case_ = false;
  IgnoreFile user_rules_;
  IgnoreFile own_rules_;
  bool index_tried_ = false;
  std::optional<std::vector<std::string>> tracked_;
};

struct WorkTrees::Directory {
  std::string absolute;
  Repository* repository = nullptr;
  const Directory* parent = nullptr;  // the nearest ancestor in the same work tree that has ignore rules
  bool has_rules = false;
  bool excluded = false;  // true if it or an ancestor is ignored
  bool in_git = false;    // true inside a `.git`, where no ignore rule applies
  IgnoreFile rules;

  bool excludes(std::string_view entry, bool is_directory) const {
    if (repository == nullptr || excluded || in_git || name_of(entry) == ".git") return excluded;
    for (const Directory* above = this; above != nullptr; above = above->parent) {
      if (const auto verdict = above->rules.ignores(relative_to(entry, above->absolute), is_directory)) return *verdict;
    }
    return repository->excludes(entry, is_directory);
  }
};

WorkTrees::WorkTrees(const layer::Workspace& workspace) : workspace_(workspace) {
  const std::string path = find_work_tree(workspace.root()).value_or(WorkTree{workspace.root()}).top;
  const Directory* reached = &enter(nullptr, path);
  for (const Name name : components_of(relative_to(workspace.root(), path))) {
    reached = &enter(reached, join(reached->absolute, name));
  }
  // If the repository around the workspace ignores all of it, treat the workspace as outside that repository.
  by_path_.emplace("", reached->excluded ? &enter(nullptr, workspace.root()) : reached);
}

WorkTrees::~WorkTrees() = default;

const WorkTrees::Directory& WorkTrees::enter(const Directory* parent, std::string absolute) {
  Directory& entered = *directories_.emplace_back(std::make_unique<Directory>(Directory{std::move(absolute)}));
  const std::string& root = workspace_.root();
  const bool may_be_top =
      !is_within(entered.absolute, root) || exists_in(workspace_, join(relative_to(entered.absolute, root), ".git"));
  if (auto git_directory = may_be_top ? git_directory_of(entered.absolute) : std::nullopt) {
    entered.repository =
        repositories_.emplace_back(std::make_unique<Repository>(entered.absolute, *git_directory)).get();
  } else if (parent != nullptr) {
    entered.repository = parent->repository;
    entered.parent = parent->has_rules ? parent : parent->parent;
    entered.excluded = parent->excludes(entered.absolute, true);
    entered.in_git = parent->in_git || name_of(entered.absolute) == ".git";
  }
  if (entered.repository == nullptr || entered.excluded || entered.in_git) return entered;

  const std::string file = join(entered.absolute, ".gitignore");
  if (!is_within(file, root)) {
    entered.rules = entered.repository->parse(read_file_or_empty(file));
    entered.has_rules = true;
  } else if (const auto content = workspace_content(workspace_, relative_to(file, root))) {
    entered.rules = entered.repository->parse(content->read_all());
    entered.has_rules = true;
  }
  return entered;
}

const WorkTrees::Directory& WorkTrees::directory(std::string_view path) {
  std::string_view reached = path;
  while (!by_path_.contains(reached)) reached = parent_of(reached);
  const Directory* found = by_path_.find(reached)->second;
  while (reached.size() < path.size()) {
    reached = path.substr(0, path.find('/', reached.size() + 1));
    found = &enter(found, join(workspace_.root(), reached));
    by_path_.emplace(reached, found);
  }
  return *found;
}

bool WorkTrees::ignores(std::string_view path, bool is_directory) {
  if (path.empty()) return false;
  const auto base = workspace_.pinned();
  const layer::Manifest::Row* recorded = base ? base->manifest().find(path) : nullptr;
  if (recorded != nullptr && !recorded->entry().object.empty()) return false;
  const Directory& parent = directory(parent_of(path));
  const std::string absolute = join(workspace_.root(), path);
  return parent.excludes(absolute, is_directory) && !parent.repository->tracks(absolute);
}

bool WorkTrees::matches_ignore_rule(std::string_view path) {
  return !path.empty() && directory(parent_of(path)).excludes(join(workspace_.root(), path), true);
}

}  // namespace stage::stager
