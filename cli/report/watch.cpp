#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/report/watch_session.h"
#include "cli/verb.h"
#include "control/client.h"
#include "control/server_wait.h"
#include "store/presence.h"

namespace stage::cli {
namespace {

[[noreturn]] void watch_all(const store::Stage& any, WatchSession& session) {
  constexpr int kBetweenLooksMs = 25;
  const Fd presence = store::announce_watcher_of_all(any);
  say(fmt::format("watching all stages of {}", printable(any.workspace())));
  StringMap<std::string> problems;  // the last one that was reported for each stage, so that it is not repeated
  for (int64_t next_look_ns = 0;; session.step(kBetweenLooksMs)) {
    if (monotonic_ns() < next_look_ns) continue;
    next_look_ns = monotonic_ns() + int64_t{kBetweenLooksMs} * 1'000'000;
    for (const store::Stage& stage : store::stages_of(any.workspace(), any.home())) {
      if (session.follows(stage) || !exists(stage.control_socket())) continue;
      try {
        auto client = control::Client::connect(stage);
        if (client && !client->first_info().ending) session.add(stage, std::move(*client));
      } catch (const Error& error) {
        if (std::exchange(problems[stage.name()], error.what()) != error.what())
          say(fmt::format("warning: cannot watch stage '{}': {}", stage.name(), error.what()), error.remedy().text());
      }
    }
  }
}

class Watch : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--json", json_, "Print one JSON object a line");
    arguments.flag("--all", all_, "Every stage of the workspace, also those that start later");
    arguments.flag("--follow", follow_, "Wait for the stage to be mounted, and again after each unmount");
  }

  int run(Context& context) override {
    const store::Stage& stage = context.stage();
    WatchSession session(json_, context.wants_color(STDOUT_FILENO), all_);
    if (all_) watch_all(stage, session);
    // In a terminal, watching is usually started just before the run that is to be watched.
    const bool waits = follow_ || (isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1);
    const Fd presence = waits ? store::announce_waiting_watcher(stage) : Fd();
    for (;;) {
      if (auto client = stage.exists() ? control::Client::connect(stage) : std::nullopt) {
        session.add(stage, std::move(*client));
        while (session.follows(stage)) session.step(RefusedHosts::kBetweenLooksMs);
        if (!follow_) return 0;
      } else if (!waits) {
        throw Error(fmt::format("stage '{}' is not mounted, so there is nothing to watch", stage.name()),
                    fmt::format("wait for a run or a mount: {}\nsee earlier events:        {}",
                                context.command("watch --follow"), context.command("report --events")));
      }
      say(fmt::format("waiting for a run or a mount of stage '{}'", stage.name()));
      control::wait_for_server(stage);
    }
  }

 private:
  bool json_ = false;
  bool all_ = false;
  bool follow_ = false;
};

const Registration<Watch> watch_verb("watch", Group::observe,
                                     "Show events and refused hosts as they happen, and answer");

}  // namespace
}  // namespace stage::cli
