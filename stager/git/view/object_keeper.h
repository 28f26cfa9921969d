#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/ticker.h"
#include "data/data_store.h"

namespace stage::stager {

// Links or copies new objects of a volume's repositories into the state directory: see kept_objects.h. Thread-safe.
class ObjectKeeper {
 public:
  ObjectKeeper(const store::Stage& stage, store::Volume volume);

  // These get and set whether the view shows a repository's kept objects. show() returns true if the setting changed.
  bool shows(std::string_view repository) const;
  bool show(const std::string& repository, bool shows);

  // See lost_objects.h.
  std::string lost_boundaries(const layer::Workspace& workspace, const std::string& repository) const;

  // Has a background thread keep the repository's objects.
  void keep_soon(const std::string& repository);
  // Keeps objects on the caller's thread, for the short time that a git command can wait. In most repositories that is
  // enough for all.
  void keep_a_little(const std::string& repository);
  // Completes the work that keep_soon() was asked for.
  void finish();

 private:
  bool keep_pending();
  void keep(const std::string& repository, std::optional<int64_t> deadline_ns);

  const store::Stage stage_;
  const store::Volume volume_;

  std::mutex work_mutex_;        // held while objects are linked or copied; taken before mutex_
  int64_t next_attempt_ns_ = 0;  // when keep_a_little() may next run; guarded by work_mutex_

  mutable std::mutex mutex_;  // guards the next two; no other lock is taken under it
  std::set<std::string, std::less<>> shown_;
  std::set<std::string> pending_;

  Ticker ticker_;
};

}  // namespace stage::stager
