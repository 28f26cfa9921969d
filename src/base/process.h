#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage {

// The first executable of that name on PATH.
std::optional<std::string> find_on_path(const std::string& name);
// Looks on PATH, and then in /usr/bin and /bin.
std::optional<std::string> find_program(const std::string& name);

// A null-terminated argv for exec. The pointers point into `words`.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

struct ProgramResult {
  int status = 0;      // the exit code, or 128 + the signal
  std::string output;  // standard output and standard error
};

// Runs a helper program from PATH to its end, with no input.
ProgramResult run_program(const std::vector<std::string>& command);

// Runs an interactive program, such as an editor, on our own standard streams. Meanwhile Ctrl-C affects only that
// program. Returns its exit code, or 128 + the signal.
int run_in_terminal(const std::vector<std::string>& command);

}  // namespace stage
