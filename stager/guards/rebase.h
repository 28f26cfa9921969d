#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What `git rebase --continue` and `git cherry-pick --continue` run, by the files of the operation under way.
namespace stage::stager {

// The commands of the `exec` lines in a list of steps.
std::vector<std::string> exec_commands(std::string_view todo);

// Whether a path in a git directory is such a file.
bool steers_rebase(std::string_view path);
// For one that is: why its text would make git run a program, if it would.
std::optional<std::string> why_rebase_runs_program(std::string_view path, std::string_view text);

}  // namespace stage::stager
