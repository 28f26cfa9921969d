#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox/address.h"

namespace stage::sandbox {

// The IPv4 packet by which a client opens a TCP connection: a SYN (RFC 9293).
class TcpOpening {
 public:
  // The TTL of the packets that we make, which tells them apart from a client's.
  static constexpr uint8_t kOwnTimeToLive = 1;

  // Returns nullopt for any other packet.
  static std::optional<TcpOpening> parse(std::string_view packet);

  Address client() const;
  Address server() const;
  uint16_t port() const;

  // These return the SYN again, and a reset that answers it. Both are for a raw socket, which fills in the length and
  // the checksum of the IP header.
  std::string repeated() const;
  std::string refusal() const;

 private:
  std::string addresses_;  // the client's, then the server's
  std::string header_;     // the TCP header, with its options
};

}  // namespace stage::sandbox
