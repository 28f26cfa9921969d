#include "stager/pack/fleet_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "observe/csv.h"

namespace stage::pack {
namespace {

constexpr auto kOneLine = JsonWriter::Layout::one_line;

class Table : public FleetWriter {
 public:
  Table(Sink sink, bool all) : sink_(std::move(sink)), all_(all) {}

  void add(const Task& task, const std::string& /*source*/, const Findings& findings) override {
    const auto is_empty = [](const auto& paths) { return paths.empty(); };
    if (!all_ && std::all_of(findings.begin(), findings.end(), is_empty)) return;
    auto& row =
        rows_.emplace_back(std::vector{printable(task.name), task.exit_code ? std::to_string(*task.exit_code) : "-"});
    for (const auto& paths : findings) row.push_back(cell(paths));
  }

  void finish(const FleetTotals& totals) override {
    constexpr std::array kTitles{"Secrets that were read", "Refused", "Guarded files that were changed"};
    sink_(totals.headline() + "\n");
    if (rows_.size() > 1) sink_("\n" + columns(rows_, "  ", " >"));
    if (const size_t others = totals.tasks + 1 - rows_.size(); others > 0 && rows_.size() > 1)
      sink_(fmt::format("  ... and {} with none of these (--all)\n", count_of(others, "task")));
    for (size_t at = 0; at < kFindingCount; ++at)
      write_paths(kTitles.at(at), totals.paths_with(static_cast<Finding>(at)));
    if (!totals.damaged.empty()) sink_(fmt::format("\nNot counted: {}\n", count_of(totals.damaged.size(), "input")));
    for (const Damaged& input : totals.damaged) sink_(fmt::format("  {} {}\n", printable(input.source), input.reason));
    sink_("\nNot observed\n");
    for (const std::string& sentence : totals.limits()) sink_("  " + sentence + "\n");
  }

 private:
  std::string cell(const std::map<std::string, std::set<std::string>>& paths) const {
    constexpr size_t kMostNamed = 2;
    std::string text;
    size_t named = 0;
    for (const auto& [path, rules] : paths) {
      if (named == kMostNamed && !all_) return fmt::format("{} +{}", text, with_commas(paths.size() - named));
      text += (named++ == 0 ? "" : ", ") + printable(path);
    }
    return named == 0 ? "-" : text;
  }

  void write_paths(std::string_view title, const std::vector<std::pair<size_t, std::string_view>>& paths) const {
    constexpr size_t kMostNamed = 8;
    if (paths.empty()) return;
    std::vector<std::vector<std::string>> rows;
    for (const auto& [tasks, path] : paths) {
      if (all_ || rows.size() < kMostNamed) rows.push_back({printable(path), count_of(tasks, "task")});
    }
    sink_(fmt::format("\n{}\n{}", title, columns(rows, "  ", " >")));
    if (rows.size() < paths.size())
      sink_(fmt::format("  ... and {} more (--all)\n", with_commas(paths.size() - rows.size())));
  }

  Sink sink_;
  bool all_;
  std::vector<std::vector<std::string>> rows_{{"TASK", "EXIT", "READ A SECRET", "REFUSED", "CHANGED, GUARDED"}};
};

class JsonReport : public FleetWriter {
 public:
  explicit JsonReport(Sink sink) : json_(std::move(sink)) { json_.begin_object().key("tasks").begin_array(); }

  void add(const Task& task, const std::string& source, const Findings& findings) override {
    json_.begin_object(kOneLine).field("task", task.name);
    if (!source.empty()) json_.path("source", source);
    json_.field("runs", task.runs).field("exit_code", task.exit_code);
    for (size_t at = 0; at < kFindingCount; ++at) {
      json_.key(finding_name(static_cast<Finding>(at))).begin_array();
      for (const auto& [path, rules] : findings.at(at))
        json_.begin_object().path("path", path).field("rules", std::vector(rules.begin(), rules.end())).end_object();
      json_.end_array();
    }
    json_.end_object();
  }

  void finish(const FleetTotals& totals) override {
    const bool has_reads = totals.tasks_without_opens < totals.tasks;
    json_.end_array().key("summary").begin_object(kOneLine).field("tasks", totals.tasks);
    for (size_t at = 0; at < kFindingCount; ++at)
      json_.field(finding_name(static_cast<Finding>(at)), totals.tasks_with.at(at));
    json_.end_object();
    write_paths(totals, false);
    json_.key("home").begin_object();
    write_paths(totals, true);
    json_.end_object().key("tasks_by_path").begin_object();
    for (const auto& [name, path] : totals.paths) json_.field(name, path.tasks);
    json_.end_object().key("rules").begin_object();
    for (const auto& [id, counters] : totals.rules) write(id, counters, has_reads);
    json_.end_object().key("damaged").begin_array();
    for (const Damaged& input : totals.damaged)
      json_.begin_object(kOneLine).path("source", input.source).field("reason", input.reason).end_object();
    json_.end_array().field("not_observed", totals.limits()).end_object();
  }

