#pragma once

#include <string>

namespace stage::stager {

// An edit that an undo would lose.
struct LaterEdit {
  std::string path;  // as users see it
  std::string what;  // the rest of a sentence that starts with the path
};

}  // namespace stage::stager
