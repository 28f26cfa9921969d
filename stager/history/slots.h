#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/path.h"

namespace stage::stager {

// A slot is a name in a scratch directory, and later in the undo history, where a file of one move waits. These are the
// slots of the move at `index`.
struct Slots {
  explicit Slots(size_t index) : incoming(std::to_string(index)) {}

  std::string incoming;  // the incoming file; after an exchange, the file that it displaced
  std::string taken() const { return incoming + ".old"; }  // what was displaced by a plain rename
  // a copy of the displaced file, if that cannot stay in the state directory
  std::string copy() const { return incoming + ".copy"; }

  // The path of the displaced file among an undo entry's `files`, in whichever slot it is. Nothing if none has it.
  std::optional<std::string> find_displaced(const std::string& files) const {
    for (const std::string& slot : {copy(), incoming, taken()}) {
      if (std::string path = join(files, slot); exists(path)) return path;
    }
    return std::nullopt;
  }
};

}  // namespace stage::stager
