#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "sandbox/acceptor.h"
#include "sandbox/traffic.h"

// Moves bytes between non-blocking sockets.
namespace stage::sandbox {

// Sends and receives on one socket. Each call gives up when `stop` is raised, or after `patience_ms` without progress.
class Talk {
 public:
  Talk(int socket, const Stop& stop, int patience_ms) : socket_(socket), stop_(stop), patience_ms_(patience_ms) {}

  // These return false or nullopt if the call gave up or the peer is gone.
  bool send(std::string bytes) const;
  std::optional<std::string> take(size_t size);
  // Takes an HTTP head, with its final empty line. Returns an empty string if the head is too long.
  std::optional<std::string> take_head();
  // Returns the bytes that have arrived and were not yet taken.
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
  // How many more bytes may be sent. The flow ends at the first byte past this limit.
  uint64_t allowance = std::numeric_limits<uint64_t>::max();
};

// Bytes are counted before they are passed on, so that the count includes them by the time anyone receives them.
using CountBytes = std::function<void(uint64_t HostTraffic::*counter, uint64_t amount)>;

// Returns when both flows have ended, or the run has. `outward` is the flow that comes from the sandbox.
void relay(Client& client, Flow outward, Flow inward, const CountBytes& count);

// Closes with a TCP reset, so that the peer's next read or write fails. A plain close would look like an empty answer.
void reset_connection(Fd socket);

}  // namespace stage::sandbox
