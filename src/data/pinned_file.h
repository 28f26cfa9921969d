#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "base/fd.h"
#include "data/manifest.h"

namespace stage::layer {

using SharedFd = std::shared_ptr<const Fd>;

// An open file of a pinned base. For speed it reads the workspace's file while that still has the pinned bytes. The
// user may write to that file at any moment, so its stamp is checked after each read. If it has changed, the descriptor
// is switched to the file's *source*, its git blob or stored copy, and the read is repeated.
class PinnedFile {
 public:
  // `open_source` is empty if `fd` is the source already. The result owns the PinnedFile.
  static SharedFd share(Fd fd, const PinnedEntry& entry, std::function<Fd()> open_source);
  // Null for any descriptor that share() did not give.
  static PinnedFile* of(const SharedFd& fd);

  const Version& version() const { return version_; }
  // True if `fd` is a file with that stamp.
  static bool has_stamp(int fd, uint64_t stamp);

  // Runs `work`, which reads the descriptor, and returns its result. It is run a second time if it may have read
  // changed bytes.
  template <typename Work>
  auto checked(Work work) {
    const bool was_source = is_source_;
    auto result = work();
    return was_source || is_still_recorded() ? result : work();
  }

 private:
  struct Owner;
  bool is_still_recorded();

  Fd fd_;
  Version version_;
  uint64_t stamp_ = 0;
  std::function<Fd()> open_source_;
  std::atomic<bool> is_source_ = false;
  std::mutex mutex_;  // held while the descriptor is switched to the source
};

}  // namespace stage::layer
