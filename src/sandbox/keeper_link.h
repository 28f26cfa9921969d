#pragma once

#include <mutex>

#include "base/fd.h"

namespace stage::sandbox {

// The tag of a parcel to the keeper.
enum class Service : unsigned char {
  // It answers with a new socket, or with errno as the tag.
  tcp4,
  tcp6,
  udp4,
  netlink,
  // It does not answer these.
  start,  // the network is ready, and the command may start
  exec,   // with the connection of a `stage exec`
};

// What the supervisor's threads ask of the keeper. A socket stays in the network namespace that it was made in, whoever
// holds it, so those from the keeper are the only ways in and out. They are bound and connected by the supervisor, who
// as the owner of the sandbox's user namespace has the capabilities over its network that nobody inside has.
class KeeperLink {
 public:
  explicit KeeperLink(Fd socket) : socket_(std::move(socket)) {}

  // One that does not block. Empty, with the reason in errno, if the kernel has none or the keeper is gone.
  Fd make_socket(Service kind);
  // If the keeper is gone, that shows on its other socket and on `connection`.
  void start_command();
  void hand_over(int connection);
  // Ends the waiting of both sides.
  void close() const;

 private:
  std::mutex mutex_;  // held from a request to its answer
  const Fd socket_;
};

// The keeper's side of make_socket().
void answer_with_socket(int link, Service kind);

}  // namespace stage::sandbox
