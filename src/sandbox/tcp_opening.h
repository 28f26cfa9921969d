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
  // The time to live of the packets that we make, by which they are told from a client's.
  static constexpr uint8_t kOwnTimeToLive = 1;

  // Nothing for any other packet.
  static std::optional<TcpOpening> parse(std::string_view packet);

  Address client() const;
  Address server() const;
  uint16_t port() const;

  // Packets for a raw socket, which fills in the length and the checksum of the IP header.
  std::string repeated() const;
  std::string refusal() const;

 private:
  std::string addresses_;  // the client's, then the server's
  std::string header_;     // of TCP, with its options
};

}  // namespace stage::sandbox
