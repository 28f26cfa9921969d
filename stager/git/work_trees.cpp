#include "stager/git/work_trees.h"

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/ignore_file.h"
#include "stager/git/libgit2.h"

namespace stage::stager {
namespace {

std::string default_excludes_file() {
  const std::string home = environment_variable("HOME").value_or("/");
  return join(environment_variable("XDG_CONFIG_HOME").value_or(join(home, ".config")), "git/ignore");
}

// A `.git` file names the directory; one that leads nowhere gives nothing.
std::optional<std::string> follow(const std::string& file, std::string_view prefix) {
  std::string text = read_git_file(file);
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

std::string read_git_file(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  return file && S_ISREG(stat_of(file.get()).st_mode) ? read_to_end(file.get()) : "";
}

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

class WorkTrees::Repository {
 public:
  Repository(std::string top, std::string git_directory) : top_(std::move(top)), git_(std::move(git_directory)) {
    const std::string common = follow(join(git_, "commondir"), "").value_or(git_);
    // It serves only the config's conditional includes, so a repository of a newer format does without.
    GitRepository repository;
    git().repository_open_ext(out(repository), top_.c_str(), GIT_REPOSITORY_OPEN_NO_SEARCH, nullptr);
    GitConfig config;
    check_git(
        repository ? git().repository_config(out(config), repository.get()) : git().config_open_default(out(config)),
        "read the git configuration of", top_);
    const auto add = [&](const std::string& file, git_config_level_t level) {
      check_git(git().config_add_file_ondisk(config.get(), file.c_str(), level, repository.get(), 1), "read", file);
    };
    if (!repository) add(join(common, "config"), GIT_CONFIG_LEVEL_LOCAL);
    add(join(git_, "config.worktree"), GIT_CONFIG_LEVEL_APP);

    int ignore_case = 0;
    ignore_case_ = git().config_get_bool(&ignore_case, config.get(), "core.ignorecase") == 0 && ignore_case != 0;
    const std::string user_rules = path_setting(config, "core.excludesfile").value_or(default_excludes_file());
    user_rules_ = parse(read_git_file(user_rules));
    own_rules_ = parse(read_git_file(join(common, "info/exclude")));
    hooks_ = path_setting(config, "core.hookspath").value_or(join(common, "hooks"));
  }

  const std::string& hooks() const { return hooks_; }
  IgnoreFile parse(std::string_view rules) const { return {rules, ignore_case_}; }

  bool excludes(std::string_view absolute, bool is_directory) const {
    const std::string_view path = relative_to(absolute, top_);
    if (const auto verdict = own_rules_.ignores(path, is_directory)) return *verdict;
    return user_rules_.ignores(path, is_directory).value_or(false);
  }

  bool tracks(std::string_view absolute) {
    // The index is as large as the work tree, so it is read only once a rule has matched.
    if (!std::exchange(index_tried_, true)) git().index_open(out(index_), join(git_, "index").c_str());
    // If it is of a kind that libgit2 cannot read, any file that is there may be tracked.
    if (!index_) return exists(std::string(absolute));
    const std::string path(relative_to(absolute, top_));
    return git().index_find(nullptr, index_.get(), path.c_str()) == 0 ||
           git().index_find_prefix(nullptr, index_.get(), (path + "/").c_str()) == 0;
  }

 private:
  std::optional<std::string> path_setting(const GitConfig& config, const char* name) const {
    GitBuffer value;
    if (git().config_get_path(value.get(), config.get(), name) != 0 || value.view().empty()) return std::nullopt;
    return normalize(value.view().starts_with('/') ? value.view() : join(top_, value.view()));
  }

  std::string top_;
  std::string git_;
  std::string hooks_;
  bool ignore_case_ = false;
  IgnoreFile user_rules_;
  IgnoreFile own_rules_;
  bool index_tried_ = false;
  GitIndex index_;
};

struct WorkTrees::Directory {
  std::string absolute;
  Repository* repository = nullptr;
  const Directory* parent = nullptr;  // null at the top of a work tree
  bool excluded = false;              // it, or one above it
  bool in_git = false;                // rules do not reach into a `.git`
  IgnoreFile rules;
  std::vector<std::string> hook_directories;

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
  // A workspace that the repository around it ignores as a whole is no part of that repository.
  by_path_.emplace("", reached->excluded ? &enter(nullptr, workspace.root()) : reached);
}

WorkTrees::~WorkTrees() = default;

const WorkTrees::Directory& WorkTrees::enter(const Directory* parent, std::string absolute) {
  Directory& entered = *directories_.emplace_back(std::make_unique<Directory>(Directory{std::move(absolute)}));
  const std::string& root = workspace_.root();
  if (parent != nullptr) entered.hook_directories = parent->hook_directories;
  if (auto git_directory = git_directory_of(entered.absolute)) {
    entered.repository =
        repositories_.emplace_back(std::make_unique<Repository>(entered.absolute, *git_directory)).get();
    const std::string& hooks = entered.repository->hooks();
    for (const std::string& form : {hooks, real_path(hooks).value_or(hooks)}) {
      if (is_within(form, root)) entered.hook_directories.emplace_back(relative_to(form, root));
    }
  } else if (parent != nullptr) {
    entered.repository = parent->repository;
    entered.parent = parent;
    entered.excluded = parent->excludes(entered.absolute, true);
    entered.in_git = parent->in_git || name_of(entered.absolute) == ".git";
  }
  if (entered.repository == nullptr || entered.excluded || entered.in_git) return entered;

  const std::string file = join(entered.absolute, ".gitignore");
  if (!is_within(file, root)) {
    entered.rules = entered.repository->parse(read_git_file(file));
  } else if (const auto content = workspace_content(workspace_, relative_to(file, root))) {
    entered.rules = entered.repository->parse(content->read_all());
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
  const Directory& parent = directory(parent_of(path));
  const std::string absolute = join(workspace_.root(), path);
  return parent.excludes(absolute, is_directory) && !parent.repository->tracks(absolute);
}

const std::vector<std::string>& WorkTrees::hook_directories(std::string_view path) {
  return directory(parent_of(path)).hook_directories;
}

}  // namespace stage::stager
