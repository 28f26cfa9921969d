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

// Tells the kernel which cached names, attributes and pages to drop. It does so from a thread of its own that holds no
// lock of ours: to drop a name the kernel locks the directory, and a program may hold that lock while it waits for our
// reply. Changes that it hears of before start() or after stop() are ignored.
class Invalidator : public layer::CacheListener {
 public:
  ~Invalidator() override { stop(); }

  void start(const Connection& connection);
  // Ends the thread. It may be waiting for a request to finish, so the workers must keep serving until this returns.
  void stop();

  void name_changed(const layer::Node& directory, Name name) override;
  void node_changed(const layer::Node& node, bool content) override;
  // Waits until all changes so far have been sent. Before the kernel drops a file's pages, it writes the dirty ones to
  // us.
  void drain();
  // Drains, and then sends nothing while `call` runs, for 0.1 seconds at most. `call` is the server's own system call
  // into the view, which may hold a kernel lock while it waits for our reply. If the server were killed while the
  // sending thread waited for that lock, the thread's descriptor would keep the connection open, and neither would ever
  // end.
  void stand_back_for(const std::function<void()>& call);

 private:
  struct Batch {
    std::set<std::pair<uint64_t, std::string>> names;
    std::map<uint64_t, bool> nodes;  // true if the node's pages are to be dropped too
    bool empty() const { return names.empty() && nodes.empty(); }
  };

  void wake(const std::unique_lock<std::mutex>& lock);
  void run();
  // Returns the nodes that the kernel did not have.
  Batch send(const Batch& batch) const;

  std::mutex mutex_;  // guards the fields below; no other lock is taken under it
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
