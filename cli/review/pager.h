#pragma once

#include <sys/types.h>

#include <functional>

#include "base/error.h"
#include "base/fd.h"

namespace stage::cli {

// If standard output is a terminal, sends it through $PAGER for as long as this lives, then waits for the pager.
class Pager {
 public:
  Pager();
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  ~Pager();

  // True for the failure to write that follows when the user has left the pager early.
  bool was_left(const Error& error) const { return terminal_ && error.cause() == EPIPE; }

 private:
  Fd terminal_;
  pid_t child_ = 0;
};

// Calls `write` with its output going through a Pager. False if the user left the pager before it had read everything.
bool page(const std::function<void()>& write);

}  // namespace stage::cli
