#include "data/ignore_file.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/path.h"

namespace stage::layer {
namespace {

constexpr std::string_view kAnyNames = "**";

// A space that follows a backslash stays.
std::string_view without_trailing_spaces(std::string_view line) {
  size_t end = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

}  // namespace

IgnoreFile::IgnoreFile(std::string_view text, bool ignore_case) : flags_(ignore_case ? FNM_CASEFOLD : 0) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    add(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

void IgnoreFile::add(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  line = without_trailing_spaces(line);
  // As in git, a doubled slash matches nothing, and a NUL (so, a file in UTF-16) is no part of a pattern.
  line = line.substr(0, line.find('\0'));
  if (line.starts_with('#') || line.find("//") != std::string_view::npos) return;
  Pattern pattern{.negated = line.starts_with('!'), .directories_only = line.ends_with('/')};
  line.remove_prefix(pattern.negated ? 1 : 0);
  line.remove_suffix(pattern.directories_only ? 1 : 0);
  const std::vector<Name> globs = components_of(line);
  if (globs.empty()) return;
  if (line.find('/') == std::string_view::npos) pattern.parts.emplace_back(kAnyNames);
  for (const Name glob : globs) {
    const bool only_stars = glob.size() > 1 && glob.find_first_not_of('*') == std::string_view::npos;
    pattern.parts.emplace_back(only_stars ? kAnyNames : glob);
  }
  // A trailing "/**" matches what is inside a directory but not the directory itself, so it needs at least one name.
  if (pattern.parts.back() == kAnyNames) pattern.parts.emplace_back("*");
  patterns_.push_back(std::move(pattern));
}

bool IgnoreFile::matches(const Pattern& pattern, const std::vector<std::string>& names) const {
  const auto fits = [&](const std::string& glob, const std::string& name) {
    return fnmatch(glob.c_str(), name.c_str(), flags_) == 0;
  };
  const auto& parts = pattern.parts;
  if (!fits(parts.back(), names.back())) return false;
  // On a mismatch, the last "**" takes one more name.
  std::optional<std::pair<size_t, size_t>> retry;
  size_t part = 0;
  for (size_t name = 0; name < names.size();) {
    if (part < parts.size() && parts[part] == kAnyNames) {
      retry = {++part, name};
    } else if (part < parts.size() && fits(parts[part], names[name])) {
      ++part;
      ++name;
    } else if (retry) {
      part = retry->first;
      name = ++retry->second;
    } else {
      return false;
    }
  }
  return part == parts.size();
}

std::optional<bool> IgnoreFile::ignores(std::string_view path, bool is_directory) const {
  if (patterns_.empty() || path.empty()) return std::nullopt;
  // Most paths fail on their last name, which spares splitting them.
  const std::string last_name(name_of(path));
  const auto fits_last = [&](const Pattern& pattern) {
    return fnmatch(pattern.parts.back().c_str(), last_name.c_str(), flags_) == 0;
  };
  const auto first = std::find_if(patterns_.rbegin(), patterns_.rend(), fits_last);
  if (first == patterns_.rend()) return std::nullopt;
  const std::vector<Name> components = components_of(path);
  const std::vector<std::string> names(components.begin(), components.end());
  const auto last = std::find_if(first, patterns_.rend(), [&](const Pattern& pattern) {
    return (is_directory || !pattern.directories_only) && matches(pattern, names);
  });
  return last == patterns_.rend() ? std::nullopt : std::optional(!last->negated);
}

}  // namespace stage::layer
