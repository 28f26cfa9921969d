#pragma once

#include <set>
#include <string>
#include <utility>

#include "stager/git/config.h"
#include "stager/guards/findings.h"

namespace stage::stager {

// Finds what git reads as configuration or runs by itself, by following its own files. All paths are absolute.
class GitFollower {
 public:
  // `files` and `findings` must outlive this object. `rule` is the rule that guards git directories.
  GitFollower(const HostFiles& files, Findings& findings, uint32_t rule)
      : files_(files), findings_(findings), rule_(rule) {}

  // Follows the user's configuration, and each repository that has `directory` in its work tree.
  void follow_around(const std::string& directory);
  // Follows the repository that `top/.git` is or names, if any.
  void follow_work_tree(const std::string& top);
  // Follows a repository, its submodules and its linked worktrees. Its hooks run in `top`, unless its configuration
  // says otherwise.
  void follow_repository(const std::string& git_directory, std::string top);

 private:
  std::string follow_pointer(const std::string& file, std::string_view prefix);
  void follow_config(const Config& config, const std::string& top);
  void follow_hooks(const std::string& directory, const std::string& top, const std::string& reason);
  void follow_hook(const std::string& hook, const std::string& top, int depth);
  void follow_alternates(const std::string& objects, int depth);
  void follow_modules(const std::string& directory, int depth);
  Config config_of(const std::string& git_directory, const std::string& common_directory) const;

  const HostFiles& files_;
  Findings& findings_;
  uint32_t rule_;
  std::set<std::string> repositories_;                          // the git directories that have been followed
  std::set<std::pair<std::string, std::string>> hook_folders_;  // the same for hook directories, each with its `top`
};

}  // namespace stage::stager
