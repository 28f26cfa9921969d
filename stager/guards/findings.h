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

// Why a path is guarded, if not for its name.
struct Cause {
  uint32_t rule = 0;   // the rule that holds what was followed, as an index into the Rules
  std::string reason;  // ".git/config includes it"; not yet printable
};

// The guard rules, asked about a name and a type of file.
class NamedGuards {
 public:
  // It borrows the rules.
  explicit NamedGuards(const policy::Rules& rules) : rules_(rules), guards_(rules) {}

  // A symlink is held if what it could bring along is: one named .github may lead to a directory with `workflows`.
  std::vector<uint32_t> rules_for(std::string_view path, uint32_t type) const;
  bool holds(std::string_view path, uint32_t type) const { return !rules_for(path, type).empty(); }

 private:
  const policy::Rules& rules_;
  const policy::Guards guards_;
};

// The paths of one volume to which symlinks and settings were found to lead. Paths outside it are dropped.
class Findings {
 public:
  // `root` is the volume's, and `workspace` is what reasons give paths from. It borrows `names`.
  Findings(std::string root, std::string workspace, const NamedGuards& names)
      : root_(std::move(root)), workspace_(std::move(workspace)), names_(names) {}

  // Each guards the end of a route, each symlink on it, and the making of a symlink where it passes a directory.
  void add_file(const Route& route, const Cause& cause);
  // With all that is under it.
  void add_tree(const Route& route, const Cause& cause);
  // A symlink at the workspace path `name` starts the route, so the end is held by the rules that hold that name.
  void add_alias(const Route& route, std::string_view name, const Cause& cause);
  // Guards the route, and not its end.
  void add_way(const Route& route, const Cause& cause);

  // Each script that a text runs, as scripts_run_by() names them. It runs in `directory`; a path that starts with a
  // variable is looked for there and beside `file`, which holds the text.
  void add_scripts(const HostFiles& files, const std::vector<std::string>& scripts, const std::string& directory,
                   const std::string& file, const Cause& cause);

  // `path` is from the root.
  std::optional<Cause> find(std::string_view path, uint32_t type) const;
  // The ends and the symlinks.
  std::map<std::string, Cause> all() const;

  // An absolute path as a reason gives it.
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
