#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "base/fd.h"
#include "data/manifest.h"

namespace stage::layer {

using SharedFd = std::shared_ptr<const Fd>;

// An open file of a pinned base. It reads the workspace's file for as long as that is the recorded one. The user may
// write to that at any moment, so each read is checked afterwards, and the descriptor then turns to the file's source.
class PinnedFile {
 public:
  // `open_source` is empty if `fd` is the source already. The result owns the PinnedFile.
  static SharedFd share(Fd fd, const PinnedEntry& entry, std::function<Fd()> open_source);
  // Null for any descriptor that share() did not give.
  static PinnedFile* of(const SharedFd& fd);

  const Version& version() const { return version_; }
  // True if `fd` is a file with that stamp.
  static bool has_stamp(int fd, uint64_t stamp);

  // Gives what `work` does with the descriptor. It is called a second time if it may have read other bytes.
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
  std::mutex mutex_;  // for turning to the source
};

}  // namespace stage::layer
