#include "cli/run/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/output.h"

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

std::vector<std::string> rules_hit(const run::RunRequest& request, const bundle::RunRecord& record) {
  std::vector<std::string> items;
  for (const auto& [id, counters] : record.notable_hits()) {
    const policy::Rules& rules = request.view.rules;
    const auto rule =
        std::find_if(rules.begin(), rules.end(), [&id = id](const auto& known) { return known.id == id; });
    items.push_back(
        fmt::format("{} {} ({})", id, rule == rules.end() ? "" : printable(rule->pattern),
                    counters.denied > 0 ? with_commas(counters.denied) + " denied" : count_of(counters.hits(), "hit")));
  }
  return items;
}

// Either those that the agent calls in the background, or the others.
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
  const bool has_changes = !record.changes || record.changes->total() > 0;
  std::string headline = fmt::format("{} {} after {}; ", printable(name_of(request.plan.command[0])), record.ending(),
                                     duration_text(*record.run.ended_ms - record.run.started_ms));
  headline += record.changes ? record.changes->text() : "its changes could not be listed";
  if (has_changes && !command_for) headline += ", thrown away";
  if (has_changes && command_for && record.guarded > 0)
    headline += fmt::format(", {} guarded", with_commas(record.guarded));

  std::string lines;
  const std::vector<std::string> rules = rules_hit(request, record);
  const std::vector<std::string> hosts = hosts_refused(request, record, false);
  add_line(lines, "rules hit", rules);
  add_line(lines, "hosts refused", hosts);
  if (!hosts.empty()) add_line(lines, "allow one", {"--allow-host HOST[:PORT]"});
  add_line(lines, "also refused", hosts_refused(request, record, true));
  if (command_for && (!rules.empty() || !has_changes)) add_line(lines, "what it used", {command_for("report")});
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

void say_unexecutable(const run::RunRequest& request, const bundle::RunRecord& record) {
  const std::string& program = request.plan.command[0];
  const bool is_name = program.find('/') == std::string::npos;
  const auto outside = is_name                    ? find_on_path(program)
                       : program.starts_with('/') ? std::optional(program)
                                                  : std::nullopt;
  const auto real = outside ? real_path(*outside) : std::nullopt;
  say(fmt::format("{} {}", shell_quoted(program), record.ending()),
      real && is_out_of_sight(request.layout.places, *real)
          ? fmt::format("it lies where the sandbox does not look; show it: --ro {}", shell_quoted(parent_of(*real)))
          : "");
}

}  // namespace stage::cli
