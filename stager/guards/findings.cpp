#include "stager/guards/findings.h"

#include <algorithm>

#include "base/text.h"
#include "stager/git/config.h"
#include "stager/guards/shell.h"

namespace stage::stager {

std::vector<uint32_t> NamedGuards::rules_for(std::string_view path, uint32_t type) const {
  std::vector<uint32_t> found = guards_.rules_for(path, S_ISDIR(type));
  if (!found.empty() || !S_ISLNK(type)) return found;
  found = guards_.rules_for(path, true);
  const std::string start = lower_case(name_of(path)) + "/";
  for (auto rule = rules_.begin(); found.empty() && rule != rules_.end(); ++rule) {
    const size_t at = rule->rule_class == policy::Class::guard ? rule->pattern.find(start) : std::string::npos;
    if (at != std::string::npos) found = guards_.rules_for(join(path, rule->pattern.substr(at + start.size())), true);
  }
  return found;
}

std::optional<std::string> Findings::inside(const std::string& path) const {
  if (!is_within(path, root_) || path == root_) return std::nullopt;
  return std::string(relative_to(path, root_));
}

std::string Findings::shown(const std::string& path) const {
  const std::string plain = normalize(path);
  return is_within(plain, workspace_) && plain != workspace_ ? std::string(relative_to(plain, workspace_)) : plain;
}

void Findings::add_way(const Route& route, const Cause& cause) {
  for (const std::string& symlink : route.symlinks) {
    if (const auto path = inside(symlink)) symlinks_.emplace(*path, cause);
  }
  for (const std::string& directory : route.directories) {
    const auto path = inside(directory);
    if (!path || directories_.contains(*path)) continue;
    directories_.emplace(*path, Cause{cause.rule, shown(route.end) + " is reached through it"});
  }
}

void Findings::add_file(const Route& route, const Cause& cause) {
  add_way(route, cause);
  if (const auto path = inside(route.end)) files_.emplace(*path, cause);
}

void Findings::add_tree(const Route& route, const Cause& cause) {
  add_way(route, cause);
  if (const auto path = inside(route.end)) trees_.emplace(*path, cause);
}

void Findings::add_alias(const Route& route, std::string_view name, const Cause& cause) {
  add_way(route, cause);
  if (const auto path = inside(route.end)) aliases_.emplace(*path, Alias{std::string(name), cause});
}

void Findings::add_scripts(const HostFiles& files, const std::vector<std::string>& scripts,
                           const std::string& directory, const std::string& file, const Cause& cause) {
  for (const std::string& script : scripts) {
    std::vector<Route> routes;
    const size_t unknown = script.rfind(kUnknownText);
    if (unknown == std::string::npos) {
      if (const auto path = config_path(script, directory)) routes.push_back(files.route(*path));
    } else if (script[unknown + 1] == '/' && !file.empty()) {
      const std::string real_file = files.route(file).end;
      for (const std::string_view start : {std::string_view(directory), parent_of(file), parent_of(real_file)}) {
        routes.push_back(files.route(std::string(start) + script.substr(unknown + 1)));
      }
    }
    // If none of the guessed paths exists, all are guarded, since the stage might add any of them.
    const bool has_file = std::ranges::any_of(routes, [](const Route& route) { return S_ISREG(route.type); });
    for (const Route& route : routes) {
      if (has_file ? S_ISREG(route.type) : route.type == 0) add_file(route, cause);
    }
  }
}

std::optional<Cause> Findings::find(std::string_view path, uint32_t type) const {
  const auto in = [](const Causes& causes, std::string_view key) {
    const auto found = causes.find(key);
    return found == causes.end() ? std::nullopt : std::optional(found->second);
  };
  if (auto cause = in(symlinks_, path)) return cause;
  if (auto cause = S_ISDIR(type) ? std::nullopt : in(files_, path)) return cause;
  for (std::string_view above = path; !above.empty(); above = parent_of(above)) {
    if (auto cause = in(trees_, above)) return cause;
    for (auto [alias, end] = aliases_.equal_range(above); alias != end; ++alias) {
      const auto rules = names_.rules_for(join(alias->second.name, relative_to(path, above)), type);
      if (!rules.empty()) return Cause{rules[0], alias->second.cause.reason};
    }
  }
  return S_ISLNK(type) ? in(directories_, path) : std::nullopt;
}

std::map<std::string, Cause> Findings::all() const {
  std::map<std::string, Cause> all;
  for (const Causes* causes : {&symlinks_, &files_, &trees_}) all.insert(causes->begin(), causes->end());
  for (const auto& [path, alias] : aliases_) all.emplace(path, alias.cause);
  return all;
}

}  // namespace stage::stager
