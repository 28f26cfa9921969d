#pragma once

#include <cstdint>
#include <optional>

#include "observe/recorder.h"
#include "policy/policy.h"

namespace stage::control {

struct ViewOptions {
  bool read_only = false;
  bool allow_other = false;
  observe::Mode observe = observe::Mode::fast;
  std::optional<uint64_t> max_size;
  policy::Rules rules;
};

}  // namespace stage::control
