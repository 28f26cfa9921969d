#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/path.h"

namespace stage::stager {

// The names that the files of the move at `index` have in a scratch directory, and then in the undo history.
struct Slots {
  explicit Slots(size_t index) : incoming(std::to_string(index)) {}

  std::string incoming;  // what is on its way in; after an exchange, what it displaced
  std::string taken() const { return incoming + ".old"; }  // what was displaced by a plain rename
  std::string copy() const { return incoming + ".copy"; }  // its bytes, in the state directory, if it cannot stay

  // The path of the displaced file among an undo entry's `files`, in whichever slot it is. Nothing if none has it.
  std::optional<std::string> find_displaced(const std::string& files) const {
    for (const std::string& slot : {copy(), incoming, taken()}) {
      if (std::string path = join(files, slot); exists(path)) return path;
    }
    return std::nullopt;
  }
};

}  // namespace stage::stager
