#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "state/state.h"

namespace stage::layer {

// Says which of the rules in state.h a state breaks, if any.
std::optional<std::string> check_invariants(const State& state);

// With $STAGE_CHECK_INVARIANTS set, as in the tests, this aborts the process if a state breaks those rules. A small
// state is checked after each transaction. A large one is checked less often, so that the cost per transaction stays
// constant.
class InvariantChecker {
 public:
  static void check_now(const State& state);
  void after_transaction(const State& state);

 private:
  size_t unchecked_ = 0;
};

}  // namespace stage::layer
