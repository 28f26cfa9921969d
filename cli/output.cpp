#include "cli/output.h"

#include <algorithm>
#include <cstdio>
#include <string>

#include "base/error.h"

namespace stage::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw_system_error("write the output");
}

void flush_results() {
  if (std::fflush(stdout) != 0) throw_system_error("write the output");
}

void say(std::string_view message, std::string_view remedy) {
  std::string text = "stage: " + std::string(message) + "\n";
  while (!remedy.empty()) {
    const size_t end = std::min(remedy.find('\n'), remedy.size());
    text.append("  ").append(remedy.substr(0, end)).append("\n");
    remedy.remove_prefix(std::min(end + 1, remedy.size()));
  }
  // Results come first where both share a terminal. A failure here has nowhere to be reported.
  (void)std::fflush(stdout);
  (void)std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace stage::cli
