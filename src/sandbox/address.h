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

// An IP address. An IPv4 address is held in its IPv4-mapped IPv6 form, so that each address has one representation.
struct Address {
  std::array<uint8_t, 16> bytes{};

  // Accepts only the plain forms: four decimal numbers, or IPv6 without brackets or a zone.
  static std::optional<Address> parse(const std::string& text);
  static std::optional<Address> of(const sockaddr& address);
  bool operator==(const Address&) const = default;

  bool is_ipv4() const;
  int bits() const { return is_ipv4() ? 32 : 128; }
  // The 4 bytes of an IPv4 address, or the 16 of an IPv6 address.
  std::string_view packed() const;
  std::string text() const;
  // `prefix_bits` is out of 32 for an IPv4 network, and out of 128 for an IPv6 network.
  bool lies_in(const Address& network, int prefix_bits) const;
};

// 127.0.0.1 and ::1.
std::vector<Address> loopback_addresses();

// An IPv6 address that embeds an IPv4 address (NAT64, 6to4) has the class of the embedded address.
AddressClass class_of(const Address& address);
const char* name_of(AddressClass address_class);

}  // namespace stage::sandbox
