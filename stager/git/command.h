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

  // Returns the line of `errors` that best says why git failed, escaped for a terminal.
  std::string reason() const;
};

// Runs the user's own `git`, with hooks, the file monitor, the pager, the network, replace refs and grafts turned off.
// Variables of the caller such as GIT_DIR are not passed on. Input and output may be of any size. Every method that
// runs git throws Error if it is not installed.
class Git {
 public:
  using Arguments = std::vector<std::string>;

  // Makes a Git that runs in a real work tree, with the user's configuration. Use it only for commands that write
  // nothing there.
  static Git in_work_tree(std::string top);
  // Makes a Git that runs in a temporary git directory of ours. It reads only that directory's configuration, and no
  // attributes.
  static Git in_scratch(const std::string& git_directory);

  // Returns a copy with one more environment variable.
  Git with(std::string_view name, std::string_view value) const;

  GitResult try_run(const Arguments& arguments, std::string_view input = {}) const;
  // Returns git's output. Throws Error, with git's own reason, unless git exits 0.
  std::string run(const Arguments& arguments, std::string_view input = {}) const;
  // Both return the first line of git's output. If git fails, line() throws and try_line() returns nullopt.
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
