#pragma once

#include <mutex>

#include "base/fd.h"

namespace stage::sandbox {

// What a parcel (parcel.h) to the keeper asks for. This is the parcel's tag.
enum class Service : unsigned char {
  // The keeper answers these with a new socket, or with errno as the tag.
  tcp4,
  tcp6,
  udp4,
  netlink,
  // The keeper does not answer these.
  start,  // the network is ready, and the command may start
  exec,   // carries the connection of a `stage exec`
};

// Carries the requests of the supervisor's threads to the keeper. A socket stays in the network namespace in which it
// was made, whoever holds it, so sockets from the keeper are the only ways in and out of the sandbox. The supervisor
// binds and connects them: it owns the sandbox's user namespace, so it has capabilities over that network which no
// process inside has.
class KeeperLink {
 public:
  explicit KeeperLink(Fd socket) : socket_(std::move(socket)) {}

  // Returns a non-blocking socket. The Fd is empty, with the reason in errno, if the kernel lacks that kind or the
  // keeper is gone.
  Fd make_socket(Service kind);
  // These report no failure. If the keeper is gone, its control socket and `connection` are closed, which shows it.
  void start_command();
  void hand_over(int connection);
  // Shuts the socket down, which wakes both sides.
  void close() const;

 private:
  std::mutex mutex_;  // held from a request to its answer
  const Fd socket_;
};

// The keeper's side of make_socket().
void answer_with_socket(int link, Service kind);

}  // namespace stage::sandbox
