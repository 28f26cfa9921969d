#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/columns.h"
#include "base/style.h"
#include "base/text.h"
#include "observe/digest.h"
#include "observe/report.h"

namespace stage::observe {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kAlertRows = 8;
constexpr size_t kRollupRows = 6;
constexpr size_t kChangeRows = 10;
constexpr size_t kLedgerRows = 3;
constexpr size_t kRulesInLine = 5;
constexpr size_t kLongestName = 80;
constexpr size_t kLongestPattern = 24;

// `verdict` may be padded with spaces.
std::string styled_verdict(std::string_view verdict, bool color) {
  return styled(verdict.starts_with("denied") ? Style::red : Style::yellow, verdict, color && verdict != "allowed");
}

std::string shown_path(std::string_view path) {
  return path.empty() ? "." : printable(path);
}

std::string caller_text(std::string_view program, int pid) {
  if (pid == 0) return "(unknown)";
  return fmt::format("{}[{}]", program.empty() ? "?" : printable(program), pid);
}

// Formats a time, with its date only if that is not today's.
std::string moment_text(int64_t unix_ms) {
  const std::string text = time_text(unix_ms);
  const size_t date = text.find(' ') + 1;
  return time_text(Time::now().unix_ms()).starts_with(text.substr(0, date)) ? text.substr(date) : text;
}

class Table {
 public:
  Table(const Report& report, const TableOptions& options, const Sink& sink)
      : report_(report), options_(options), sink_(sink) {}

  void write() {
    const Filter& filter = report_.observations.filter();
    const bool narrowed = !filter.paths.empty() || !filter.ops.empty();
    report_.observations.for_each_path([&](const std::string& path, auto ops) { add(path, Activity(ops)); });
    write_title();
    write_alerts();
    if (!narrowed && (options_.all || !filter.rules.empty())) write_rule_hits();
    write_rollup("Changed", "change", changed_);
    const bool has_reads = report_.observations.has_reads();
    has_reads ? write_rollup("Read", "open", read_) : heading("Read: not observed");
    // Paths that were only looked up are the bulk of any run and seldom of interest, so list them only on request.
    if (narrowed || !filter.rules.empty() || options_.all)
      write_rollup(has_reads ? "Neither read nor changed" : "Not changed", "request", others_);
    if (!narrowed && filter.rules.empty()) write_ledger();
    write_limits();
  }

  void write_limits() const {
    heading("Not observed");
    for (const std::string& sentence : report_.limits()) sink_(fmt::format("  {}\n", sentence));
  }

 private:
  size_t most(size_t rows) const { return options_.all ? SIZE_MAX : rows; }
  void heading(const std::string& text) const {
    sink_(fmt::format("\n{}\n", styled(Style::bold, text, options_.color)));
  }

  void write_rest(size_t count, size_t shown) const {
    if (count > shown) sink_(fmt::format("  ... and {} more (--all)\n", with_commas(count - shown)));
  }

  void add(const std::string& path, const Activity& activity) {
    const Counters& total = activity.total;
    ++paths_;
    requests_ += total.hits();
    if (activity.was_changed()) changed_.add(path, {1, total.bytes_written, total.effects, activity.changes});
    const bool was_read = activity.was_read && report_.observations.has_reads();
    if (was_read) read_.add(path, {1, total.bytes_read, activity.opens});
    if (!activity.was_changed() && !was_read) others_.add(path, {1, 0, total.hits(), activity.all});
  }

  void write_title() const {
    const auto& runs = report_.runs;
    const bool one_run = runs.size() == 1 && !report_.observations.filter().mount_id.empty();
    sink_(fmt::format("Stage {} of {}: {}, {} on {}\n", report_.stage, printable(report_.workspace),
                      one_run ? runs[0].id : count_of(runs.size(), "run"), count_of(requests_, "request"),
                      count_of(paths_, "path")));
    if (!report_.filter_text.empty()) sink_(fmt::format("Filtered: {}\n", report_.filter_text));
  }

