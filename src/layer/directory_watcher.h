#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <thread>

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
    };
    Kind kind;
    int watch = -1;
    std::string_view name;
    bool is_directory = false;
    bool is_made = false;  // an entry that was not moved here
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
  // No event is reported afterwards.
  void stop();

 private:
  void run();
  void read_events();
  uint64_t digest_of_submounts() const;

  const std::string root_;
  const Handler handler_;
  const size_t fair_share_;
  const Fd inotify_;  // empty if none could be had
  const Fd mounts_;
  const Wakeup stop_;
  std::thread thread_;
};

}  // namespace stage::layer
