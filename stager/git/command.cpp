#include "stager/git/command.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

namespace stage::stager {
namespace {

constexpr std::array kFixedVariables{
    "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1",  "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1",
    "GIT_GRAFT_FILE=",         "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=0",           "LANGUAGE=C",
};

constexpr std::array kFixedSettings{
    "core.hooksPath=/dev/null", "core.fsmonitor=", "gc.auto=0", "maintenance.auto=false", "protocol.allow=never",
};

// True if git may inherit the environment variable. Of the GIT_* variables, that is only those that say who the user
// is, and where their git and its configuration are.
bool is_passed_on(std::string_view variable) {
  if (!variable.starts_with("GIT_")) return !variable.starts_with("LANGUAGE=");
  return variable.starts_with("GIT_CONFIG_") || variable.starts_with("GIT_EXEC_PATH=") ||
         variable.starts_with("GIT_ATTR_NOSYSTEM=") || variable.starts_with("GIT_AUTHOR_") ||
         variable.starts_with("GIT_COMMITTER_");
}

std::string bytes_in(const Fd& file) {
  std::string bytes(stat_of(file.get()).st_size, '\0');
  bytes.resize(read_at(file.get(), bytes, 0));
  return bytes;
}

}  // namespace

std::string GitResult::reason() const {
  const std::vector<std::string_view> lines = split(errors);
  for (const std::string_view prefix : {"fatal: ", "error: ", ""}) {
    const auto line = std::ranges::find_if(lines, [&](std::string_view text) { return text.starts_with(prefix); });
    if (line == lines.end()) continue;
    std::string text(line->substr(prefix.size()));
    // A message that ends in a colon, such as "unknown repository extension found:", continues on the next line.
    if (const auto next = line + 1; text.ends_with(':') && next != lines.end()) {
      text.append(" ").append(next->substr(next->starts_with('\t') ? 1 : 0));
    }
    return printable(text);
  }
  return fmt::format("exit status {}", status);
}

Git::Git(std::string directory) : directory_(std::move(directory)) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (is_passed_on(*variable)) environment_.emplace_back(*variable);
  }
  environment_.insert(environment_.end(), kFixedVariables.begin(), kFixedVariables.end());
}

Git Git::in_work_tree(std::string top) {
  return Git(std::move(top));
}

Git Git::in_scratch(const std::string& git_directory) {
  Git git(git_directory);
  std::erase_if(git.environment_, [](const std::string& variable) { return variable.starts_with("GIT_CONFIG_"); });
  return git.with("GIT_DIR", git_directory)
      .with("GIT_CONFIG_NOSYSTEM", "1")
      .with("GIT_ATTR_NOSYSTEM", "1")
      .with("HOME", git_directory)
      .with("XDG_CONFIG_HOME", git_directory);
}

Git Git::with(std::string_view name, std::string_view value) const {
  Git changed = *this;
  const std::string start = std::string(name) + "=";
  std::erase_if(changed.environment_, [&](const std::string& variable) { return variable.starts_with(start); });
  changed.environment_.push_back(start + std::string(value));
  return changed;
}

GitResult Git::try_run(const Arguments& arguments, std::string_view input) const {
  const auto program = find_program("git");
  if (!program) throw Error("git is not installed, or not on PATH", "install git, then try again");
  Arguments command{*program, "--no-pager"};
  for (const char* setting : kFixedSettings) command.insert(command.end(), {"-c", setting});
  command.insert(command.end(), arguments.begin(), arguments.end());
  return spawn(command, input);
}

std::string Git::run(const Arguments& arguments, std::string_view input) const {
  GitResult result = try_run(arguments, input);
  if (result.status == 0) return std::move(result.output);
  const std::string reason = result.reason();
  const bool is_too_old = reason.starts_with("unknown repository extension");
  throw Error(fmt::format("git cannot read the repository: {}", reason),
              is_too_old ? "put a newer git first on PATH; reftable needs 2.45" : "");
}

std::string Git::line(const Arguments& arguments, std::string_view input) const {
  const std::string output = run(arguments, input);
  return output.substr(0, output.find('\n'));
}

std::optional<std::string> Git::try_line(const Arguments& arguments) const {
  const GitResult result = try_run(arguments);
  return result.status == 0 ? std::optional(result.output.substr(0, result.output.find('\n'))) : std::nullopt;
}

GitResult Git::run_shell(const std::string& command, std::string_view input) const {
  return spawn({"/bin/sh", "-c", command}, input);
}

GitResult Git::spawn(const Arguments& command, std::string_view input) const {
  const auto require = [&](int failure) {
    if (failure != 0) throw_system_error("run", command[0], failure);
  };
  const std::array streams{memory_file(input), memory_file(), memory_file()};
  posix_spawn_file_actions_t actions;
  require(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, &posix_spawn_file_actions_destroy);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    require(posix_spawn_file_actions_adddup2(&actions, streams.at(stream).get(), stream));
  }
  require(posix_spawn_file_actions_addchdir_np(&actions, directory_.c_str()));

  pid_t child = 0;
  require(posix_spawn(&child, command[0].c_str(), &actions, nullptr, pointers_to(command).data(),
                      pointers_to(environment_).data()));
  int status = 0;
  check(retry_interrupted([&] { return waitpid(child, &status, 0); }), "wait for", command[0]);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), bytes_in(streams[STDOUT_FILENO]),
          bytes_in(streams[STDERR_FILENO])};
}

}  // namespace stage::stager
