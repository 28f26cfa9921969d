#include "base/path.h"

#include <algorithm>

namespace stage {

std::string join(std::string_view directory, std::string_view rest) {
  std::string path;
  path.reserve(directory.size() + 1 + rest.size());
  path = directory;
  if (!path.empty() && !rest.empty() && path.back() != '/') path += '/';
  path += rest;
  return path;
}

std::string_view parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? std::string_view() : path.substr(0, std::max<size_t>(slash, 1));
}

Name name_of(std::string_view path) {
  return Name(path.substr(path.rfind('/') + 1));
}

std::vector<Name> components_of(std::string_view path) {
  std::vector<Name> names;
  while (!path.empty()) {
    const size_t end = std::min(path.find('/'), path.size());
    if (end > 0) names.emplace_back(path.substr(0, end));
    path.remove_prefix(std::min(end + 1, path.size()));
  }
  return names;
}

bool is_within(std::string_view path, std::string_view directory) {
  if (!path.starts_with(directory)) return false;
  return directory.empty() || directory.back() == '/' || path.size() == directory.size() ||
         path[directory.size()] == '/';
}

std::string_view relative_to(std::string_view path, std::string_view directory) {
  path.remove_prefix(directory.size());
  if (path.starts_with('/')) path.remove_prefix(1);
  return path;
}

std::string normalize(std::string_view absolute) {
  std::string path = "/";
  for (const Name name : components_of(absolute)) {
    if (name == "..") {
      path.resize(parent_of(path).size());
    } else if (name != ".") {
      path = join(path, name);
    }
  }
  return path;
}

bool is_valid_name(std::string_view name) {
  const auto is_forbidden = [](char byte) { return byte == '/' || byte == '\0'; };
  return !name.empty() && name != "." && name != ".." && std::none_of(name.begin(), name.end(), is_forbidden);
}

}  // namespace stage
