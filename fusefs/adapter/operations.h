#pragma once

#include <initializer_list>

#include "base/error.h"
#include "fusefs/adapter/gate.h"
#include "fusefs/adapter/libfuse.h"
#include "fusefs/adapter/own_requests.h"
#include "fusefs/adapter/questions.h"
#include "fusefs/adapter/replies.h"
#include "layer/assumed_opens.h"
#include "layer/work_ahead.h"

namespace stage::fusefs {

// One operation on one subject, to be judged and counted.
struct Access {
  enum Kind : uint8_t {
    looks,    // changes nothing, and `ask` rules do not apply to it
    reads,    // an open for reading
    opens,    // an open for writing alone, which changes nothing yet
    updates,  // an open for both
    changes,
    writes,  // a change through an open file; `ask` rules were applied at the open
  };

  observe::Op op;
  Kind kind;
  Subject subject;
  bool is_directory = false;  // set for operations that may pass through a denied directory
};

// The handlers of one view. Each goes through `serve`, which asks the policy, calls the layer, counts and replies.
class Operations {
 public:
  using Node = layer::Node;

  Operations(layer::Layer& layer, const policy::Rules& rules, observe::Recorder* recorder, Questions& questions,
             bool caches, HomeView* home);
  // Must be called once, before the first request.
  void connect(const Connection& connection, const MountSettings& settings);
  Gate& gate() { return gate_; }
  OwnRequests& own() { return own_; }
  // Called by an idle worker to do one step of layer::WorkAhead. False if there is nothing to do.
  bool work_ahead() { return ahead_ != nullptr && ahead_->step(means_); }

  static const fuse_lowlevel_ops& table();
  Node& node(fuse_ino_t handle) const;

  // name_operations.cpp
  void lookup(fuse_req_t request, Node& directory, Name name);
  void forget(fuse_req_t request, Node& node, uint64_t references);
  void forget_many(fuse_req_t request, size_t count, fuse_forget_data* nodes);
  void mknod(fuse_req_t request, Node& directory, Name name, mode_t mode, dev_t device);
  void mkdir(fuse_req_t request, Node& directory, Name name, mode_t mode);
  void symlink(fuse_req_t request, Node& directory, Name name, std::string_view target);
  void link(fuse_req_t request, Node& node, Node& directory, Name name);
  void unlink(fuse_req_t request, Node& directory, Name name);
  void rmdir(fuse_req_t request, Node& directory, Name name);
  void rename(fuse_req_t request, Node& from, Name name, Node& to, Name new_name, unsigned flags);
  void opendir(fuse_req_t request, Node& directory, fuse_file_info* info);
  void readdir(fuse_req_t request, Node& directory, size_t size, off_t cookie);
  void releasedir(fuse_req_t request, Node& directory);

  // attribute_operations.cpp
  void getattr(fuse_req_t request, Node& node);
  void setattr(fuse_req_t request, Node& node, struct stat* wanted, int which, fuse_file_info* info);
  void readlink(fuse_req_t request, Node& node);
  void statfs(fuse_req_t request);
  void getxattr(fuse_req_t request, Node& node, const char* name, size_t size);
  void listxattr(fuse_req_t request, Node& node, size_t size);
  void setxattr(fuse_req_t request, Node& node, const char* name, std::string_view value, int flags);
  void removexattr(fuse_req_t request, Node& node, const char* name);

  // file_operations.cpp
  void open(fuse_req_t request, Node& node, fuse_file_info* info);
  void create(fuse_req_t request, Node& directory, Name name, mode_t mode, fuse_file_info* info);
  void release(fuse_req_t request, Node& node, fuse_file_info* info);
  void read(fuse_req_t request, Node& node, size_t size, off_t offset);
  void write(fuse_req_t request, Node& node, std::string_view bytes, off_t offset, fuse_file_info* info);
  void copy_range(fuse_req_t request, Node& from, off_t from_offset, Node& to, off_t to_offset, size_t size,
                  uint64_t handle);
  void fallocate(fuse_req_t request, Node& node, int mode, off_t offset, off_t length, uint64_t handle);
  void lseek(fuse_req_t request, Node& node, off_t offset, int whence);
  void fsync(fuse_req_t request, uint64_t handle);

 private:
  using Accesses = std::initializer_list<Access>;

  // `work` returns what is to be sent, or throws.
  template <typename Work>
  void serve(fuse_req_t request, Accesses accesses, Work work);
  // Applies the rules. False if the request has been refused, or set aside until the user answers an `ask` rule.
  bool admit(fuse_req_t request, Accesses accesses);
  void count(fuse_req_t request, Accesses accesses, observe::Outcome outcome, uint64_t bytes = 0);
  void refuse(fuse_req_t request, Accesses accesses, int error);
  // True if a `deny` rule matches but does not bind this caller, as when an agent reads its own login in the home view.
  bool is_exempt(const Access& access) const;
  void require_no_tokens(Node& node, const Subject& subject);

  // These stand in for open requests under --observe light, where the kernel sends none. Otherwise they do nothing.
  bool needs_each_lookup(const Node& directory, Name name) const;
  bool prepare_for_opens(Node& node, layer::AssumedOpens::Interest interest, layer::Stat& stat) const;
  void assume_open(layer::AssumedOpens::Use use, Node& node) const;
  size_t read_bytes(Node& node, std::span<char> buffer, uint64_t offset) const;

  bool prepare_database(Node& directory, Name sidecar);
  Entry look_up_for_kernel(Node& directory, Name name);
  static layer::NewNode by_caller(fuse_req_t request, layer::NewNode what);
  void make(fuse_req_t request, observe::Op op, Node& directory, Name name, const layer::NewNode& what);
  layer::Found make_node(Node& directory, Name name, const layer::NewNode& what);
  bool open_real_file(Node& node, int flags, fuse_file_info* info);
  void write_bytes(Node& node, uint64_t handle, std::string_view bytes, const layer::WriteRequest& how);
  layer::OpenRequest open_request(int flags) const;
  bool fill(Node& node, std::string_view bytes) const;
  void describe_handle(const layer::Opened& opened, fuse_file_info* info) const;

  layer::Layer& layer_;
  observe::Recorder* const recorder_;
  Questions& questions_;
  Gate gate_;
  Replies replies_;
  OwnRequests own_{layer_, replies_};
  const Connection* connection_ = nullptr;
  layer::AssumedOpens* assumed_ = nullptr;  // set if the kernel skips opens
  layer::WorkAhead* ahead_ = nullptr;       // set if the kernel caches
  layer::WorkAhead::Means means_;
  bool counts_reads_ = true;
  bool is_read_only_ = false;
  const bool caches_;
  HomeView* const home_;  // null for any other view
};

// The errno for the exception that is being handled. Logs what is a fault of ours or of the host.
int errno_of_exception();

template <typename Work>
void Operations::serve(fuse_req_t request, Accesses accesses, Work work) {
  if (!admit(request, accesses)) return;
  for (bool may_retry = true;; may_retry = false) {
    try {
      auto reply = work();
      count(request, accesses, error_in(reply) != 0 ? observe::Outcome::failed : observe::Outcome::succeeded,
            bytes_in(reply));
      return replies_.send(request, reply);
    } catch (...) {
      const int error = errno_of_exception();
      // The data of deleted files is freed in the background. If the disk is full, free it now and try once more.
      if (error != ENOSPC || !may_retry || !layer_.reclaim_space()) return refuse(request, accesses, error);
    }
  }
}

}  // namespace stage::fusefs
