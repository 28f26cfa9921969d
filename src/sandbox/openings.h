#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/hosts.h"

// The ways in and out of the sandbox, other than the allowed hosts.
namespace stage::sandbox {

// A port inside the sandbox that is reachable on the host's loopback.
struct Publication {
  uint16_t host_port = 0;  // 0 until one is picked
  uint16_t port = 0;

  // Parses [HOST_PORT:]PORT. Throws a usage error.
  static Publication parse(std::string_view text);
  std::string text() const;
  // Returns "127.0.0.1:HOST_PORT".
  std::string address() const;
};

// A port that the host can reach, which appears on the sandbox's loopback under the same number.
struct Forward {
  Endpoint target;
  std::vector<Address> addresses;  // tried in turn; none if the target's name is to be looked up

  // Parses [HOST:]PORT. Throws a usage error.
  static Forward parse(std::string_view text);
  // If an allowed host is a single port of the host's loopback, returns the forward that provides it.
  static std::optional<Forward> of_loopback(const Endpoint& allowed);
  std::string text() const { return target.text(); }
  // The addresses at which to listen inside the sandbox. The first is required. The second is ::1, which a kernel may
  // lack.
  std::vector<Address> inside() const;
};

struct Openings {
  std::vector<Publication> published;
  std::vector<Forward> forwarded;
  bool ssh_agent = false;
};

}  // namespace stage::sandbox
