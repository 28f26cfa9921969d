#include "sandbox/stand_ins.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "sandbox/proxy.h"
#include "sandbox/sockets.h"

namespace stage::sandbox {
namespace {

// 198.18.0.0/16 is set aside for benchmarks (RFC 2544), so no real host has such an address.
constexpr int kNetworkBits = 16;
Address address_numbered(uint16_t number) {
  return Address::parse(fmt::format("198.18.{}.{}", number >> 8, number & 0xff)).value();
}

constexpr uint16_t kFirstNumber = 2;
constexpr uint16_t kLastNumber = 0xfffe;
constexpr size_t kMostNames = 300;
constexpr size_t kMostPorts = 32;
// A SYN that we see this soon after a listener was made may have been sent before the listener existed.
constexpr int64_t kYouthNs = 1'000'000'000;

}  // namespace

StandIns::StandIns(std::shared_ptr<Routes> routes, Acceptor& acceptor)
    : routes_(std::move(routes)), acceptor_(acceptor) {
  const Address four = address_numbered(last_number_);
  if (!add_own_address(routes_->keeper(), four, four.bits())) throw_system_error("give the sandbox an address");
  // On a machine with an IPv4 address alone, getaddrinfo's AI_ADDRCONFIG leaves ::1 out of `localhost`, and Node would
  // miss a server of its own that listens there. This fails on a kernel without IPv6, which has no ::1 either.
  const Address six = Address::parse("fd73:7461:6765::1").value();
  add_own_address(routes_->keeper(), six, six.bits());
}

std::optional<Address> StandIns::address_for(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto known = std::find_if(names_.begin(), names_.end(), [&](const StandIn& one) { return one.host == name; });
  if (known != names_.end()) {
    names_.splice(names_.begin(), names_, known);
  } else {
    // No address is reused, since a program that remembered it would reach another host.
    if (last_number_ == kLastNumber) return std::nullopt;
    if (last_number_ < kFirstNumber && !lead_to_us(address_numbered(0), kNetworkBits)) return std::nullopt;
    names_.push_front({name, address_numbered(++last_number_)});
  }
  if (names_.size() > kMostNames) {
    for (const Listener& listener : names_.back().listeners) acceptor_.remove(listener.number);
    names_.pop_back();
  }
  listen_at_usual_ports(names_.front());
  return names_.front().address;
}

void StandIns::follow_permits() {
  const std::lock_guard lock(mutex_);
  for (const Endpoint& endpoint : routes_->permits()->hosts.endpoints()) {
    const auto address = Address::parse(endpoint.host);
    const auto is_same = [&](const StandIn& one) { return one.address == address; };
    if (!address || std::any_of(addresses_.begin(), addresses_.end(), is_same)) continue;
    const AddressClass kind = class_of(*address);
    if (kind == AddressClass::loopback || kind == AddressClass::reserved) continue;
    // If this fails, the address is still reachable through the proxy.
    if (lead_to_us(*address, address->bits())) addresses_.push_back({address->text(), *address});
  }
  for (StandIn& stand_in : addresses_) listen_at_usual_ports(stand_in);
  for (StandIn& stand_in : names_) listen_at_usual_ports(stand_in);
}

// Routes a network to the sandbox's loopback device. Setting the trap costs a fork, so it is done on first use.
bool StandIns::lead_to_us(const Address& network, int bits) {
  if (!std::exchange(has_tried_trap_, true)) {
    try {
      trap_.emplace(routes_->keeper(), [this](const Address& server, uint16_t port) { return judge(server, port); });
    } catch (const Error&) {
      // Without the trap, the addresses are assigned to the device, and the kernel refuses every port but those that
      // listen_at_usual_ports() opens.
    }
  }
  return (trap_ && network.is_ipv4() ? add_loopback_route : add_own_address)(routes_->keeper(), network, bits);
}

// With the trap, only ports 22, 80 and 443 are opened in advance. Any other stays free for a server inside until a
// client connects to it.
void StandIns::listen_at_usual_ports(StandIn& stand_in) {
  const auto permits = routes_->permits();
  std::vector<uint16_t> ports{22, 80, 443};
  if (!trap_ || !stand_in.address.is_ipv4()) {
    for (const Endpoint& named : permits->hosts.endpoints()) ports.push_back(named.port);
  }
  for (const uint16_t port : ports) {
    if (port != 0 && permits->hosts.allows({stand_in.host, port})) listen(stand_in, port);
  }
}

// Fails while a server inside the sandbox has bound that port on the wildcard address.
bool StandIns::listen(StandIn& stand_in, uint16_t port) {
  std::vector<Listener>& listeners = stand_in.listeners;
  if (std::any_of(listeners.begin(), listeners.end(), [&](const Listener& one) { return one.port == port; }))
    return true;
  Fd socket = listen_in_place_of(routes_->keeper(), stand_in.address, port);
  if (!socket) return false;
  if (listeners.size() == kMostPorts) {
    acceptor_.remove(listeners.front().number);
    listeners.erase(listeners.begin());
  }
  const auto serve = [routes = routes_, target = Endpoint{stand_in.host, port}](Client& client) {
    serve_direct_client(*routes, client, target);
  };
  listeners.push_back({port, acceptor_.add(std::move(socket), serve), monotonic_ns()});
  return true;
}

ConnectionTrap::Verdict StandIns::judge(const Address& server, uint16_t port) {
  using Verdict = ConnectionTrap::Verdict;
  const std::lock_guard lock(mutex_);
  StandIn* stand_in = nullptr;
  for (auto* kind : {&names_, &addresses_}) {
    const auto found =
        std::find_if(kind->begin(), kind->end(), [&](const StandIn& one) { return one.address == server; });
    if (found != kind->end()) stand_in = &*found;
  }
  if (stand_in == nullptr) {
    const bool is_ours =
        server.lies_in(address_numbered(0), kNetworkBits) && server != address_numbered(kFirstNumber - 1);
    return is_ours ? Verdict::refuse : Verdict::leave;
  }
  for (const Listener& listener : stand_in->listeners) {
    if (listener.port == port) return monotonic_ns() - listener.opened_ns < kYouthNs ? Verdict::repeat : Verdict::leave;
  }
  const Endpoint target{stand_in->host, port};
  const bool is_allowed = routes_->permits()->hosts.allows(target);
  if (is_allowed && listen(*stand_in, port)) return Verdict::repeat;
  Ledger& ledger = routes_->ledger();
  ledger.count_request(target.text(), &Traffic::direct);
  is_allowed ? ledger.add(target.text(), &HostTraffic::failures, 1) : ledger.count_refusal(Refusal::of_host(target));
  return Verdict::refuse;
}

}  // namespace stage::sandbox
