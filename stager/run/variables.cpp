#include "stager/run/variables.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace stage::run {
namespace {

// $NAME, ${NAME} or ${NAME:-DEFAULT}, and what follows it.
struct Reference {
  std::string name;
  std::optional<std::string> fallback;
  std::string rest;
};

Reference read_reference(const std::string& text) {
  if (!text.starts_with("${")) {
    const size_t end = std::min(text.find('/'), text.size());
    return {text.substr(1, end - 1), std::nullopt, text.substr(end)};
  }
  const size_t end = text.find('}');
  if (end == std::string::npos) {
    throw Error(fmt::format("'{}' has no closing brace", printable(text)), "write ${NAME} or ${NAME:-DEFAULT}");
  }
  const size_t colon = std::min(text.find(":-"), end);
  return {text.substr(2, colon - 2),
          colon == end ? std::nullopt : std::optional(text.substr(colon + 2, end - colon - 2)), text.substr(end + 1)};
}

}  // namespace

void Variables::assign(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos) {
    if (environment_variable(assignment.c_str())) assigned_.erase(assignment);
  } else {
    assigned_[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
}

std::optional<std::string> Variables::value(const std::string& name) const {
  const auto found = assigned_.find(name);
  if (found == assigned_.end()) return environment_variable(name.c_str());
  return found->second.empty() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Variables::matching(const std::string& pattern) const {
  if (pattern.find('*') == std::string::npos) return value(pattern) ? std::vector{pattern} : std::vector<std::string>();
  std::set<std::string> names;
  const auto consider = [&](const std::string& name) {
    if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0 && value(name)) names.insert(name);
  };
  for (const auto& assigned : assigned_) consider(assigned.first);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string assignment = *entry;
    consider(assignment.substr(0, assignment.find('=')));
  }
  return {names.begin(), names.end()};
}

std::optional<std::string> Variables::path(const std::string& text) const {
  if (text.starts_with('/')) return text;
  if (text == "~" || text.starts_with("~/")) {
    const auto home = environment_variable("HOME");
    return home && home->starts_with('/') ? std::optional(*home + text.substr(1)) : std::nullopt;
  }
  if (!text.starts_with('$')) {
    throw Error(fmt::format("'{}' is a relative path", printable(text)), "start it with /, ~/ or $VARIABLE/");
  }
  const Reference reference = read_reference(text);
  if (const auto start = value(reference.name); start && start->starts_with('/')) return *start + reference.rest;
  return reference.fallback ? path(*reference.fallback + reference.rest) : std::nullopt;
}

std::vector<std::string> Variables::possible_paths(const std::string& text) const {
  Variables without = *this;
  without.assigned_[leading_variable(text)] = "";
  std::vector<std::string> paths;
  for (const auto& found : {without.path(text), path(text)}) {
    if (found && (paths.empty() || paths.front() != *found)) paths.push_back(*found);
  }
  return paths;
}

std::vector<std::string> Variables::expand(const std::string& text) const {
  const size_t start = text.find("${");
  if (start == std::string::npos) return {text};
  const Reference reference = read_reference(text.substr(start));
  std::vector<std::string> texts;
  const auto add = [&](const std::string& middle) { texts.push_back(text.substr(0, start) + middle + reference.rest); };
  for (const std::string& name : matching(reference.name)) add(value(name).value_or(""));
  if (texts.empty() && reference.fallback) add(*reference.fallback);
  return texts;
}

std::string leading_variable(const std::string& path) {
  return path.starts_with('$') ? read_reference(path).name : "";
}

}  // namespace stage::run
