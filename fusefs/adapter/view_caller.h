#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "layer/notices.h"

namespace stage::fusefs {

class OwnRequests;

// The one thread of the server that enters its view, to make the system calls for which the kernel raises inotify
// events. A thread that waits for an answer cannot be killed until the connection ends, which is when the last
// descriptor of /dev/fuse is closed. So this one has a table of descriptors of its own, with none of the server's.
// For use by one thread at a time.
class ViewCaller {
 public:
  ViewCaller(OwnRequests& requests, std::string mount_point);
  ~ViewCaller();

  // Returns 0 or an errno. With `opens`, a written file is also opened and closed, for IN_CLOSE_WRITE.
  int raise(const layer::Announcement& announcement, const layer::Announcement::Event& event, bool opens);

 private:
  void run();
  int call(const layer::Announcement& announcement, const layer::Announcement::Event& event, bool opens) const;

  OwnRequests& requests_;
  const std::string mount_point_;

  std::mutex mutex_;  // guards the fields below; no other lock is taken under it
  std::condition_variable changed_;
  std::function<int()> task_;  // empty once it is done
  int result_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace stage::fusefs
