#include "sandbox/openings.h"

#include <fmt/core.h>

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace stage::sandbox {
namespace {

std::optional<uint16_t> port_in(std::string_view text) {
  uint16_t port = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), port);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(port) : std::nullopt;
}

}  // namespace

Publication Publication::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const auto host_port = port_in(text.substr(0, colon));
  const auto port = colon == std::string_view::npos ? host_port : port_in(text.substr(colon + 1));
  if (host_port && port.value_or(0) != 0) return {*host_port, *port};
  throw Error(fmt::format("'{}' is not a port to publish", printable(text)),
              "write [HOST_PORT:]PORT, as 3000 or 8080:3000, or 0:3000 for any free one; it is always on 127.0.0.1",
              ExitCode::usage);
}

std::string Publication::text() const {
  return fmt::format("{}:{}", host_port, port);
}

std::string Publication::address() const {
  return fmt::format("127.0.0.1:{}", host_port);
}

Forward Forward::parse(std::string_view text) {
  if (const uint16_t port = port_in(text).value_or(0)) return {{"127.0.0.1", port}, loopback_addresses()};
  const auto target = Endpoint::parse(text);
  // A host of digits alone is refused: the resolver would take the 5433 of "5433:5432" for an address.
  if (!target || target->port == 0 || target->host.find_first_not_of("0123456789") == std::string::npos) {
    throw Error(fmt::format("'{}' is not a port to forward", printable(text)),
                "write [HOST:]PORT, as 5432 or db.example.com:5432; it has the same number inside", ExitCode::usage);
  }
  return of_loopback(*target).value_or(Forward{*target});
}

std::optional<Forward> Forward::of_loopback(const Endpoint& allowed) {
  std::vector<Address> addresses = allowed.loopback_addresses();
  if (allowed.port == 0 || addresses.empty()) return std::nullopt;
  return Forward{allowed, std::move(addresses)};
}

std::vector<Address> Forward::inside() const {
  std::vector<Address> usual = loopback_addresses();
  const bool is_usual = addresses.empty() || addresses.front() == usual.front() || addresses.front() == usual.back();
  return is_usual ? usual : addresses;
}

}  // namespace stage::sandbox
