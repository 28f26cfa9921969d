#include "sandbox/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

namespace stage::sandbox {
namespace {

constexpr size_t kMappedOffset = 12;
constexpr int kMappedBits = 96;

struct Block {
  const char* start;
  int bits;
  AddressClass address_class;
};

// The first block that matches decides.
constexpr std::array kBlocks{
    Block{"0.0.0.0", kMappedBits + 8, AddressClass::reserved},
    Block{"10.0.0.0", kMappedBits + 8, AddressClass::private_network},
    Block{"100.64.0.0", kMappedBits + 10, AddressClass::private_network},
    Block{"127.0.0.0", kMappedBits + 8, AddressClass::loopback},
    Block{"169.254.0.0", kMappedBits + 16, AddressClass::link_local},
    Block{"172.16.0.0", kMappedBits + 12, AddressClass::private_network},
    Block{"192.0.0.0", kMappedBits + 24, AddressClass::reserved},
    Block{"192.168.0.0", kMappedBits + 16, AddressClass::private_network},
    Block{"198.18.0.0", kMappedBits + 15, AddressClass::private_network},
    Block{"224.0.0.0", kMappedBits + 3, AddressClass::reserved},
    Block{"0.0.0.0", kMappedBits, AddressClass::global},
    Block{"::1", 128, AddressClass::loopback},
    Block{"fc00::", 7, AddressClass::private_network},
    Block{"fe80::", 10, AddressClass::link_local},
    Block{"fec0::", 10, AddressClass::private_network},
    Block{"2001::", 32, AddressClass::reserved},
    Block{"2000::", 3, AddressClass::global},
};

Address mapped(const void* four_bytes) {
  Address address;
  address.bytes[kMappedOffset - 2] = address.bytes[kMappedOffset - 1] = 0xff;
  std::memcpy(&address.bytes[kMappedOffset], four_bytes, sizeof(in_addr));
  return address;
}

bool share_start(const Address& first, const Address& second, int bits) {
  for (size_t at = 0; bits > 0; ++at, bits -= 8) {
    if (((first.bytes.at(at) ^ second.bytes.at(at)) >> std::max(8 - bits, 0)) != 0) return false;
  }
  return true;
}

bool lies_in(const Address& address, const char* block, int bits) {
  return share_start(address, Address::parse(block).value(), bits);
}

}  // namespace

std::optional<Address> Address::parse(const std::string& text) {
  if (text.find('\0') != std::string::npos) return std::nullopt;
  if (in_addr four{}; inet_pton(AF_INET, text.c_str(), &four) == 1) return mapped(&four);
  if (Address six; inet_pton(AF_INET6, text.c_str(), six.bytes.data()) == 1) return six;
  return std::nullopt;
}

std::optional<Address> Address::of(const sockaddr& address) {
  if (address.sa_family == AF_INET) return mapped(&reinterpret_cast<const sockaddr_in&>(address).sin_addr);
  if (address.sa_family != AF_INET6) return std::nullopt;
  Address six;
  std::memcpy(six.bytes.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, six.bytes.size());
  return six;
}

bool Address::is_ipv4() const {
  return *this == mapped(&bytes[kMappedOffset]);
}

std::string_view Address::packed() const {
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
      .substr(is_ipv4() ? kMappedOffset : 0);
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(is_ipv4() ? AF_INET : AF_INET6, packed().data(), buffer.data(), buffer.size());
}

bool Address::lies_in(const Address& network, int prefix_bits) const {
  return share_start(*this, network, prefix_bits + (network.is_ipv4() ? kMappedBits : 0));
}

std::vector<Address> loopback_addresses() {
  return {Address::parse("127.0.0.1").value(), Address::parse("::1").value()};
}

AddressClass class_of(const Address& address) {
  if (lies_in(address, "64:ff9b::", kMappedBits)) return class_of(mapped(&address.bytes[kMappedOffset]));
  if (lies_in(address, "2002::", 16)) return class_of(mapped(&address.bytes[2]));
  for (const Block& block : kBlocks) {
    if (lies_in(address, block.start, block.bits)) return block.address_class;
  }
  return AddressClass::reserved;
}

const char* name_of(AddressClass address_class) {
  constexpr std::array kNames{"global", "loopback", "private", "link-local", "reserved"};
  return kNames.at(static_cast<size_t>(address_class));
}

}  // namespace stage::sandbox
