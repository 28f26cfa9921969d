#include "stager/run/attachment.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "control/mounts.h"
#include "control/own_mounts.h"
#include "control/users.h"
#include "stager/git/view/companion.h"
#include "stager/history/holdings.h"
#include "stager/history/remove.h"

namespace stage::run {
namespace {

// attach() tries again only when another run starts or ends the server at the same moment, so this many rounds are
// plenty.
constexpr int kMostRounds = 50;

bool have_same_rules(const policy::Rules& a, const policy::Rules& b) {
  const auto sorted = [](const policy::Rules& rules) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const policy::Rule& rule : rules) pairs.emplace_back(rule.id, rule.pattern);
    std::sort(pairs.begin(), pairs.end());
    return pairs;
  };
  return sorted(a) == sorted(b);
}

// Names the first option in which a mounted view differs from the wanted one. Empty if they agree.
std::string_view difference(const control::ViewOptions& mounted, const control::ViewOptions& wanted) {
  if (!have_same_rules(mounted.rules, wanted.rules)) return "policy";
  if (mounted.read_only != wanted.read_only) return "--mode";
  if (mounted.observe != wanted.observe) return "--observe mode";
  if (wanted.max_size && mounted.max_size != wanted.max_size) return "--max-size";
  return wanted.allow_other && !mounted.allow_other ? "--allow-other" : "";
}

void check_joining(const store::Stage& stage, const RunRequest& request, const control::ServerInfo& server) {
  const std::string busy =
      fmt::format("stage '{}' is {}", stage.name(), server.for_runs ? "in use by another run" : "mounted");
  if (!request.may_join) {
    throw Error(busy, "share its files:  stage run --join ...\nwork beside it:   stage run --new ...", ExitCode::error,
                EBUSY);
  }
  if (const std::string_view other = difference(server.view, request.view); !other.empty()) {
    throw Error(fmt::format("{} with a different {}, so this run cannot join it", busy, other),
                "give the same options as it has, or work beside it: stage run --new ...", ExitCode::error, EBUSY);
  }
}

// Unmounts a view that `stage path` or `stage edit` has mounted, so that a run which wants other options can mount its
// own. `other` names the option that differs.
void end_users_view(const store::Stage& stage, control::Client& client, std::string_view other) {
  try {
    if (!client.detach()) client.unmount(false);
  } catch (const Error& error) {
    if (error.cause() != EBUSY) throw;
    const auto users = control::users_of(client.first_info().mount_point);
    throw Error(fmt::format("stage '{}' is mounted with a different {}, and in use{}", stage.name(), other,
                            users.empty() ? "" : fmt::format(" by {} ({})", printable(users[0].program), users[0].pid)),
                "leave the view, or give the same options, or work beside it: stage run --new ...", ExitCode::error,
                EBUSY);
  }
}

void visit_for_good(const store::Stage& stage) {
  if (auto client = control::Client::connect(stage)) client->visit(control::Stay::until_unmount);
}

}  // namespace

Attachment attach(const store::Stage& stage, const RunRequest& request) {
  bool started = false;
  bool stays = false;
  for (int round = 1;; ++round) {
    auto client = control::Client::connect(stage);
    if (auto server = client ? client->attach() : std::nullopt) {
      const bool joins = !server->for_runs || server->runs > 1;
      if (joins) check_joining(stage, request, *server);
      const std::string_view other = started ? "" : difference(server->view, request.view);
      if (other.empty()) {
        if (!started) control::reach_view(stage, server->pid, server->mount_point);
        if (stays) visit_for_good(stage);
        return {std::move(*client), std::move(*server), joins};
      }
      stays = stays || server->stays;
      end_users_view(stage, *client, other);
    }
    client.reset();
    if (control::needs_own_mounts()) {
      if (const auto obstacle = control::fuse_obstacle()) throw Error(*obstacle);
      if (!request.view.read_only) control::require_own_workspace(stage);
      control::enter_own_mounts();
    }
    try {
      fusefs::start_server(stage, {.view = request.view,
                                   .for_runs = true,
                                   .make_companion = stager::make_git_companion,
                                   .measure = stager::size_for_quota,
                                   .outlives_runs = !exists(stage.file(stager::kThrowawayFile))});
      started = true;
    } catch (const Error& error) {
      if (error.cause() != EBUSY || round >= kMostRounds) throw;
      started = false;
    }
  }
}

}  // namespace stage::run
