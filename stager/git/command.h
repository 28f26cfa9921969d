#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stage::stager {

struct GitResult {
  int status = 0;  // the exit code, or 128 + the signal
  std::string output;
  std::string errors;

  // The line of `errors` that best says why it failed, safe for a terminal.
  std::string reason() const;
};

// Runs the user's own `git`: with no hooks, file monitor, pager, network, replace refs or grafts, and without the
// caller's GIT_DIR and its kin. Input and output may be of any size. Each way to run throws Error if there is no git.
class Git {
 public:
  using Arguments = std::vector<std::string>;

  // In a real work tree, with the user's configuration. Only for commands that write nothing there.
  static Git in_work_tree(std::string top);
  // In a git directory that we made. It reads no configuration but that directory's, and no attributes.
  static Git in_scratch(const std::string& git_directory);

  // A copy with one more environment variable.
  Git with(std::string_view name, std::string_view value) const;

  GitResult try_run(const Arguments& arguments, std::string_view input = {}) const;
  // Gives the output. Throws Error, with git's own reason, unless it exits 0.
  std::string run(const Arguments& arguments, std::string_view input = {}) const;
  // The first line of the output. The second gives nothing unless git exits 0.
  std::string line(const Arguments& arguments, std::string_view input = {}) const;
  std::optional<std::string> try_line(const Arguments& arguments) const;
  // Runs a command line from the user's configuration as git would: by `sh`, in the same directory and environment.
  GitResult run_shell(const std::string& command, std::string_view input = {}) const;

 private:
  explicit Git(std::string directory);

  GitResult spawn(const Arguments& command, std::string_view input) const;

  std::string directory_;
  std::vector<std::string> environment_;
};

}  // namespace stage::stager
