#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/ticker.h"
#include "data/data_store.h"

namespace stage::stager {

// Brings the kept objects of a volume's repositories up to date: see kept_objects.h. Thread-safe.
class ObjectKeeper {
 public:
  ObjectKeeper(const store::Stage& stage, store::Volume volume);

  // Whether the view shows a repository's kept objects. `show` returns true if that changes.
  bool shows(std::string_view repository) const;
  bool show(const std::string& repository, bool shows);

  // See lost_objects.h.
  std::string lost_boundaries(const layer::Workspace& workspace, const std::string& repository) const;

  // On a thread of its own.
  void keep_soon(const std::string& repository);
  // As much as a git command can wait for, which in most repositories is all.
  void keep_a_little(const std::string& repository);
  // Completes what keep_soon was asked for.
  void finish();

 private:
  bool keep_pending();
  void keep(const std::string& repository, std::optional<int64_t> deadline_ns);

  const store::Stage stage_;
  const store::Volume volume_;

  std::mutex work_mutex_;        // held while objects are linked or copied; before mutex_
  int64_t next_attempt_ns_ = 0;  // of keep_a_little; guarded by work_mutex_

  mutable std::mutex mutex_;  // a leaf; guards these two
  std::set<std::string, std::less<>> shown_;
  std::set<std::string> pending_;

  Ticker ticker_;
};

}  // namespace stage::stager
