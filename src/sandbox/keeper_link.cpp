#include "sandbox/keeper_link.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <cerrno>

#include "sandbox/parcel.h"

namespace stage::sandbox {

Fd KeeperLink::make_socket(Service kind) {
  const std::lock_guard lock(mutex_);
  auto answer =
      send_parcel(socket_.get(), static_cast<unsigned char>(kind)) ? receive_parcel(socket_.get()) : std::nullopt;
  if (answer && !answer->descriptors.empty()) return std::move(answer->descriptors.front());
  // An answer with neither a descriptor nor an error means that we were at our limit on open files: the kernel then
  // drops the descriptor.
  errno = !answer ? EPIPE : answer->tag != 0 ? answer->tag : EMFILE;
  return {};
}

void KeeperLink::start_command() {
  const std::lock_guard lock(mutex_);
  send_parcel(socket_.get(), static_cast<unsigned char>(Service::start));
}

void KeeperLink::hand_over(int connection) {
  const std::lock_guard lock(mutex_);
  send_parcel(socket_.get(), static_cast<unsigned char>(Service::exec), {connection});
}

void KeeperLink::close() const {
  (void)shutdown(socket_.get(), SHUT_RDWR);  // This fails only if the keeper has closed its end.
}

void answer_with_socket(int link, Service kind) {
  constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;
  const Fd made(kind == Service::netlink ? socket(AF_NETLINK, SOCK_RAW | kFlags, NETLINK_ROUTE)
                : kind == Service::udp4  ? socket(AF_INET, SOCK_DGRAM | kFlags, 0)
                                         : socket(kind == Service::tcp6 ? AF_INET6 : AF_INET, SOCK_STREAM | kFlags, 0));
  if (!made || !send_parcel(link, 0, {made.get()})) send_parcel(link, static_cast<unsigned char>(errno));
}

}  // namespace stage::sandbox
