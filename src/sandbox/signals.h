#pragma once

#include <csignal>
#include <initializer_list>

#include "base/fd.h"

namespace stage::sandbox {

// Blocks signals in this thread and in the threads that it starts, and reads them from a descriptor instead. They stay
// blocked after destruction: a signal that comes while a run is being recorded has no command left to end, and must not
// cut the record short.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers);

  int fd() const { return fd_.get(); }
  // Returns the next pending signal, or 0.
  int take() const;

 private:
  Fd fd_;
};

}  // namespace stage::sandbox
