#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/policy.h"
#include "stager/guards/files.h"

namespace stage::stager {

// Why a path is guarded, when no rule matches its own name.
struct Cause {
  uint32_t rule = 0;   // the index of the rule that guards the symlink or setting which leads here
  std::string reason;  // ".git/config includes it"; not yet printable
};

// Matches a path against the guard rules by its name and file type alone.
class NamedGuards {
 public:
  // The rules must outlive this object.
  explicit NamedGuards(const policy::Rules& rules) : rules_(rules), guards_(rules) {}

  // The indices of the rules that guard the path. A symlink is guarded if something below it could be: one named
  // .github may lead to a directory that has `workflows`.
  std::vector<uint32_t> rules_for(std::string_view path, uint32_t type) const;
  bool holds(std::string_view path, uint32_t type) const { return !rules_for(path, type).empty(); }

 private:
  const policy::Rules& rules_;
  const policy::Guards guards_;
};

// The paths of one volume to which symlinks and settings were found to lead. Paths outside it are dropped.
class Findings {
 public:
  // `root` is the volume's directory. Reasons give paths relative to `workspace`. `names` must outlive this object.
  Findings(std::string root, std::string workspace, const NamedGuards& names)
      : root_(std::move(root)), workspace_(std::move(workspace)), names_(names) {}

  // Each add function guards the symlinks on the route, and guards against replacing one of its directories by a
  // symlink. add_file() also guards the file at the end.
  void add_file(const Route& route, const Cause& cause);
  // Also guards the end of the route, and all that is under it.
  void add_tree(const Route& route, const Cause& cause);
  // The route starts at a symlink with the workspace path `name`. A path under its end is guarded if it would be under
  // that name.
  void add_alias(const Route& route, std::string_view name, const Cause& cause);
  // Guards the route, and not its end.
  void add_way(const Route& route, const Cause& cause);

  // Guards the `scripts` that scripts_run_by() found in `file`, which runs in `directory`. A path that starts with a
  // variable is looked for both in that directory and beside the file.
  void add_scripts(const HostFiles& files, const std::vector<std::string>& scripts, const std::string& directory,
                   const std::string& file, const Cause& cause);

  // `path` is relative to the volume's root.
  std::optional<Cause> find(std::string_view path, uint32_t type) const;
  // Every guarded end of a route, and every symlink on one.
  std::map<std::string, Cause> all() const;

  // Makes an absolute path relative to the workspace if it lies inside, for use in a reason.
  std::string shown(const std::string& path) const;

 private:
  struct Alias {
    std::string name;
    Cause cause;
  };
  using Causes = std::map<std::string, Cause, std::less<>>;

  std::optional<std::string> inside(const std::string& path) const;

  std::string root_;
  std::string workspace_;
  const NamedGuards& names_;
  Causes files_, trees_, symlinks_, directories_;
  std::multimap<std::string, Alias, std::less<>> aliases_;
};

}  // namespace stage::stager
