#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/git/command.h"
#include "stager/git/work_trees.h"

namespace stage::stager {

// A path's attributes by name. A value is "set", "unset" or what was assigned; an unspecified attribute is left out.
using GitAttributes = std::map<std::string, std::string, std::less<>>;

// The attributes and configuration of a real work tree. Staged files have no effect on them. Paths are relative to the
// work tree's top.
class GitSettings {
 public:
  explicit GitSettings(WorkTree tree);

  const std::string& top() const { return tree_.top; }
  const Git& git() const { return git_; }

  // uses_sha256() and mentions() run no git.
  bool uses_sha256() const;
  // True if one of the usual attributes files for these paths holds one of the words.
  bool mentions(const std::vector<std::string>& paths, std::initializer_list<std::string_view> words) const;

  // Returns one GitAttributes for each path, in order. This and config() throw Error if git cannot answer.
  std::vector<GitAttributes> attributes(const std::vector<std::string>& paths) const;
  // Returns a setting. `name` is as `git config --list` writes it: in lower case, except for a subsection.
  std::optional<std::string> config(const std::string& name);

 private:
  WorkTree tree_;
  std::string common_;
  Git git_;
  std::optional<std::map<std::string, std::string>> config_;
};

}  // namespace stage::stager
