#pragma once

#include <memory>
#include <mutex>

#include "observe/recorder.h"
#include "observe/run_processes.h"

namespace stage::observe {

// Keeps the counters of runs apart from those of the user's own programs. The view of a `stage run` may be shared with
// those programs, stay mounted for their sake, and be joined by a later run. Runs that overlap share one Recorder, and
// the user's programs have another. The view knows only the first Recorder; a hit that belongs to another is passed on
// to it by path. Thread-safe.
class Accounts : private Recorder::Detour {
 public:
  // The first Recorder counts the user's programs if `options.book` is Book::own, and otherwise the first runs.
  Accounts(const store::Stage& stage, const RecorderOptions& options);
  ~Accounts() override;

  Recorder& first() { return *first_; }
  // Starts to sort hits by who made them. Until this is called, all go to the first Recorder.
  void tell_apart();

  // Returns the id of the mount under which the run is counted. If the run needs a new Recorder, that gets `mount_id`,
  // or a fresh id if it is empty.
  std::string begin_run(pid_t run, const std::string& mount_id = {});
  // If this was the last of the overlapping runs, their counters are final, and it waits until they are saved.
  void end_run(pid_t run);
  // True if a program of the user's has made a request.
  bool has_seen_user() const { return has_seen_user_.load(); }
  void flush();

 private:
  bool take(const Hit& hit) override;
  void listen(const Recorder::Listener& listener) override;
  std::shared_ptr<Recorder> make_recorder(const std::lock_guard<std::mutex>& lock, store::Book book,
                                          const std::string& mount_id);

  const store::Stage stage_;
  const RecorderOptions options_;
  const std::shared_ptr<Recorder> first_;
  RunProcesses processes_;
  bool tells_apart_ = false;  // set before the view is mounted
  std::atomic<bool> first_is_runs_;
  std::atomic<bool> has_seen_user_ = false;

  std::mutex mutex_;  // guards the rest
  std::shared_ptr<Recorder> of_runs_;
  std::shared_ptr<Recorder> of_user_;
  Recorder::Listener listener_;
};

}  // namespace stage::observe
