#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox/address.h"

namespace stage::sandbox {

// A DNS query with one question (RFC 1035).
class NameQuery {
 public:
  // Returns nullopt for a packet that should get no answer.
  static std::optional<NameQuery> parse(std::string_view packet);

  // The name asked for, in lower case and without a final dot. It is empty if it is not a valid host name.
  const std::string& name() const { return name_; }
  bool wants_ipv4() const { return wants_ipv4_; }

  // Builds a reply which says that the name has this IPv4 address and no other record. Without an address, the reply is
  // NXDOMAIN.
  std::string answer(const std::optional<Address>& address) const;

 private:
  std::string header_and_question_;
  std::string name_;
  bool wants_ipv4_ = false;
};

}  // namespace stage::sandbox