 private:
  void write_paths(const FleetTotals& totals, bool of_home) {
    json_.key("paths").begin_object();
    for (const auto& [name, path] : totals.paths) {
      if (path.ops.empty() || is_within(name, "~") != of_home) continue;
      json_.key(of_home ? relative_to(name, "~") : name).begin_object();
      for (const auto& [op, counters] : path.ops)
        write(op, counters, of_home || totals.tasks_without_opens < totals.tasks);
      json_.end_object();
    }
    json_.end_object();
  }

  void write(std::string_view key, const observe::Counters& counters, bool has_reads) {
    write_fields(json_.key(key).begin_object(kOneLine), counters, has_reads);
    json_.end_object();
  }

  JsonWriter json_;
};

class Csv : public FleetWriter {
 public:
  explicit Csv(Sink sink) : sink_(std::move(sink)) {
    sink_(
        "task,path,op,hits,allowed,denied,succeeded,failed,effects,uncertain_effects,bytes_read,bytes_written,rule,"
        "finding\n");
  }

  void add(const Task& task, const std::string& /*source*/, const Findings& /*findings*/) override {
    const std::string name = observe::csv_text(task.name);
    for (const auto& [key, row] : task.rows) {
      const observe::Counters& sum = row.counters;
      sink_(fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", name, observe::csv_text(key.first), key.second,
                        sum.hits(), sum.allowed(), sum.denied, sum.succeeded, sum.failed, sum.effects,
                        sum.uncertain_effects, task.lacks_opens ? "" : std::to_string(sum.bytes_read),
                        sum.bytes_written, joined(row.rules, " "), finding_name(row.finding)));
    }
  }
  void finish(const FleetTotals& /*totals*/) override {}

 private:
  Sink sink_;
};

}  // namespace

Findings findings_of(const Task& task) {
  Findings findings;
  const auto add = [&](Finding finding, const std::string& path, const TaskRow& row) {
    findings.at(static_cast<size_t>(finding))[path].insert(row.rules.begin(), row.rules.end());
  };
  for (const auto& [key, row] : task.rows) {
    if (row.finding != Finding::none) add(row.finding, key.first, row);
    // A path can be both read and refused: under an `ask` rule, one open may be denied and the next allowed.
    if (row.counters.denied > 0) add(Finding::refused, key.first, row);
  }
  return findings;
}

void FleetTotals::add(const Task& task, const Findings& findings) {
  ++tasks;
  tasks_without_opens += task.lacks_opens ? 1 : 0;
  incomplete_tasks += task.is_incomplete ? 1 : 0;
  const std::string* last = nullptr;
  Path* path = nullptr;
  for (const auto& [key, row] : task.rows) {
    if (last == nullptr || *last != key.first) ++(path = &paths[to_utf8(key.first)])->tasks;
    last = &key.first;
    if (key.second != kGuardedOp && key.second != kConnectOp) path->ops[key.second] += row.counters;
  }
  for (size_t at = 0; at < kFindingCount; ++at) {
    tasks_with.at(at) += findings.at(at).empty() ? 0 : 1;
    for (const auto& [name, ids] : findings.at(at)) ++paths[to_utf8(name)].tasks_with.at(at);
  }
  for (const auto& [id, counters] : task.rules) rules[id] += counters;
}

std::string FleetTotals::headline() const {
  return fmt::format("{}: {} read a secret, {} {} refused something, {} changed a guarded file",
                     count_of(tasks, "task"), with_commas(tasks_with[0]), with_commas(tasks_with[1]),
                     tasks_with[1] == 1 ? "was" : "were", with_commas(tasks_with[2]));
}

std::vector<std::string> FleetTotals::limits() const {
  std::vector<std::string> sentences{"Nothing outside the view is observed."};
  if (tasks_without_opens > 0) {
    sentences.push_back(fmt::format("Opens were not seen in {} (--observe light): there a lookup counts as a read.",
                                    count_of(tasks_without_opens, "task")));
  }
  if (incomplete_tasks > 0) {
    sentences.push_back(fmt::format("Requests may be missing from {}, which ended abruptly or had too many paths.",
                                    count_of(incomplete_tasks, "task")));
  }
  return sentences;
}

std::vector<std::pair<size_t, std::string_view>> FleetTotals::paths_with(Finding finding) const {
  std::vector<std::pair<size_t, std::string_view>> found;
  for (const auto& [name, path] : paths) {
    if (const size_t count = path.tasks_with.at(static_cast<size_t>(finding)); count > 0)
      found.emplace_back(count, name);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& one, const auto& other) { return one.first > other.first; });
  return found;
}

std::unique_ptr<FleetWriter> fleet_table(Sink sink, bool all) {
  return std::make_unique<Table>(std::move(sink), all);
}

std::unique_ptr<FleetWriter> fleet_json(Sink sink) {
  return std::make_unique<JsonReport>(std::move(sink));
}

std::unique_ptr<FleetWriter> fleet_csv(Sink sink) {
  return std::make_unique<Csv>(std::move(sink));
}

}  // namespace stage::pack
