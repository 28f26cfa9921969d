#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/clock.h"
#include "base/text.h"
#include "observe/digest.h"
#include "observe/report.h"
#include "src/observe/page_files.h"

// The page is a fixed script, from page/, and one block of JSON. The script puts that data into the document only as
// text, never as markup.
namespace stage::observe {
namespace {

constexpr size_t kMostAlerts = 500;
constexpr size_t kMostListedOfKind = 2000;
constexpr size_t kBuckets = 120;

void replace_all(std::string_view text, char byte, std::string_view by, const Sink& sink) {
  for (size_t at = text.find(byte); at != std::string_view::npos; at = text.find(byte)) {
    sink(text.substr(0, at));
    sink(by);
    text.remove_prefix(at + 1);
  }
  sink(text);
}

// Escapes text for use inside an HTML element.
void write_text(std::string_view text, const Sink& sink) {
  replace_all(text, '&', "&amp;", [&](std::string_view part) { replace_all(part, '<', "&lt;", sink); });
}

void write_paths(JsonWriter& json, Observations& observations) {
  const bool has_reads = observations.has_reads();
  const auto if_seen = [&](uint64_t count) { return has_reads ? std::optional(count) : std::nullopt; };
  json.key("ops").begin_array();
  for (size_t op = 0; op < kOpCount; ++op) json.value(name_of(static_cast<Op>(op)));
  json.end_array().key("paths").begin_array();
  observations.for_each_path([&](const std::string& path, std::span<const OpCounters> ops) {
    const Activity activity(ops);
    const Counters& total = activity.total;
    json.begin_array().value(printable(path)).value(activity.all.to_ulong()).value(total.hits());
    json.value(if_seen(activity.opens));
    json.value(activity.was_read ? 1 : 0)
        .value(if_seen(total.bytes_read))
        .value(total.effects)
        .value(total.bytes_written);
    json.value(total.denied).end_array();
  });
  json.end_array();
}

// Returns the rules' totals within the filter. The saved totals are not broken down by path or operation, so they are
// counted again from the events, of which each hit makes one.
std::vector<RuleTotal> rules_within_filter(Observations& observations) {
  std::vector<RuleTotal> totals = observations.rules();
  if (observations.filter().paths.empty() && observations.filter().ops.empty()) return totals;
  StringMap<Counters> within;
  observations.for_each_event([&](const Event& event, int64_t /*mount*/) {
    if (!event.rule.starts_with("fs.allow."))
      ++(event.outcome == Outcome::denied ? within[event.rule].denied : within[event.rule].succeeded);
  });
  observations.for_each_path([&](const std::string& /*path*/, std::span<const OpCounters> ops) {
    const Counters total = Activity(ops).total;
    within[std::string(kStageRule)].succeeded += total.effects + total.uncertain_effects;
  });
  for (RuleTotal& total : totals) total.counters = within[total.id];
  std::erase_if(totals, [](const RuleTotal& total) { return total.counters.hits() == 0; });
  return totals;
}

void write_rules(JsonWriter& json, const Report& report) {
  json.key("rules").begin_array();
  for (const RuleTotal& total : rules_within_filter(report.observations)) {
    json.begin_object().field("id", total.id).field("pattern", printable(report.pattern_of(total.id)));
    write_fields(json, total.counters, report.observations.has_reads());
    json.end_object();
  }
  json.end_array();
}

void write_alerts(JsonWriter& json, const Report& report) {
  const std::vector<Alert> alerts = report.alerts();
  json.field("alert_count", alerts.size()).field("alerts_outside", report.alerts_outside_filter);
  json.key("alerts").begin_array();
  for (const Alert& alert : std::span(alerts).first(std::min(alerts.size(), kMostAlerts))) {
    json.begin_object().field("path", printable(alert.path)).field("rule", alert.rule).field("verdict", alert.verdict);
    json.field("program", printable(alert.program)).field("pid", alert.pid).field("time", alert.first_ms);
    json.field("ops", names_of(alert.ops)).field("action", alert.action());
    json.field("pattern", printable(report.pattern_of(alert.rule))).end_object();
  }
  std::map<std::string, bool> warned;  // for each path, whether it was opened
  for (const Alert& alert : alerts) {
    if (alert.verdict != "denied") warned[printable(alert.path)] |= alert.reached_content;
  }
  json.end_array().key("warned_paths").begin_array();
  for (const auto& [path, was_opened] : warned) json.value(path);
  json.end_array().field("opened_under_warning",
                         std::ranges::count_if(warned, [](const auto& each) { return each.second; }));
}

// One row of the timeline: a mount's events, counted in buckets of time.
struct Lane {
  enum Kind : uint8_t { read, changed, warned, denied, kinds };

  static std::optional<Kind> kind_of(const Event& event) {
    if (event.verdict() != "allowed") return event.outcome == Outcome::denied ? denied : warned;
    if (event.first == First::no) return std::nullopt;
    return event.first == First::read ? read : changed;
  }

