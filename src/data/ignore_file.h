#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stage::layer {

// The patterns of one .gitignore. libgit2 cannot stand in: it drops a "!name" that takes back a pattern of another
// file, which would leave a wanted file out of the review, and it reads every file again for each path.
class IgnoreFile {
 public:
  IgnoreFile() = default;
  IgnoreFile(std::string_view text, bool ignore_case);

  // Whether the last pattern that matches a path ignores it, or nothing if none matches. The path is relative to the
  // directory of the .gitignore. Whether one of its parents is ignored is not considered.
  std::optional<bool> ignores(std::string_view path, bool is_directory) const;

 private:
  struct Pattern {
    std::vector<std::string> parts;  // a glob for each name, or "**" for any number of names
    bool negated = false;
    bool directories_only = false;
  };

  void add(std::string_view line);
  bool matches(const Pattern& pattern, const std::vector<std::string>& names) const;

  std::vector<Pattern> patterns_;
  int flags_ = 0;  // for fnmatch
};

}  // namespace stage::layer
