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

  // Of a file that the caller has opened. Its release does not say whose it is.
  static constexpr uint64_t kHandle = ~uint64_t{0};
  static constexpr pid_t kNobody = -1;

  OwnRequests(layer::Layer& layer, const Replies& replies) : layer_(layer), replies_(replies) {}

  void set_caller(pid_t thread) { caller_ = thread; }
  bool includes(fuse_req_t request) const {
    return fuse_req_ctx(request)->pid == caller_.load(std::memory_order_relaxed);
  }

  // Lookups are answered as this event needs. Both must outlive the calls that raise it.
  void expect(const Announcement& announcement, const Announcement::Event& event);
  // True if a statfs has arrived since then, which proves that the caller is in this view.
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

  std::mutex mutex_;  // a leaf; guards the rest
  const Announcement* announcement_ = nullptr;
  Announcement::Event event_{};
  bool has_recalled_name_ = false;  // the kernel takes the name for the event's node
};

}  // namespace stage::fusefs
