#include "sandbox/tcp_opening.h"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include <cstring>

namespace stage::sandbox {
namespace {

template <typename Header>
Header header_in(std::string_view bytes) {
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

template <typename Header>
std::string packet_bytes_of(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

Address address_in(std::string_view bytes) {
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = header_in<in_addr>(bytes)};
  return Address::of(reinterpret_cast<const sockaddr&>(address)).value();
}

// The Internet checksum (RFC 1071) of an even number of bytes.
uint16_t checksum_of(std::string_view bytes) {
  uint32_t sum = 0;
  for (size_t at = 0; at < bytes.size(); at += 2) sum += header_in<uint16_t>(bytes.substr(at));
  while (sum > UINT16_MAX) sum = (sum & UINT16_MAX) + (sum >> 16);
  return static_cast<uint16_t>(~sum);
}

std::string packet_of(const std::string& addresses, tcphdr tcp, const std::string& options) {
  const std::string kind_and_size{0, IPPROTO_TCP, 0, static_cast<char>(sizeof tcp + options.size())};
  tcp.check = 0;
  tcp.check = checksum_of(addresses + kind_and_size + packet_bytes_of(tcp) + options);
  iphdr ip{};
  ip.version = IPVERSION;
  ip.ihl = sizeof ip / 4;
  ip.ttl = TcpOpening::kOwnTimeToLive;
  ip.protocol = IPPROTO_TCP;
  return packet_bytes_of(ip).substr(0, offsetof(iphdr, saddr)) + addresses + packet_bytes_of(tcp) + options;
}

}  // namespace

std::optional<TcpOpening> TcpOpening::parse(std::string_view packet) {
  if (packet.size() < sizeof(iphdr)) return std::nullopt;
  const auto ip = header_in<iphdr>(packet);
  const size_t ip_size = size_t{ip.ihl} * 4;
  if (ip.version != IPVERSION || ip.protocol != IPPROTO_TCP || ip.ttl == kOwnTimeToLive || ip_size < sizeof ip ||
      packet.size() < ip_size + sizeof(tcphdr)) {
    return std::nullopt;
  }
  const auto tcp = header_in<tcphdr>(packet.substr(ip_size));
  const size_t tcp_size = size_t{tcp.doff} * 4;
  if (tcp.syn == 0 || tcp.ack != 0 || tcp_size < sizeof tcp || packet.size() < ip_size + tcp_size) return std::nullopt;
  TcpOpening opening;
  opening.addresses_ = packet.substr(offsetof(iphdr, saddr), 2 * sizeof(in_addr));
  // Any data in the SYN is dropped. It is not acknowledged, so the client sends it again.
  opening.header_ = packet.substr(ip_size, tcp_size);
  return opening;
}

Address TcpOpening::client() const {
  return address_in(addresses_);
}

Address TcpOpening::server() const {
  return address_in(std::string_view(addresses_).substr(sizeof(in_addr)));
}

uint16_t TcpOpening::port() const {
  return ntohs(header_in<tcphdr>(header_).dest);
}

// The loopback device leaves checksums unfinished, so the packet must be rebuilt and cannot be resent as it came.
std::string TcpOpening::repeated() const {
  return packet_of(addresses_, header_in<tcphdr>(header_), header_.substr(sizeof(tcphdr)));
}

std::string TcpOpening::refusal() const {
  const auto asked = header_in<tcphdr>(header_);
  tcphdr reset{};
  reset.source = asked.dest;
  reset.dest = asked.source;
  reset.ack_seq = htonl(ntohl(asked.seq) + 1);
  reset.doff = sizeof reset / 4;
  reset.rst = reset.ack = 1;
  return packet_of(addresses_.substr(sizeof(in_addr)) + addresses_.substr(0, sizeof(in_addr)), reset, {});
}

}  // namespace stage::sandbox
