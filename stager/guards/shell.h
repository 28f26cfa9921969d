#pragma once

#include <string>
#include <string_view>
#include <vector>

// Which files a shell script runs, as far as that can be seen without running it.
namespace stage::stager {

// Stands in a word for a variable or a command substitution: "$ROOT/bin/x" becomes this byte and "/bin/x".
constexpr char kUnknownText = '\x01';

// The paths, as written, that are run as a command, sourced, or given to an interpreter: all three in
// `. lib.sh && python3 tools/a.py | ./b`. Other arguments are data, and are left out. $HOME becomes "~".
std::vector<std::string> scripts_run_by(std::string_view shell_text);

// True if the name has the extension of a script, such as .sh or .py.
bool is_named_as_script(std::string_view path);
// False for a binary, and if the first line asks for an interpreter that is no shell.
bool is_shell_script(std::string_view text);

}  // namespace stage::stager
