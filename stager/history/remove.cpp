#include "stager/history/remove.h"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "control/client.h"
#include "home/rescue.h"
#include "stager/history/sweep.h"

namespace stage::stager {
namespace {

constexpr int kPatienceForLockMs = 2000;
constexpr int kLockPollMs = 5;
constexpr int kSweepPatienceMs = 200;

}  // namespace

Fd lock_unmounted(const store::Stage& stage, std::string_view verb) {
  for (int waited = 0; waited < kPatienceForLockMs; waited += kLockPollMs) {
    if (const auto server = control::Client::connect(stage); server && !server->first_info().ending) {
      throw Error(fmt::format("stage '{}' is mounted at {}; nothing was {}", stage.name(),
                              printable(server->first_info().mount_point), verb),
                  Remedy::command("unmount it first: ", "unmount", stage.name()), ExitCode::error, EBUSY);
    }
    if (Fd lock = stage.try_lock_journals()) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(kLockPollMs));
  }
  throw Error(fmt::format("another command is using stage '{}'; nothing was {}", stage.name(), verb),
              "try again when it has ended", ExitCode::error, EBUSY);
}

uint64_t unlink_stage(const store::Stage& stage, const std::function<void()>& approve) {
  const Fd lock = lock_unmounted(stage, "removed");
  if (approve) approve();
  try {
    home::rescue(stage);
  } catch (const Error& error) {
    // Only damage may cost the user a login or a conversation. It cannot be mended, so the stage could otherwise never
    // be removed.
    if (error.cause() != EIO && error.cause() != 0) throw;
    log::warn(fmt::format("warning: a login or a conversation may have gone with the stage: {}", error.what()));
  }
  const Fd keeps_sweep_away = stage.lock_home(LockMode::shared);
  const std::string stages(parent_of(stage.directory()));
  const std::string doomed = fmt::format("{}/.removed-{:016x}", stages, random64());
  check(rename(stage.directory().c_str(), doomed.c_str()), "remove", stage.directory());
  sync_directory(stages);  // A power cut must not bring the stage back after its data has been freed.
  return free_tree(doomed);
}

void remove_stage(const store::Stage& stage, const std::function<void()>& approve) {
  unlink_stage(stage, approve);
  try {
    sweep(stage, kSweepPatienceMs);
  } catch (const Error&) {
    // The stage is gone, as was asked. Its data waits for gc, which will say what is in the way.
  }
}

}  // namespace stage::stager
