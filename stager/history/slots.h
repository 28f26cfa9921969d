#pragma once

#include <string>

namespace stage::stager {

// The names that the files of the move at `index` have in a scratch directory, and then in the undo history.
struct Slots {
  explicit Slots(size_t index) : incoming(std::to_string(index)) {}

  std::string incoming;  // what is on its way in; after an exchange, what it displaced
  std::string taken() const { return incoming + ".old"; }  // what was displaced by a plain rename
  std::string copy() const { return incoming + ".copy"; }  // its bytes, in the state directory, if it cannot stay
};

}  // namespace stage::stager
