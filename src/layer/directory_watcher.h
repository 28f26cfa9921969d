#pragma once

#include <atomic>
#include <functional>
#include <mutex>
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
      attributes,  // the entry's attributes changed or, without a name, the directory's own
      directory,   // the directory itself moved or went, and the watch says no more about its path
      everything,  // events were lost, or a file system was mounted or unmounted inside
      root,        // the root's path may lead to another directory
    };
    Kind kind;
    int watch = -1;
    std::string_view name;
    bool is_directory = false;
    bool is_made = false;  // the entry was created, rather than moved here
    bool is_gone = false;  // an entry that was deleted or moved away
  };
  using Handler = std::function<void(std::span<const Event>)>;

  DirectoryWatcher(std::string root, Handler handler);
  ~DirectoryWatcher() { stop(); }

  // Watches a directory, and returns the watch's number. The same directory gets the same number again. The result is
  // negative if watches have run out, or if the directory is on a network file system, whose changes inotify misses.
  // Thread-safe.
  int add(int directory);
  // Removing a watch takes two calls, so that the system call can be made without the layer's lock. The first makes
  // none, and returns true if the caller must see to the second. Both are thread-safe.
  bool queue_removal(int watch);
  void remove_queued();
  // How many watches we may take: half of the user's limit, since their editor needs some too.
  size_t fair_share() const { return fair_share_; }
  // True if each change that has been made so far has been reported. Thread-safe.
  bool is_idle() const;
  // From now on, reports Event::root too.
  void watch_root_path();
  // No event is reported afterwards.
  void stop();

 private:
  void remove(int watch) const;
  void remove_queued(const std::lock_guard<std::mutex>& calls);
  void run();
  void read_events();
  void check_root_path();
  uint64_t digest_of_submounts() const;

  const std::string root_;
  const Handler handler_;
  const size_t fair_share_;
  const Fd inotify_;  // empty if the user has no inotify instance left
  const Fd mounts_;
  const Wakeup wakeup_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> reporting_ = false;

  std::mutex calls_mutex_;  // held while a watch is added, or queued ones are removed; taken before queue_mutex_
  std::mutex queue_mutex_;  // a leaf; guards removals_
  std::vector<int> removals_;

  // Only the thread uses these.
  std::vector<int> ancestor_watches_;       // on the directories above the root, its parent first
  std::optional<int64_t> next_root_check_;  // in monotonic nanoseconds; empty while those watches would report a change
  std::thread thread_;
};

}  // namespace stage::layer
