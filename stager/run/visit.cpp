#include "stager/run/visit.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/git/view/companion.h"
#include "stager/history/holdings.h"

namespace stage::run {

Visit::Visit(const store::Stage& stage, control::Stay stay, const std::function<control::ViewOptions()>& prepare) {
  // A round fails only if another command starts or ends the server at the same moment.
  constexpr int kMostTries = 50;
  for (int round = 1;; ++round) {
    client_ = stage.exists() ? control::Client::connect(stage) : std::nullopt;
    if (client_ && client_->visit(stay)) return;
    client_.reset();
    const control::ViewOptions view = prepare();
    try {
      fusefs::start_server(stage, {.view = view,
                                   .for_runs = true,
                                   .make_companion = stager::make_git_companion,
                                   .measure = stager::size_for_quota,
                                   .is_users_first = true});
    } catch (const Error& error) {
      if (error.cause() != EBUSY || round >= kMostTries) throw;
    }
  }
}

std::optional<std::string> share_view_of_run(const store::Stage& stage, const fusefs::ServerOptions& wanted) {
  auto client = control::Client::connect(stage);
  if (!client || !client->first_info().for_runs) return std::nullopt;
  const control::ServerInfo& server = client->first_info();
  if (!wanted.mount_point.empty() && wanted.mount_point != server.mount_point) {
    throw Error(
        fmt::format("stage '{}' is already mounted: its view is at {}", stage.name(), printable(server.mount_point)),
        Remedy::command("share that one: ", "mount"), ExitCode::error, EBUSY);
  }
  const auto is_in_force = [&](const policy::Rule& rule) {
    return std::ranges::any_of(server.view.rules, [&](const policy::Rule& other) {
      return other.rule_class == rule.rule_class && other.pattern == rule.pattern;
    });
  };
  if (!std::ranges::all_of(wanted.view.rules, is_in_force) || (wanted.view.read_only && !server.view.read_only) ||
      (wanted.view.allow_other && !server.view.allow_other)) {
    throw Error(fmt::format("stage '{}' is already mounted, with other rules or options", stage.name()),
                Remedy::command("take the view as it is: ", "path"), ExitCode::error, EBUSY);
  }
  if (!client->visit(control::Stay::until_unmount)) return std::nullopt;
  return server.mount_point;
}

std::string file_in_view(const std::string& view, const std::string& path) {
  std::string file = join(view, path);
  const std::string real = resolve_what_exists(file);
  struct stat status {};
  const bool dangles = lstat(real.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
  if (is_within(real, view) && !dangles) return file;
  throw Error(fmt::format("in the stage, {} is behind a symlink that leads out of it, or nowhere", printable(path)),
              Remedy::command("see where to: ", "status"));
}

}  // namespace stage::run
