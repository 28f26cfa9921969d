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
  // Nothing for a packet that deserves no answer.
  static std::optional<NameQuery> parse(std::string_view packet);

  // In lower case, without a final dot. Empty if it can be no host's name.
  const std::string& name() const { return name_; }
  bool wants_ipv4() const { return wants_ipv4_; }

  // The name has this IPv4 address and no other record; without an address, there is no such name.
  std::string answer(const std::optional<Address>& address) const;

 private:
  std::string header_and_question_;
  std::string name_;
  bool wants_ipv4_ = false;
};

}  // namespace stage::sandbox
