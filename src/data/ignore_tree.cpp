#include "data/ignore_tree.h"

namespace stage::layer {
namespace {

constexpr size_t kMostRemembered = 20'000;

}  // namespace

void IgnoreTree::add(const IgnoreRules& rules) {
  rules_.insert_or_assign(rules.directory, Rules{{rules.text, rules.ignores_case}, rules.is_top});
  directories_.erase(rules.directory);
}

bool IgnoreTree::ignores(std::string_view path, bool is_directory) const {
  if (path.empty() || rules_.empty()) return false;
  return ignores_all_in(parent_of(path)) || matches(path, is_directory);
}

bool IgnoreTree::ignores_all_in(std::string_view directory) const {
  const std::lock_guard lock(mutex_);
  const auto is_top = [&](std::string_view path) {
    const auto rules = rules_.find(path);
    return path.empty() || (rules != rules_.end() && rules->second.is_top);
  };
  std::string_view reached = directory;
  while (!directories_.contains(reached) && !is_top(reached)) reached = parent_of(reached);
  const auto known = directories_.find(reached);
  bool is_ignored = known != directories_.end() && known->second;
  if (directories_.size() > kMostRemembered) directories_.clear();
  while (!is_ignored && reached.size() < directory.size()) {
    reached = directory.substr(0, directory.find('/', reached.size() + 1));
    is_ignored = matches(reached, true);
    directories_.emplace(reached, is_ignored);
  }
  return is_ignored;
}

bool IgnoreTree::matches(std::string_view path, bool is_directory) const {
  // No rule reaches a git directory, or what is in it.
  if (path == ".git" || path.starts_with(".git/") || path.ends_with("/.git") ||
      path.find("/.git/") != std::string_view::npos) {
    return false;
  }
  for (std::string_view above = parent_of(path);; above = parent_of(above)) {
    if (const auto rules = rules_.find(above); rules != rules_.end()) {
      if (const auto verdict = rules->second.file.ignores(relative_to(path, above), is_directory)) return *verdict;
      if (rules->second.is_top) return false;
    }
    if (above.empty()) return false;
  }
}

}  // namespace stage::layer
