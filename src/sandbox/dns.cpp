#include "sandbox/dns.h"

#include "sandbox/hosts.h"

namespace stage::sandbox {
namespace {

using namespace std::string_view_literals;

constexpr size_t kHeaderSize = 12;
constexpr size_t kLongestLabel = 63;
constexpr size_t kLongestName = 255;
// Flags in the header's third byte.
constexpr unsigned kIsAnswer = 0x80, kOperation = 0x78, kIsAuthoritative = 0x04, kWantsRecursion = 0x01;
// Flags in the header's fourth byte.
constexpr unsigned kOffersRecursion = 0x80, kNoSuchName = 3;
constexpr std::string_view kOneQuestion = "\0\1"sv;
constexpr std::string_view kIpv4OnTheInternet = "\0\1\0\1"sv;  // type A, class IN

}  // namespace

std::optional<NameQuery> NameQuery::parse(std::string_view packet) {
  const auto byte_at = [&](size_t at) -> size_t { return static_cast<unsigned char>(packet[at]); };
  if (packet.size() <= kHeaderSize || (byte_at(2) & (kIsAnswer | kOperation)) != 0) return std::nullopt;
  if (packet.substr(4, 2) != kOneQuestion) return std::nullopt;
  std::string name;
  bool is_plain = true;
  size_t at = kHeaderSize;
  for (size_t size = byte_at(at++); size != 0; size = byte_at(at++)) {
    // A size above 63 would be a compression pointer, and the first name of a packet has nothing to point back to.
    if (size > kLongestLabel || at + size >= packet.size() || at + size >= kHeaderSize + kLongestName) {
      return std::nullopt;
    }
    const std::string_view label = packet.substr(at, size);
    is_plain = is_plain && label.find_first_of(".:[") == std::string_view::npos;
    name.append(label).push_back('.');
    at += size;
  }
  if (packet.size() - at < kIpv4OnTheInternet.size()) return std::nullopt;

  NameQuery query;
  query.header_and_question_ = packet.substr(0, at + kIpv4OnTheInternet.size());
  query.wants_ipv4_ = query.header_and_question_.ends_with(kIpv4OnTheInternet);
  if (const auto host = is_plain ? Endpoint::parse(name) : std::nullopt) query.name_ = host->host;
  return query;
}

std::string NameQuery::answer(const std::optional<Address>& address) const {
  const bool has_record = address && wants_ipv4_;
  std::string packet = header_and_question_;
  packet[2] = static_cast<char>(kIsAnswer | kIsAuthoritative | (packet[2] & kWantsRecursion));
  packet[3] = static_cast<char>(kOffersRecursion | (address ? 0 : kNoSuchName));
  // These are the counts of answer, authority and additional records.
  packet.replace(6, 6, has_record ? "\0\1\0\0\0\0"sv : "\0\0\0\0\0\0"sv);
  if (!has_record) return packet;
  constexpr std::string_view kNameInQuestion = "\xc0\x0c"sv;
  constexpr std::string_view kLifeInSeconds = "\0\0\0\5"sv;
  constexpr std::string_view kSize = "\0\4"sv;
  for (const auto part : {kNameInQuestion, kIpv4OnTheInternet, kLifeInSeconds, kSize, address->packed()})
    packet += part;
  return packet;
}

}  // namespace stage::sandbox
