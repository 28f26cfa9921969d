#pragma once

#include <string>
#include <string_view>

// Nothing here escapes its text: pass untrusted text through printable().
namespace stage::cli {

// Writes a result to standard output, buffered.
void print(std::string_view text);
// From now on, results go to this file, which is created or emptied.
void redirect_output(const std::string& path);
// Throws Error if the results could not be written.
void flush_results();
// Writes a message to standard error as "stage: MESSAGE", with each line of the remedy indented below it.
void say(std::string_view message, std::string_view remedy = {});

}  // namespace stage::cli
