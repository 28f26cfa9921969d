#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox/acceptor.h"
#include "sandbox/traffic.h"

// Moves bytes between sockets that do not block.
namespace stage::sandbox {

// One end of a conversation. Each call gives up when `stop` is raised, or after `patience_ms` without progress.
class Talk {
 public:
  Talk(int socket, const Stop& stop, int patience_ms) : socket_(socket), stop_(stop), patience_ms_(patience_ms) {}

  // False, or nothing, if it gave up or the peer is gone.
  bool send(std::string bytes) const;
  std::optional<std::string> take(size_t size);
  // An HTTP head, with its empty line. An empty text if it is longer than any should be.
  std::optional<std::string> take_head();
  // What has arrived and was not taken.
  std::string take_rest() { return std::exchange(arrived_, {}); }

 private:
  bool receive_more();

  int socket_;
  const Stop& stop_;
  int patience_ms_;
  std::string arrived_;
};

// One direction of a connection.
struct Flow {
  int from = -1;
  int to = -1;
  std::string pending;  // to be sent before more is read
  // How much more may be sent. The flow ends at the first byte past it.
  uint64_t allowance = std::numeric_limits<uint64_t>::max();
};

// Bytes are counted before they are passed on, so that they are in the count by the time that anyone has them.
using CountBytes = std::function<void(uint64_t HostTraffic::*counter, uint64_t amount)>;

// Returns when both have ended, or the run has. `outward` comes from the sandbox.
void relay(Client& client, Flow outward, Flow inward, const CountBytes& count);

// Makes the peer's next read or write fail, where closing would look like an empty answer.
void reset_connection(Fd socket);

}  // namespace stage::sandbox
