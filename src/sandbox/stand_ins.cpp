#include "sandbox/stand_ins.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sandbox/sockets.h"

namespace stage::sandbox {
namespace {

// Set aside for benchmarks (RFC 2544), so no real host has such an address.
constexpr int kNetworkBits = 16;
Address address_numbered(uint16_t number) {
  return Address::parse(fmt::format("198.18.{}.{}", number >> 8, number & 0xff)).value();
}

constexpr uint16_t kLastNumber = 0xfffe;
constexpr size_t kMostNames = 300;

}  // namespace

StandIns::StandIns(KeeperLink& keeper, Acceptor& acceptor, ServerFor server_for)
    : keeper_(keeper), acceptor_(acceptor), server_for_(std::move(server_for)) {
  if (!add_own_address(keeper_, address_numbered(last_number_), kNetworkBits)) {
    throw_system_error("give the sandbox an address");
  }
  // On a machine with an IPv4 address alone, getaddrinfo's AI_ADDRCONFIG leaves ::1 out of `localhost`, and Node would
  // miss a server of its own that listens there. This fails on a kernel without IPv6, which has no ::1 either.
  const Address six = Address::parse("fd73:7461:6765::1").value();
  add_own_address(keeper_, six, six.bits());
}

std::optional<Address> StandIns::address_for(const std::string& name, const AllowedHosts& hosts) {
  const auto known = std::find_if(names_.begin(), names_.end(), [&](const StandIn& one) { return one.host == name; });
  if (known != names_.end()) {
    names_.splice(names_.begin(), names_, known);
  } else {
    // No address is used twice, for a program that remembered it would reach another host.
    if (last_number_ == kLastNumber) return std::nullopt;
    names_.push_front({name, address_numbered(++last_number_)});
  }
  if (names_.size() > kMostNames) {
    for (const auto& [port, number] : names_.back().listeners) acceptor_.remove(number);
    names_.pop_back();
  }
  listen(names_.front(), hosts);
  return names_.front().address;
}

void StandIns::follow(const AllowedHosts& hosts) {
  for (const Endpoint& endpoint : hosts.endpoints()) {
    const auto address = Address::parse(endpoint.host);
    if (!address || addresses_.contains(address->text())) continue;
    const AddressClass kind = class_of(*address);
    if (kind == AddressClass::loopback || kind == AddressClass::reserved) continue;
    // Without it, the proxy still leads there.
    if (add_own_address(keeper_, *address, address->bits())) addresses_[address->text()] = {address->text(), *address};
  }
  for (auto& [text, stand_in] : addresses_) listen(stand_in, hosts);
  for (StandIn& stand_in : names_) listen(stand_in, hosts);
}

void StandIns::listen(StandIn& stand_in, const AllowedHosts& hosts) {
  // These even if they are not allowed, so that the refusal is reported. No server inside can want them.
  std::set<uint16_t> ports{22, 80, 443};
  for (const Endpoint& named : hosts.endpoints()) {
    if (named.port != 0 && hosts.allows({stand_in.host, named.port})) ports.insert(named.port);
  }
  for (const uint16_t port : ports) {
    if (stand_in.listeners.contains(port)) continue;
    // It fails while a server inside has that port at every address. The next lookup tries again.
    if (Fd listener = Side::sandbox(keeper_).listen(stand_in.address, port)) {
      stand_in.listeners[port] = acceptor_.add(std::move(listener), server_for_({stand_in.host, port}));
    }
  }
}

}  // namespace stage::sandbox
