#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "control/watchers.h"
#include "fusefs/adapter/connection.h"

namespace stage::fusefs {

// Requests that wait for an answer to an `ask` rule. A request that has to wait is put aside as bytes, holding no
// worker, and is served again from the start once the answer is in. Thread-safe.
class Questions {
 public:
  // If `watchers` is null, every question is answered with no.
  explicit Questions(control::Watchers* watchers) : watchers_(watchers) {}
  ~Questions() { close(); }

  void open(Connection& connection);
  // Refuses all waiting requests with EACCES.
  void close();

  // The answer for this thread's request; nothing if it has been put aside, and then it must get no reply.
  std::optional<bool> answer(const control::Watchers::Question& question);
  // Handles FUSE_INTERRUPT: a signal has reached the program that waits for this request, which now fails with EINTR.
  void interrupt(uint64_t unique);

 private:
  struct Waiting {
    std::string request;
    std::map<const observe::Path*, bool> answers;  // a rename may need two
  };
  // The state that the answer callbacks hold. It can outlive this object, since an answer may come after an unmount.
  struct Shared {
    std::mutex mutex;  // guards the rest
    std::condition_variable idle;
    Connection* connection = nullptr;
    std::map<uint64_t, Waiting> waiting;
    size_t being_served = 0;
  };

  static void resume(Shared& shared, uint64_t unique, const observe::Path* path, bool allowed);

  control::Watchers* const watchers_;
  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace stage::fusefs
