#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Finds the programs that `git rebase --continue` and `git cherry-pick --continue` would run, from the files that git
// keeps for an operation in progress.
namespace stage::stager {

// The commands of the `exec` lines in a list of steps.
std::vector<std::string> exec_commands(std::string_view todo);

// True if a path in a git directory is one of the files that decide what such a command runs.
bool steers_rebase(std::string_view path);
// Given such a file's text, says why it would make git run a program. Returns nothing if it would not.
std::optional<std::string> why_rebase_runs_program(std::string_view path, std::string_view text);

}  // namespace stage::stager
