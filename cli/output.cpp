#include "cli/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace stage::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw_system_error("write the output");
}

void redirect_output(const std::string& path) {
  const Fd file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  check(dup2(file.get(), STDOUT_FILENO), "write", path);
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
  // Flushing keeps results and messages in order on a terminal. If these writes fail, there is nowhere to report it.
  (void)std::fflush(stdout);
  (void)std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace stage::cli
