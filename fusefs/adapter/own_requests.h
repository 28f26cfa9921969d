#pragma once

#include <atomic>
#include <mutex>

#include "fusefs/adapter/replies.h"

namespace stage::fusefs {

// Answers the requests that the server's own ViewCaller causes. They are there only to make the kernel raise an event:
// none changes the stage, is counted, or meets a rule. No name that they look up is cached, so every other caller still
// meets the rules. Thread-safe.
class OwnRequests {
 public:
  using Node = layer::Node;
  using Announcement = layer::Announcement;

  // The file handle for the ViewCaller's opens. A release request carries no process id, so only this tells us whose it
  // is.
  static constexpr uint64_t kHandle = ~uint64_t{0};
  static constexpr pid_t kNobody = -1;

  OwnRequests(layer::Layer& layer, const Replies& replies) : layer_(layer), replies_(replies) {}

  void set_caller(pid_t thread) { caller_ = thread; }
  bool includes(fuse_req_t request) const {
    return fuse_req_ctx(request)->pid == caller_.load(std::memory_order_relaxed);
  }

  // Sets the event that is being raised, which decides how lookups are answered. Both arguments must outlive the
  // ViewCaller's calls.
  void expect(const Announcement& announcement, const Announcement::Event& event);
  // Call this once those calls have returned.
  void expect_nothing();
  // True if the ViewCaller's statfs has reached us since expect(). That proves that the mount point still shows this
  // view.
  bool has_heard_caller() const { return has_heard_caller_; }

  void lookup(fuse_req_t request, Node& directory, Name name);
  void make(fuse_req_t request, Node& directory, Name name);
  void remove(fuse_req_t request);
  void getattr(fuse_req_t request, Node& node);
  void setattr(fuse_req_t request, Node& node);
  void getxattr(fuse_req_t request, Node& node, const char* name, size_t size);
  void statfs(fuse_req_t request);
  static void open(fuse_req_t request, fuse_file_info* info);

 private:
  void send_entry(fuse_req_t request, Node* node, const layer::Stat& stat);

  layer::Layer& layer_;
  const Replies& replies_;
  std::atomic<pid_t> caller_ = kNobody;
  std::atomic<bool> has_heard_caller_ = false;

  std::mutex mutex_;  // guards the fields below; no other lock is taken under it
  const Announcement* announcement_ = nullptr;
  Announcement::Event event_{};
  bool has_recalled_name_ = false;  // the last lookup was of the event's own name
};

}  // namespace stage::fusefs
