#include "cli/run/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/review/status_home.h"
#include "home/home_paths.h"
#include "observe/signals.h"
#include "stager/run/hidden.h"

namespace stage::cli {
namespace {

constexpr size_t kMostListed = 4;
constexpr uint64_t kLargeStage = 1 << 30;
constexpr uint64_t kLargeHistory = 100 << 20;

void add_line(std::string& lines, std::string_view title, const std::vector<std::string>& items) {
  if (items.empty()) return;
  lines += fmt::format("{:<15}", fmt::format("{}:", title));
  for (size_t at = 0; at < std::min(items.size(), kMostListed); ++at) lines += (at == 0 ? "" : ", ") + items[at];
  lines += items.size() > kMostListed ? fmt::format(" and {} more\n", items.size() - kMostListed) : "\n";
}

// The denials and warnings under $HOME. A mere lookup of a path that does not exist is left out, since tools look for
// ~/.netrc and the like all the time.
std::vector<std::string> home_alerts(const run::RunRequest& request, const bundle::RunRecord& record) {
  std::vector<observe::Alert> alerts = record.home_alerts;
  std::erase_if(alerts, [&](const observe::Alert& alert) {
    const bool only_looked = alert.ops.count() == 1 && alert.ops.test(static_cast<size_t>(observe::Op::lookup));
    return only_looked && !exists(join(request.home, alert.path));
  });
  return observe::texts_of(alerts, "~/");
}

// The refused hosts. With `in_background`, only those that the profile lists as the agent's background traffic, such as
// telemetry; without it, only the others.
std::vector<std::string> hosts_refused(const run::RunRequest& request, const bundle::RunRecord& record,
                                       bool in_background) {
  std::vector<std::string> items;
  if (!record.outcome->traffic) return items;
  for (const auto& [target, host] : record.outcome->traffic->targets) {
    const auto endpoint = sandbox::Endpoint::parse(target);
    const bool is_background = endpoint && request.profile && request.profile->background_hosts.allows(*endpoint);
    if (host.denied == 0 || is_background != in_background) continue;
    items.push_back(in_background ? endpoint->host : fmt::format("{} ({})", target, count_of(host.denied, "request")));
  }
  return items;
}

}  // namespace

std::string duration_text(int64_t milliseconds) {
  if (milliseconds < 1000) return fmt::format("{} ms", milliseconds);
  if (milliseconds < 60'000) return fmt::format("{}.{} s", milliseconds / 1000, milliseconds % 1000 / 100);
  return fmt::format("{} min {} s", milliseconds / 60'000, milliseconds / 1000 % 60);
}

void say_summary(const run::RunRequest& request, const bundle::RunRecord& record, const CommandFor& command_for,
                 bool lands) {
  // A plain apply would leave ignored files staged.
  const bool has_changes = !record.changes || record.changes->total() > (command_for ? record.changes->ignored : 0);
  std::string headline = fmt::format("{} {} after {}; ", printable(name_of(request.plan.command[0])), record.ending(),
                                     duration_text(*record.run.ended_ms - record.run.started_ms));
  headline += record.changes ? record.changes->text() : "its changes could not be listed";
  if (has_changes && !command_for) headline += ", thrown away";
  if (has_changes && command_for && record.guarded > 0)
    headline += fmt::format(", {} guarded", with_commas(record.guarded));

  std::string lines;
  const std::vector<std::string> rules = observe::texts_of(record.signals);
  const std::vector<std::string> hosts = hosts_refused(request, record, false);
  const std::vector<std::string> in_home = home_alerts(request, record);
  add_line(lines, "under a rule", rules);
  add_line(lines, "in $HOME", in_home);
  add_line(lines, "hosts refused", hosts);
  if (!hosts.empty()) add_line(lines, "allow one", {"--allow-host HOST[:PORT]"});
  add_line(lines, "also refused", hosts_refused(request, record, true));
  if (command_for && (!rules.empty() || !in_home.empty() || !has_changes))
    add_line(lines, "what it used", {command_for("report")});
  if (command_for && has_changes) {
    add_line(lines, "review", {command_for("status"), command_for("diff")});
    add_line(lines, "then",
             {fmt::format("{} or {}", command_for(lands ? "land" : "apply"),
                          command_for(lands ? "apply --rebase" : "discard"))});
  }
  if (const auto& held = record.holdings; held && (held->total() >= kLargeStage || held->history() >= kLargeHistory)) {
    add_line(lines, "grown large",
             {fmt::format("the stage holds {}; see what, and how to free it: {}", size_text(held->total()),
                          command_for("gc"))});
  }
  say(headline, lines);
}

void say_unexecutable(const run::RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage) {
  say(fmt::format("{} {}", shell_quoted(request.plan.command[0]), record.ending()),
      run::why_unexecutable(request, stage));
}

void say_what_was_hidden(const run::RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage) {
  if (record.outcome->end != sandbox::Outcome::End::exited || record.outcome->number == 0) return;
  if (const std::string lines = run::hidden_from_failure(request, record, stage); !lines.empty())
    say("the command may have failed on what the sandbox hides:", lines);
}

void say_work_elsewhere(const bundle::RunRecord& record, const Context& context, const store::Stage& stage,
                        bool is_throwaway) {
  for (const auto& [workspace, changes] : record.also) {
    if (changes == 0) continue;
    const std::string start = fmt::format("stage -C {} -s {}", home::typed_in_home(workspace), stage.name());
    say(fmt::format("in {}: {}{}", home::shown_in_home(workspace), count_of(changes, "change"),
                    is_throwaway ? ", thrown away" : ""),
        is_throwaway ? "" : fmt::format("review:        {0} diff\nthen:          {0} apply", start));
  }
  if (record.home_work.empty()) return;
  std::vector<std::string> places;
  for (const stager::HomeWork& work : record.home_work) places.push_back(describe(work));
  const auto project = std::ranges::find_if(record.home_work, &stager::HomeWork::is_project);
  const stager::HomeWork& first = project != record.home_work.end() ? *project : record.home_work.front();
  std::string lines;
  add_line(lines, is_throwaway ? "thrown away" : "not applied", places);
  if (!is_throwaway) add_line(lines, "see it", {context.command_on(stage.name(), "status --home")});
  if (!is_throwaway) add_line(lines, "get it out", {way_out(context, stage.name(), first)});
  if (first.is_directory) add_line(lines, "next time", {"--also " + home::typed_in_home(first.path)});
  say("there are changes outside the workspace, in the stage's layer over $HOME", lines);
}

}  // namespace stage::cli
