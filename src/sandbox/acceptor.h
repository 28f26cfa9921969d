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
  // To be let go once all that the sandbox sent on this connection has been passed on. The end of the run waits for it.
  std::shared_ptr<void> undelivered;
};

// Accepts on any number of listeners, and serves each connection in a thread of its own.
class Acceptor {
 public:
  // Its thread may outlive the acceptor, so it must own what it uses. An exception ends that one connection.
  using Serve = std::function<void(Client& client)>;

  Acceptor();
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  // Tells every connection to stop. It does not wait for them: one may be looking up a name.
  ~Acceptor();

  // The listener must not block. Returns a number for remove().
  uint64_t add(Fd listener, Serve serve);
  void remove(uint64_t number);
  // For when the sandbox's processes are gone: waits a short while for what they sent last to be passed on.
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

  // Each connection holds the first, and the second until it has delivered.
  const std::shared_ptr<const Stop> stop_ = std::make_shared<Stop>();
  const std::shared_ptr<void> undelivered_ = std::make_shared<char>();
  Wakeup changed_;
  std::mutex mutex_;
  Listeners listeners_;  // guarded by mutex_
  uint64_t added_ = 0;   // likewise
  std::thread thread_;
};

}  // namespace stage::sandbox
