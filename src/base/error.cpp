#include "base/error.h"

#include <cstring>

#include "base/text.h"

namespace stage {

const char* Errno::what() const noexcept {
  const char* description = strerrordesc_np(value);
  return description != nullptr ? description : "Unknown error";
}

std::string errno_text(int value) {
  return Errno(value).what();
}

void throw_system_error(std::string_view action, std::string_view subject, int value) {
  std::string message = "cannot " + std::string(action);
  if (!subject.empty()) message += " " + printable(subject);
  const bool full = value == ENOSPC || value == EDQUOT;
  throw Error(
      message + ": " + errno_text(value),
      full ? "free some space, then try again; this frees what it can, and says how to free the rest: stage gc" : "",
      ExitCode::error, value);
}

}  // namespace stage
