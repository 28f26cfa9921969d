#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "fusefs/adapter/kernel_features.h"
#include "fusefs/adapter/libfuse.h"

namespace stage::fusefs {

struct MountSettings {
  std::string mount_point;
  std::string source;
  bool read_only = false;
  bool allow_other = false;
  bool caches = true;        // false for --observe exact
  bool announces = true;     // see Announcer
  bool counts_reads = true;  // false for --observe light
  bool needs_opens = true;   // false if the kernel may open files without a request
};

// The request that this thread is serving. libfuse 3.14 passes on less than the kernel says.
struct RawRequest {
  std::string_view bytes;
  bool drops_set_id = false;
  bool from_page_cache = false;  // a write of a mapped page
};
const RawRequest& current_request();

// One mount's connection to the kernel. It adds to libfuse 3.14 what that lacks: O_TMPFILE, which arrives as a create
// named "/", and the newer flags of the opening handshake.
class Connection {
 public:
  // Mounts the file system, and answers the kernel's FUSE_INIT request.
  Connection(const MountSettings& settings, const fuse_lowlevel_ops& operations, void* user_data);
  // Drops the connection, which fails whatever is still waiting. It does not unmount.
  ~Connection();

  static constexpr size_t kLargestTransfer = 1 << 20;

  // The descriptor of /dev/fuse, which is in non-blocking mode.
  int fd() const;
  fuse_session* session() const { return session_.get(); }
  const KernelFeatures& features() const { return features_; }

  // Serves one request, which it may alter in place. Thread-safe.
  void process(char* request, size_t size);
  // Replies with an error to a request that libfuse no longer knows, such as one that Questions has set aside.
  void reply_error(uint64_t unique, int error) const;

 private:
  void shake_hands(const MountSettings& settings);

  std::unique_ptr<fuse_session, void (*)(fuse_session*)> session_;
  KernelFeatures features_;
};

}  // namespace stage::fusefs
