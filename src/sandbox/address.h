#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stage::sandbox {

enum class AddressClass { global, loopback, private_network, link_local, reserved };

// An IP address. One of version 4 is held in its mapped form, so that each has one spelling.
struct Address {
  std::array<uint8_t, 16> bytes{};

  // Only the plain forms: four decimal numbers, or IPv6 without brackets or a zone.
  static std::optional<Address> parse(const std::string& text);
  static std::optional<Address> of(const sockaddr& address);
  bool operator==(const Address&) const = default;

  bool is_ipv4() const;
  int bits() const { return is_ipv4() ? 32 : 128; }
  // Its 4 or 16 bytes.
  std::string_view packed() const;
  std::string text() const;
  // `prefix_bits` counts within the network's own version.
  bool lies_in(const Address& network, int prefix_bits) const;
};

// 127.0.0.1 and ::1.
std::vector<Address> loopback_addresses();

// An IPv6 address that leads to an IPv4 one (NAT64, 6to4) has the class of that one.
AddressClass class_of(const Address& address);
const char* name_of(AddressClass address_class);

}  // namespace stage::sandbox