  void write_alerts() const {
    std::vector<Alert> alerts = report_.alerts();
    const bool is_filtered = !report_.filter_text.empty();
    // Leave mere lookups out: tools look for .env all the time, which would hide a real read.
    if (!options_.all && !is_filtered) std::erase_if(alerts, [](const Alert& alert) { return !alert.is_notable(); });
    heading(!alerts.empty() ? "Denials and warnings"
            : is_filtered   ? "No denials or warnings within the filter"
                            : "No denials or warnings");
    const size_t count = alerts.size();
    alerts.resize(std::min(count, most(kAlertRows)));
    std::stable_partition(alerts.begin(), alerts.end(), [](const Alert& alert) { return alert.verdict == "denied"; });
    Rows rows;
    for (const Alert& alert : alerts) {
      const std::string ops = names_of(alert.ops) + (alert.all_failed ? " (failed)" : "");
      rows.push_back({styled_verdict(alert.verdict, options_.color),
                      shortened(shown_path(alert.path), most(kLongestName)), alert.action(),
                      shortened(printable(report_.pattern_of(alert.rule)), most(kLongestPattern)),
                      caller_text(alert.program, alert.pid), moment_text(alert.first_ms),
                      options_.all ? alert.rule : "", options_.all ? ops : ""});
    }
    sink_(columns(rows, "  "));
    write_rest(count, alerts.size());
    if (report_.alerts_outside_filter > 0)
      sink_(fmt::format("  the filter leaves out {}\n", with_commas(report_.alerts_outside_filter)));
  }

  void write_rule_hits() const {
    std::vector<RuleTotal> totals = report_.observations.rules();
    std::erase_if(totals, [](const RuleTotal& total) { return total.id == kStageRule; });
    if (totals.empty()) return;
    std::string line;
    for (size_t at = 0; at < std::min(totals.size(), most(kRulesInLine)); ++at) {
      line += fmt::format("{}{} ({})", at == 0 ? "" : ", ", totals[at].id, with_commas(totals[at].counters.hits()));
    }
    if (totals.size() > most(kRulesInLine)) line += fmt::format(" and {} more", totals.size() - kRulesInLine);
    sink_(fmt::format("  rule hits: {}\n", line));
  }

  void write_rollup(std::string_view title, std::string_view unit, const Rollup& rollup) const {
    const Rollup::Sum& total = rollup.total();
    if (total.paths == 0) return;
    heading(fmt::format("{}: {}{}", title, count_of(total.paths, "path"),
                        total.bytes > 0 ? ", " + size_text(total.bytes) : ""));
    const std::vector<Rollup::Row> parts = rollup.rows();
    Rows rows;
    for (const auto& [name, sum] : std::span(parts).first(std::min(parts.size(), rollup.most_rows()))) {
      rows.push_back({shortened(shown_path(name), most(kLongestName)), sum.paths > 1 ? count_of(sum.paths, "path") : "",
                      sum.requests > 0 ? count_of(sum.requests, unit) : "", sum.bytes > 0 ? size_text(sum.bytes) : "",
                      names_of(sum.ops)});
    }
    sink_(columns(rows, "  ", "<>>>"));
    write_rest(parts.size(), rows.size());
  }

  void write_ledger() const {
    if (report_.ledger.empty()) return;
    heading("Applied and undone");
    Rows rows;
    for (const auto& entry : std::span(report_.ledger).last(std::min(report_.ledger.size(), most(kLedgerRows)))) {
      rows.push_back({moment_text(entry.time_ms), printable(entry.user), entry.action, printable(entry.summary)});
    }
    sink_(columns(rows, "  "));
    write_rest(report_.ledger.size(), rows.size());
  }

  const Report& report_;
  const TableOptions& options_;
  const Sink& sink_;
  uint64_t paths_ = 0;
  uint64_t requests_ = 0;
  Rollup changed_{most(kChangeRows)};
  Rollup read_{most(kRollupRows)};
  Rollup others_{most(kRollupRows)};
};

}  // namespace

void write_table(const Report& report, const TableOptions& options, const Sink& sink) {
  Table(report, options, sink).write();
}

std::string event_line(const Event& event, bool color) {
  return fmt::format("{}.{:03}  {}  {:<11}  {:<13}  {:<20}  {}{}\n", time_text(event.time_ms), event.time_ms % 1000,
                     styled_verdict(fmt::format("{:<7}", event.verdict()), color), name_of(event.op),
                     event.rule.empty() ? "-" : event.rule, caller_text(event.program, event.pid),
                     shown_path(event.path), event.outcome == Outcome::failed ? "  (failed)" : "");
}

void write_event_table(const Report& report, const TableOptions& options, const Sink& sink) {
  const std::string titles =
      fmt::format("{:<23}  VERDICT  {:<11}  {:<13}  {:<20}  PATH", "TIME", "OPERATION", "RULE", "PROGRAM[PID]");
  sink(styled(Style::bold, titles, options.color) + "\n");
  report.observations.for_each_event([&](const Event& event, int64_t) { sink(event_line(event, options.color)); });
  Table(report, options, sink).write_limits();
}

}  // namespace stage::observe
