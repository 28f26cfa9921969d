#include "sandbox/sockets.h"

#include <linux/rtnetlink.h>
#include <netinet/in.h>

#include <cstring>
#include <string>

namespace stage::sandbox {
namespace {

constexpr int kConnectTimeoutMs = 10'000;
constexpr unsigned kLoopbackDevice = 1;

class SocketAddress {
 public:
  SocketAddress(const Address& address, uint16_t port) : is_ipv4_(address.is_ipv4()) {
    four_.sin_port = six_.sin6_port = htons(port);
    const std::string_view bytes = address.packed();
    std::memcpy(is_ipv4_ ? static_cast<void*>(&four_.sin_addr) : &six_.sin6_addr, bytes.data(), bytes.size());
  }

  const sockaddr* get() const {
    return is_ipv4_ ? reinterpret_cast<const sockaddr*>(&four_) : reinterpret_cast<const sockaddr*>(&six_);
  }
  socklen_t size() const { return is_ipv4_ ? sizeof four_ : sizeof six_; }

 private:
  bool is_ipv4_;
  sockaddr_in four_{.sin_family = AF_INET};
  sockaddr_in6 six_{.sin6_family = AF_INET6};
};

// Returns 0, or the errno of the failure.
int connect_within_time(int socket, const SocketAddress& address, const Stop& stop) {
  if (connect(socket, address.get(), address.size()) != 0 && errno != EINPROGRESS) return errno;
  if (!stop.wait_for(socket, POLLOUT, kConnectTimeoutMs)) return ETIMEDOUT;
  int reason = 0;
  socklen_t size = sizeof reason;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &reason, &size) == 0 ? reason : errno;
}

bool turn_on(int socket, int level, int option) {
  const int on = 1;
  return setsockopt(socket, level, option, &on, sizeof on) == 0;
}

Fd listen_on(Fd socket, const Address& address, uint16_t port) {
  const SocketAddress name(address, port);
  // Without SO_REUSEADDR, the last run's connections would hold the port for a minute.
  const bool listens = socket && turn_on(socket.get(), SOL_SOCKET, SO_REUSEADDR) &&
                       bind(socket.get(), name.get(), name.size()) == 0 && listen(socket.get(), SOMAXCONN) == 0;
  return listens ? std::move(socket) : Fd();
}

template <typename Plain>
std::string bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Encodes a netlink attribute. The size of `value` must be a multiple of four.
std::string attribute(uint16_t type, std::string_view value) {
  return bytes_of(rtattr{static_cast<uint16_t>(RTA_LENGTH(value.size())), type}).append(value);
}

bool ask_kernel(KeeperLink& keeper, uint16_t type, const std::string& body) {
  const std::string request =
      bytes_of(nlmsghdr{.nlmsg_len = static_cast<uint32_t>(NLMSG_LENGTH(body.size())),
                        .nlmsg_type = type,
                        .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE}) +
      body;
  // When sendto() names the kernel as the receiver, the kernel checks the sender's capabilities, not those of the
  // keeper, which made the socket.
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  const auto* receiver = reinterpret_cast<const sockaddr*>(&kernel);
  const Fd socket = keeper.make_socket(Service::netlink);
  struct {
    nlmsghdr header;
    nlmsgerr outcome;
  } answer{};
  if (!socket || sendto(socket.get(), request.data(), request.size(), 0, receiver, sizeof kernel) < 0 ||
      recv(socket.get(), &answer, sizeof answer, 0) < 0) {
    return false;
  }
  errno = -answer.outcome.error;
  return answer.outcome.error == 0;
}

}  // namespace

Fd Side::make_socket(const Address& address) const {
  if (keeper_ != nullptr) return keeper_->make_socket(address.is_ipv4() ? Service::tcp4 : Service::tcp6);
  return Fd(socket(address.is_ipv4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Fd Side::listen(const Address& address, uint16_t port) const {
  return listen_on(make_socket(address), address, port);
}

Fd Side::connect(const std::vector<Address>& addresses, uint16_t port, const Stop& stop) const {
  int first_reason = 0;
  for (const Address& address : addresses) {
    Fd server = make_socket(address);
    const int reason = server ? connect_within_time(server.get(), {address, port}, stop) : errno;
    if (reason == 0) return server;
    if (first_reason == 0) first_reason = reason;
  }
  errno = first_reason != 0 ? first_reason : EDESTADDRREQ;
  return {};
}

Fd bind_datagram_socket(KeeperLink& keeper, const Address& address, uint16_t port) {
  Fd socket = keeper.make_socket(Service::udp4);
  const SocketAddress name(address, port);
  return socket && bind(socket.get(), name.get(), name.size()) == 0 ? std::move(socket) : Fd();
}

Fd listen_in_place_of(KeeperLink& keeper, const Address& address, uint16_t port) {
  Fd socket = keeper.make_socket(address.is_ipv4() ? Service::tcp4 : Service::tcp6);
  if (socket && !turn_on(socket.get(), IPPROTO_IP, IP_TRANSPARENT)) return {};
  return listen_on(std::move(socket), address, port);
}

bool add_own_address(KeeperLink& keeper, const Address& address, int bits) {
  const ifaddrmsg subject{.ifa_family = static_cast<uint8_t>(address.is_ipv4() ? AF_INET : AF_INET6),
                          .ifa_prefixlen = static_cast<uint8_t>(bits),
                          .ifa_flags = IFA_F_NODAD,
                          .ifa_index = kLoopbackDevice};
  return ask_kernel(keeper, RTM_NEWADDR, bytes_of(subject) + attribute(IFA_LOCAL, address.packed()));
}

bool add_loopback_route(KeeperLink& keeper, const Address& network, int bits) {
  const rtmsg subject{.rtm_family = AF_INET,
                      .rtm_dst_len = static_cast<uint8_t>(bits),
                      .rtm_table = RT_TABLE_MAIN,
                      .rtm_protocol = RTPROT_STATIC,
                      .rtm_scope = RT_SCOPE_LINK,
                      .rtm_type = RTN_UNICAST};
  return ask_kernel(
      keeper, RTM_NEWROUTE,
      bytes_of(subject) + attribute(RTA_DST, network.packed()) + attribute(RTA_OIF, bytes_of(kLoopbackDevice)));
}

void send_packet(int socket, std::string_view packet, const Address& receiver) {
  const SocketAddress name(receiver, 0);
  check(sendto(socket, packet.data(), packet.size(), 0, name.get(), name.size()), "send a packet");
}

uint16_t port_of(int socket) {
  sockaddr_in6 name{};  // The port is at the same offset for IPv4 and IPv6.
  socklen_t size = sizeof name;
  check(getsockname(socket, reinterpret_cast<sockaddr*>(&name), &size), "examine a socket");
  return ntohs(name.sin6_port);
}

}  // namespace stage::sandbox
