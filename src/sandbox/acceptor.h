#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/fd.h"
#include "base/stop.h"

namespace stage::sandbox {

// A connection that was accepted. Its socket does not block.
struct Client {
  Fd socket;
  std::shared_ptr<const Stop> stop;  // raised when the run is over
  // The server resets this once it has passed on all that the sandbox sent on this connection. The end of the run waits
  // until every connection has reset it.
  std::shared_ptr<void> undelivered;
};

// Accepts connections on any number of listening sockets, and serves each in a thread of its own.
class Acceptor {
 public:
  // Serves one connection. The thread may outlive the acceptor, so the function must own what it uses. An exception
  // ends only that connection.
  using Serve = std::function<void(Client& client)>;

  Acceptor();
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  // Tells every connection to stop, but does not wait for them, since one may be blocked in a DNS lookup.
  ~Acceptor();

  // The listener must be non-blocking. Returns a number to pass to remove().
  uint64_t add(Fd listener, Serve serve);
  void remove(uint64_t number);
  // Call this once the sandbox's processes are gone. It waits a short while for their last bytes to be passed on.
  void drain();

 private:
  struct Listener {
    Fd socket;
    Serve serve;
  };
  using Listeners = std::map<uint64_t, std::shared_ptr<const Listener>>;

  Listeners listeners();
  void accept_all();
  bool accept_one(const std::shared_ptr<const Listener>& listener);

  // Both use counts serve as counters: a connection holds stop_ while it lives, and undelivered_ until it has passed on
  // all that the sandbox sent.
  const std::shared_ptr<const Stop> stop_ = std::make_shared<Stop>();
  const std::shared_ptr<void> undelivered_ = std::make_shared<char>();
  Wakeup changed_;
  std::mutex mutex_;
  Listeners listeners_;  // guarded by mutex_
  uint64_t added_ = 0;   // guarded by mutex_
  std::thread thread_;
};

}  // namespace stage::sandbox
