#pragma once

#include <csignal>
#include <initializer_list>

#include "base/fd.h"

namespace stage::sandbox {

// Blocks signals in this thread and those that it starts, and reads them from a descriptor instead. They stay blocked
// afterwards: one that comes while a run is being recorded has nothing left to end, and must not cut the record short.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers);

  int fd() const { return fd_.get(); }
  // The next one that is pending, or 0.
  int take() const;

 private:
  Fd fd_;
};

}  // namespace stage::sandbox
