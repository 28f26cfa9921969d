#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stage::run {

// The environment variables that a profile's paths, hosts and conditions see: those that are set for the command, and
// otherwise the host's.
class Variables {
 public:
  // KEY=VALUE. A bare KEY takes the host's value again.
  void assign(const std::string& assignment);

  // Nothing if it is unset or empty.
  std::optional<std::string> value(const std::string& name) const;
  // The names that match a pattern with *, and have a value.
  std::vector<std::string> matching(const std::string& pattern) const;

  // A path that starts with /, ~, $NAME or ${NAME:-DEFAULT}. Nothing if that leads to no absolute path. Throws Error
  // for any other start.
  std::optional<std::string> path(const std::string& text) const;
  // The same, and also what it would be if the variable were unset.
  std::vector<std::string> possible_paths(const std::string& text) const;
  // The text with its ${NAME} or ${NAME:-DEFAULT} replaced: once for each variable that NAME, a pattern, matches.
  std::vector<std::string> expand(const std::string& text) const;

 private:
  std::map<std::string, std::string> assigned_;
};

// The variable that a path starts with; empty if there is none.
std::string leading_variable(const std::string& path);

}  // namespace stage::run
