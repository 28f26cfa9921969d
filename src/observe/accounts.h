#pragma once

#include <memory>
#include <mutex>

#include "observe/recorder.h"
#include "observe/run_processes.h"

namespace stage::observe {

// A view of `stage run` may be shared with the user's own programs, outlive its run for their sake, and be joined by
// the next run. Each of these is counted apart: the runs that overlap have a Recorder together, and so have the user's
// programs. The view knows only the first Recorder, and each hit for another is passed on by its path. Thread-safe.
class Accounts : private Recorder::Detour {
 public:
  // If the options name the catalogue of the user's own programs, the first Recorder is theirs; else the first runs'.
  Accounts(const store::Stage& stage, const RecorderOptions& options);
  ~Accounts() override;

  Recorder& first() { return *first_; }
  // From now on hits are told apart. Without this they all go to the first Recorder.
  void tell_apart();

  // Gives the id of the mount under which the run is counted. A new one gets `mount_id`, unless that is empty.
  std::string begin_run(pid_t run, const std::string& mount_id = {});
  // With the last of the runs, their counters are final. Returns once they are saved.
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
