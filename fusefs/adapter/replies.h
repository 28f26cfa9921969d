#pragma once

#include <string>
#include <string_view>

#include "fusefs/adapter/gate.h"
#include "fusefs/adapter/libfuse.h"

// What handlers give back, and how each kind reaches the kernel.
namespace stage::fusefs {

// Success, or a failure that is too common to be thrown.
struct Status {
  int error = 0;
};
struct Bytes {
  std::string_view data;
};
struct Written {
  size_t count;
};
struct Text {
  std::string link_target;
};
struct Offset {
  uint64_t value;
};
struct Handle {
  fuse_file_info* info;
  uint64_t filled = 0;  // bytes that the kernel was given with the open
};
struct Created {
  Entry entry;
  fuse_file_info* info;
};
// The reply to getxattr or listxattr. `room` is the size of the caller's buffer; with 0 the caller asks only for the
// size.
struct Sized {
  std::optional<std::string> bytes;
  size_t room;
};

inline int error_in(const auto& /*reply*/) {
  return 0;
}
inline int error_in(const Status& reply) {
  return reply.error;
}
inline int error_in(const Entry& reply) {
  return reply.found.node != nullptr ? 0 : reply.failure != 0 ? reply.failure : ENOENT;
}
inline int error_in(const Sized& reply) {
  if (!reply.bytes) return ENODATA;
  return reply.room != 0 && reply.bytes->size() > reply.room ? ERANGE : 0;
}

inline uint64_t bytes_in(const auto& /*reply*/) {
  return 0;
}
inline uint64_t bytes_in(const Handle& reply) {
  return reply.filled;
}
inline uint64_t bytes_in(const Bytes& reply) {
  return reply.data.size();
}
inline uint64_t bytes_in(const Written& reply) {
  return reply.count;
}

struct stat to_kernel(const layer::Stat& stat);

// Sends replies, and decides how long the kernel may believe them. A send fails only once the connection is over, when
// nothing depends on it any more.
class Replies {
 public:
  explicit Replies(bool caches) : caches_(caches) {}
  void set_names_expire(bool expire) { names_expire_ = expire; }

  fuse_entry_param describe(const Entry& entry) const;

  void send(fuse_req_t request, Entry& entry) const;
  void send(fuse_req_t request, Created& created) const;
  void send(fuse_req_t request, const layer::Stat& stat) const;
  static void send(fuse_req_t request, Status status) { fuse_reply_err(request, status.error); }
  static void send(fuse_req_t request, Bytes bytes) { fuse_reply_buf(request, bytes.data.data(), bytes.data.size()); }
  static void send(fuse_req_t request, Written written) { fuse_reply_write(request, written.count); }
  static void send(fuse_req_t request, const Text& text) { fuse_reply_readlink(request, text.link_target.c_str()); }
  static void send(fuse_req_t request, Offset offset) { fuse_reply_lseek(request, static_cast<off_t>(offset.value)); }
  static void send(fuse_req_t request, Handle handle) { fuse_reply_open(request, handle.info); }
  static void send(fuse_req_t request, const struct statvfs& status) { fuse_reply_statfs(request, &status); }
  static void send(fuse_req_t request, const Sized& sized);

 private:
  double timeout(bool lasting) const;

  const bool caches_;
  bool names_expire_ = false;
};

}  // namespace stage::fusefs
