#pragma once

#include <string_view>

// Neither escapes anything: pass untrusted text through printable().
namespace stage::cli {

// A result, on standard output. Buffered.
void print(std::string_view text);
// Throws Error if the results could not be written.
void flush_results();
// A message, on standard error, as "stage: MESSAGE", with each line of the remedy indented below it.
void say(std::string_view message, std::string_view remedy = {});

}  // namespace stage::cli
