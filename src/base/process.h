#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stage {

// The first executable of that name on PATH.
std::optional<std::string> find_on_path(const std::string& name);
// The same, else the system's own.
std::optional<std::string> find_program(const std::string& name);

// The words as exec takes them. It borrows their bytes.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

struct ProgramResult {
  int status = 0;      // the exit code, or 128 + the signal
  std::string output;  // both streams
};

// Runs a helper program from PATH to its end, with no input.
ProgramResult run_program(const std::vector<std::string>& command);

// The same with our own input and output, for a program that the user works in. Ctrl-C is that program's. Gives its
// exit code, or 128 + the signal.
int run_in_terminal(const std::vector<std::string>& command);

}  // namespace stage
