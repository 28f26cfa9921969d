#include <fmt/core.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "control/client.h"
#include "control/glance.h"
#include "control/unmounting.h"
#include "control/users.h"

namespace stage::cli {
namespace {

constexpr size_t kMostNamed = 10;

Error busy(Context& context, const control::ServerInfo& server, const std::vector<control::User>& users) {
  std::string names;
  for (size_t index = 0; index < std::min(users.size(), kMostNamed); ++index) {
    names += fmt::format("{}{} (pid {})", index > 0 ? ", " : "", printable(users[index].program), users[index].pid);
  }
  if (users.size() > kMostNamed) names += fmt::format(" and {} more", users.size() - kMostNamed);
  if (names.empty())
    names = server.runs > 0 ? count_of(server.runs, "run") : "another user's process, or a mount inside it";
  return Error(fmt::format("the view at {} is busy, and stays mounted: it is in use by {}",
                           printable(server.mount_point), names),
               "end those, or have them leave the view; or cut them off: " + context.command("unmount --force"));
}

class Unmount : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--force", force_, "Detach a busy view; programs that still use it get errors");
  }

  int run(Context& context) override {
    if (force_ && control::is_stalled(context.stage_to_read()) && !control::revive_or_kill_server(context.stage())) {
      say("the server did not answer, and was killed; the stage keeps all that was done in it");
      return 0;
    }
    auto server = control::Client::connect(context.stage_to_read());
    if (!server) {
      say(fmt::format("stage '{}' is not mounted", context.stage().name()));
      return 0;
    }
    if (const auto in_use = control::try_unmount(*server, force_)) throw busy(context, in_use->server, in_use->users);
    return 0;
  }

 private:
  bool force_ = false;
};

const Registration<Unmount> unmount_verb("unmount", Group::work, "Unmount the view; its changes stay in the stage");

}  // namespace
}  // namespace stage::cli
