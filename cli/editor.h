#pragma once

#include <string>

#include "base/text.h"

namespace stage::cli {

// The user's editor, as a shell command to which file names are appended.
inline std::string editor_command() {
  return environment_variable("VISUAL").value_or(environment_variable("EDITOR").value_or("vi"));
}

}  // namespace stage::cli
