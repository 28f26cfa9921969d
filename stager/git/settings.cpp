#include "stager/git/settings.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "stager/git/config.h"

namespace stage::stager {

// Git is pointed at an index that does not exist. The real one can be large, and would only add the attributes of files
// that are not checked out.
GitSettings::GitSettings(WorkTree tree)
    : tree_(std::move(tree)),
      common_(common_git_directory(tree_.top).value_or(tree_.git_directory)),
      git_(Git::in_work_tree(tree_.top).with("GIT_INDEX_FILE", join(tree_.git_directory, "absent/index"))) {}

bool GitSettings::uses_sha256() const {
  return value_in_config(read_file_or_empty(join(common_, "config")), "extensions.objectformat") == "sha256";
}

bool GitSettings::mentions(const std::vector<std::string>& paths, std::initializer_list<std::string_view> words) const {
  std::set<std::string> files{join(common_, "info/attributes"), user_git_file("attributes")};
  for (std::string_view path : paths) {
    while (!path.empty()) files.insert(join(join(tree_.top, path = parent_of(path)), ".gitattributes"));
  }
  return std::ranges::any_of(files, [&](const std::string& file) {
    const std::string text = read_file_or_empty(file);
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string::npos; });
  });
}

std::vector<GitAttributes> GitSettings::attributes(const std::vector<std::string>& paths) const {
  std::string input;
  for (const std::string& path : paths) input += path + '\0';
  const std::string output = git_.run({"check-attr", "--all", "-z", "--stdin"}, input);
  const std::vector<std::string_view> fields = split(output, '\0');
  std::map<std::string_view, GitAttributes> by_path;
  for (size_t at = 0; at + 2 < fields.size(); at += 3) by_path[fields[at]].emplace(fields[at + 1], fields[at + 2]);
  std::vector<GitAttributes> found;
  found.reserve(paths.size());
  for (const std::string& path : paths) found.push_back(by_path[path]);
  return found;
}

std::optional<std::string> GitSettings::config(const std::string& name) {
  if (!config_) {
    const std::string output = git_.run({"config", "--list", "-z"});
    config_.emplace();
    for (const std::string_view entry : split(output, '\0')) {
      const size_t end = entry.find('\n');
      (*config_)[std::string(entry.substr(0, end))] = end == std::string_view::npos ? "true" : entry.substr(end + 1);
    }
  }
  const auto found = config_->find(name);
  return found == config_->end() ? std::nullopt : std::optional(found->second);
}

}  // namespace stage::stager
