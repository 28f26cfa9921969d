#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "layer/requests.h"

namespace stage::fusefs {

class Connection;

// Tells the kernel what to forget, from a thread that holds no lock of ours: to drop a name the kernel takes its
// directory's lock, which a caller may hold while it waits for us. Until start, and after stop, it ignores what it
// hears.
class Invalidator : public layer::CacheListener {
 public:
  ~Invalidator() override { stop(); }

  void start(const Connection& connection);
  // Requests must still be served until this returns.
  void stop();

  void name_changed(const layer::Node& directory, Name name) override;
  void node_changed(const layer::Node& node, bool content) override;
  // Returns once the kernel has been told all that was heard before. Dropping a file's pages writes the dirty ones.
  void drain();
  // Drains, then keeps this thread out of the kernel while `call` runs, unless that takes long. A call into the view
  // may hold a lock in the kernel. If the server were killed while this thread waited for that lock, its descriptor
  // would keep the connection open, and so the call from ever ending.
  void stand_back_for(const std::function<void()>& call);

 private:
  struct Batch {
    std::set<std::pair<uint64_t, std::string>> names;
    std::map<uint64_t, bool> nodes;  // and whether their content too
    bool empty() const { return names.empty() && nodes.empty(); }
  };

  void wake(const std::unique_lock<std::mutex>& lock);
  void run();
  // Returns the nodes that the kernel did not have.
  Batch send(const Batch& batch) const;

  std::mutex mutex_;  // a leaf; guards the rest
  std::condition_variable changed_;
  const Connection* connection_ = nullptr;
  bool active_ = false;
  bool stands_back_ = false;
  Batch pending_;
  uint64_t batches_taken_ = 0;
  uint64_t batches_sent_ = 0;
  std::thread thread_;  // started when there is first something to send
};

}  // namespace stage::fusefs
