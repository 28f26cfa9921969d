#include "sandbox/sockets.h"

#include <linux/rtnetlink.h>
#include <netinet/in.h>

#include <array>
#include <cstring>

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

// 0, or why not.
int connect_within_time(int socket, const SocketAddress& address, const Stop& stop) {
  if (connect(socket, address.get(), address.size()) != 0 && errno != EINPROGRESS) return errno;
  if (!stop.wait_for(socket, POLLOUT, kConnectTimeoutMs)) return ETIMEDOUT;
  int reason = 0;
  socklen_t size = sizeof reason;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &reason, &size) == 0 ? reason : errno;
}

}  // namespace

Fd Side::make_socket(const Address& address) const {
  if (keeper_ != nullptr) return keeper_->make_socket(address.is_ipv4() ? Service::tcp4 : Service::tcp6);
  return Fd(socket(address.is_ipv4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Fd Side::listen(const Address& address, uint16_t port) const {
  Fd listener = make_socket(address);
  const SocketAddress name(address, port);
  // Otherwise the connections of the last run would hold the port for a minute.
  const int on = 1;
  const bool listens = listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                       bind(listener.get(), name.get(), name.size()) == 0 && ::listen(listener.get(), SOMAXCONN) == 0;
  return listens ? std::move(listener) : Fd();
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

bool add_own_address(KeeperLink& keeper, const Address& address, int bits) {
  struct Request {
    nlmsghdr header;
    ifaddrmsg address;
    rtattr attribute;
    std::array<char, sizeof(in6_addr)> bytes;
  } request{};
  const std::string_view bytes = address.packed();
  request.header = {.nlmsg_len = static_cast<uint32_t>(offsetof(Request, bytes) + bytes.size()),
                    .nlmsg_type = RTM_NEWADDR,
                    .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE};
  request.address = {.ifa_family = static_cast<uint8_t>(address.is_ipv4() ? AF_INET : AF_INET6),
                     .ifa_prefixlen = static_cast<uint8_t>(bits),
                     .ifa_flags = IFA_F_NODAD,
                     .ifa_index = kLoopbackDevice};
  request.attribute = {static_cast<unsigned short>(RTA_LENGTH(bytes.size())), IFA_LOCAL};
  bytes.copy(request.bytes.data(), bytes.size());

  // With the kernel named as the receiver, it is the sender's capabilities that count, and not the socket's maker's.
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  const Fd socket = keeper.make_socket(Service::netlink);
  struct {
    nlmsghdr header;
    nlmsgerr outcome;
  } answer{};
  if (!socket ||
      sendto(socket.get(), &request, request.header.nlmsg_len, 0, reinterpret_cast<const sockaddr*>(&kernel),
             sizeof kernel) < 0 ||
      recv(socket.get(), &answer, sizeof answer, 0) < 0) {
    return false;
  }
  errno = -answer.outcome.error;
  return answer.outcome.error == 0;
}

uint16_t port_of(int socket) {
  sockaddr_in6 name{};  // The port lies at the same place in both families.
  socklen_t size = sizeof name;
  check(getsockname(socket, reinterpret_cast<sockaddr*>(&name), &size), "examine a socket");
  return ntohs(name.sin6_port);
}

}  // namespace stage::sandbox
