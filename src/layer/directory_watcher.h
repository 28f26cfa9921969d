#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "base/wakeup.h"

namespace stage::layer {

// Reports changes in workspace directories, through inotify, from a thread of its own.
class DirectoryWatcher {
 public:
  struct Event {
    enum Kind {
      entry,       // the name came, went or now means another inode
      content,     // the bytes behind the name changed
      attributes,  // without a name: the directory's own
      directory,   // the directory itself moved or went, and the watch says no more about its path
      everything,  // events were lost, or a file system was mounted or unmounted inside
      root,        // the root's path may lead to another directory
    };
    Kind kind;
    int watch = -1;
    std::string_view name;
    bool is_directory = false;
    bool is_made = false;  // an entry that was not moved here
    bool is_gone = false;  // an entry that was deleted or moved away
  };
  using Handler = std::function<void(std::span<const Event>)>;

  DirectoryWatcher(std::string root, Handler handler);
  ~DirectoryWatcher() { stop(); }

  // Negative if the directory cannot be watched: watches have run out, or others change its file system unseen. The
  // same directory gives the same number again. Thread-safe.
  int add(int directory) const;
  void remove(int watch) const;
  // How many watches we may take. The limit is the user's, whose editor needs some too.
  size_t fair_share() const { return fair_share_; }
  // True if each change that has been made so far has been reported. Thread-safe.
  bool is_idle() const;
  // From now on, reports Event::root too.
  void watch_root_path();
  // No event is reported afterwards.
  void stop();

 private:
  void run();
  void read_events();
  void check_root_path();
  uint64_t digest_of_submounts() const;

  const std::string root_;
  const Handler handler_;
  const size_t fair_share_;
  const Fd inotify_;  // empty if none could be had
  const Fd mounts_;
  const Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> reporting_ = false;

  // Only the thread uses these.
  std::vector<int> ancestor_watches_;       // on the directories above the root, its parent first
  std::optional<int64_t> next_root_check_;  // in monotonic nanoseconds; none while those watches will tell
  std::thread thread_;
};

}  // namespace stage::layer
