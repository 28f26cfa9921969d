#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/plan.h"

namespace stage::run {

// The sandbox's options, as a profile and then the flags have set them.
struct Settings {
  // `option` is a flag's name without its dashes. A bad value is a usage error. Paths are absolute.
  void set(std::string_view option, const std::string& value);

  sandbox::Isolation isolation = sandbox::Isolation::namespaces;
  std::optional<sandbox::Network> network;  // as --net gave it
  sandbox::AllowedHosts hosts;
  sandbox::Openings openings;
  std::vector<std::string> environment;
  bool inherit_environment = false;
  std::vector<std::string> readable, writable, hidden;
  sandbox::Limits limits;
  int64_t timeout_ms = 0;
};

}  // namespace stage::run