  int64_t start = 0;
  int64_t end = 0;
  std::array<std::array<uint64_t, kBuckets>, kinds> counts{};
};

std::map<int64_t, Lane> lanes_of(Observations& observations) {
  std::map<int64_t, Lane> lanes;
  for (const store::Mount& mount : observations.mounts()) {
    lanes[mount.number] = {mount.started_ms, std::max(mount.ended_ms.value_or(0), mount.started_ms + 1)};
  }
  const auto& mounts = observations.mounts();
  if (std::all_of(mounts.begin(), mounts.end(), [](const auto& mount) { return mount.ended_ms; })) return lanes;
  observations.for_each_event(
      [&](const Event& event, int64_t mount) { lanes[mount].end = std::max(lanes[mount].end, event.time_ms + 1); });
  return lanes;
}

void write_timeline(JsonWriter& json, const Report& report) {
  std::map<int64_t, Lane> lanes = lanes_of(report.observations);
  std::array<size_t, Lane::kinds> seen{};
  json.key("events").begin_array();
  report.observations.for_each_event([&](const Event& event, int64_t mount) {
    const auto kind = Lane::kind_of(event);
    if (!kind) return;
    Lane& lane = lanes[mount];
    const int64_t bucket =
        (event.time_ms - lane.start) * int64_t{kBuckets} / std::max<int64_t>(lane.end - lane.start, 1);
    ++lane.counts[*kind][std::clamp<int64_t>(bucket, 0, kBuckets - 1)];
    if (++seen[*kind] > kMostListedOfKind) return;
    json.begin_array().value(event.time_ms).value(static_cast<int>(*kind)).value(name_of(event.op));
    json.value(printable(event.path)).value(event.rule).value(printable(event.program)).value(event.pid).end_array();
  });
  json.end_array().field("event_counts", std::vector(seen.begin(), seen.end())).key("lanes").begin_array();
  for (const store::Mount& mount : report.observations.mounts()) {
    const Lane& lane = lanes[mount.number];
    json.begin_object().field("start", lane.start).field("end", lane.end).key("runs").begin_array();
    for (const store::Run& run : report.runs) {
      if (run.mount_id != mount.id) continue;
      json.begin_object().field("id", run.id).field("command", printable(run.command.empty() ? run.kind : run.command));
      json.field("state", run.state).field("exit_code", run.exit_code).end_object();
    }
    json.end_array().key("counts").begin_array();
    for (const auto& counts : lane.counts) json.value(std::vector(counts.begin(), counts.end()));
    json.end_array().end_object();
  }
  json.end_array();
}

void write_files(JsonWriter& json, std::string_view key, const std::vector<ChangedFile>& files) {
  json.key(key).begin_array();
  for (const ChangedFile& file : files) {
    json.begin_object().field("path", printable(file.path)).field("old_path", printable(file.old_path));
    json.field("kind", file.kind).field("patch", file.patch).field("cut", file.is_cut);
    json.field("guarded", file.is_guarded).field("reason", printable(file.guard_reason)).end_object();
  }
  json.end_array();
}

void write_review(JsonWriter& json, const Report& report, const Review& review) {
  json.key("steps").begin_array();
  for (const Checkpoint& step : review.checkpoints) {
    json.begin_object().field("time", step.time_ms).field("ref", step.ref).field("label", printable(step.label));
    json.field("file_count", step.file_count).field("ignored_count", step.ignored_count);
    write_files(json.field("changes_git", step.changes_git), "files", step.files);
    json.end_object();
  }
  json.end_array().key("actions").begin_array();
  // A filtered page lists no apply or undo, since those belong to no run, rule or operation.
  for (const store::LedgerEntry& entry :
       std::span(report.ledger).first(report.filter_text.empty() ? report.ledger.size() : 0)) {
    json.begin_array().value(entry.time_ms).value(entry.action);
    json.value(printable(fmt::format("{}, by {}", entry.summary, entry.user))).end_array();
  }
  json.end_array().key("commits").begin_array();
  for (const ShownCommit& commit : review.commits) {
    json.begin_object().field("id", commit.id).field("subject", printable(commit.subject));
    json.field("ref", printable(commit.ref)).field("guarded", commit.is_guarded).key("paths").begin_array();
    for (const std::string& path : commit.paths) json.value(printable(path));
    json.end_array().end_object();
  }
  json.end_array().field("summary", review.summary).field("remarks", review.remarks);
  write_files(json, "files", review.files);
  write_files(json, "guarded", review.guarded);
}

void write_data(const Report& report, const Review& review, const Sink& sink) {
  // Escape every "<", so that no name in the data can end the script element or start a comment.
  JsonWriter json([&](std::string_view text) { replace_all(text, '<', "\\u003c", sink); },
                  JsonWriter::Layout::one_line);
  json.begin_object().field("stage", report.stage).field("workspace", printable(report.workspace));
  json.field("made", Time::now().unix_ms()).field("observe", report.observations.mode());
  json.field("limits", report.limits()).field("filter", report.filter_text);
  json.field("has_reads", report.observations.has_reads());
  write_rules(json, report);
  write_alerts(json, report);
  write_timeline(json, report);
  write_review(json, report, review);
  write_paths(json, report.observations);
  json.end_object();
}

}  // namespace

void write_html(const Report& report, const Review& review, const Sink& sink) {
  const std::string_view frame = kPageFrame;
  const size_t body_end = frame.find("</body>");
  sink(frame.substr(0, body_end));
  sink(fmt::format("<style>\n{}</style>\n<noscript><pre>", kPageStyle));
  write_table(report, {}, [&](std::string_view text) { write_text(text, sink); });
  sink("</pre></noscript>\n<script type=\"application/json\" id=\"data\">");
  write_data(report, review, sink);
  sink(fmt::format("</script>\n<script>\n{}</script>\n", kPageScript));
  sink(frame.substr(body_end));
}

}  // namespace stage::observe
