#pragma once

#include <array>
#include <functional>
#include <memory>
#include <mutex>

#include "control/client.h"
#include "control/layers.h"
#include "control/watchers.h"
#include "fusefs/adapter/invalidator.h"
#include "fusefs/server/server.h"
#include "observe/accounts.h"

namespace stage::fusefs {

class HomeView;
class View;

// What a server serves: the layers of a stage, their views, and the counters. Thread-safe.
class MountedStage {
 public:
  // Mounts the workspace volume. The caller holds the journals' lock. `disconnected` is called from another thread if
  // someone else unmounts that view.
  MountedStage(const store::Stage& stage, const ServerOptions& options, std::function<void()> disconnected);
  ~MountedStage();

  // The facts about this server that never change. Its counts of runs and watchers are left at 0.
  const control::ServerInfo& info() const { return info_; }
  control::Layers& layers() { return layers_; }
  void flush_counters();
  // Returns the mount id under which the run's counters are stored.
  std::string begin_run(pid_t run);
  // Called when a run ends and the server does not. After the last run, it saves the counters and empties the sandbox's
  // /tmp.
  void end_run(pid_t run);
  // A process that is in the view, or 0.
  pid_t find_user(pid_t likely);
  control::Watchers& watchers() { return *watchers_; }

  std::string mount_volume(store::Volume volume, const std::string& root, const policy::Rules& rules);
  // See HomeView::begin_run. The home volume is mounted.
  void begin_sharing(pid_t run, std::string_view encoded);
  void end_sharing(pid_t run);
  layer::Mark mark(layer::MarkKind kind, const std::string& label);
  // Compacts the journals, as the last step of `stage gc`.
  void compact();

  // A verb changes a mounted stage in two steps: it pauses the view, and then commits one transaction, which ends the
  // pause.
  std::unique_ptr<layer::Layer::Pause> pause(store::Volume volume);
  void commit(store::Volume volume, std::unique_ptr<layer::Layer::Pause> pause, layer::Transaction steps,
              std::span<const std::string> moved_paths);

  // Unmounts the workspace's view. A busy one is an Error with cause EBUSY.
  void unmount_if_idle();
  // Detaches every view, and stops serving. The layers can still be edited.
  void end_views();
  // Call it after end_views(). It records the end of the mount, and makes the layers and the counters durable.
  void close();

 private:
  std::shared_ptr<View> view(store::Volume volume);
  void mount(store::Volume volume, const std::string& mount_point, const policy::Rules& rules,
             std::function<void()> disconnected);
  HomeView& home();
  void save_run(const std::optional<layer::Mark>& end);

  const store::Stage stage_;
  control::ServerInfo info_;
  const std::string run_id_;  // empty for a server that `stage run` started
  const int64_t started_ms_;
  const layer::MakeCompanion make_companion_;
  std::array<Invalidator, 3> invalidators_;  // by Volume
  const std::function<uint64_t(const store::Stage&)> measure_;
  const std::unique_ptr<layer::Quota> quota_;  // null if there is no limit
  control::Layers layers_;
  std::unique_ptr<observe::Accounts> accounts_;
  std::unique_ptr<control::Watchers> watchers_;

  std::mutex mutex_;  // guards the rest
  // Both are set with the home view, and stay until close().
  std::unique_ptr<observe::Accounts> home_accounts_;
  std::vector<pid_t> runs_;
  std::string runs_mount_id_;  // the mount id under which runs_ are counted
  std::unique_ptr<HomeView> home_;
  std::array<std::shared_ptr<View>, 3> views_;
  bool views_ended_ = false;
};

}  // namespace stage::fusefs
