#include "cli/report/many_tasks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/output.h"
#include "cli/report/policy_flags.h"
#include "stager/pack/fleet.h"

namespace stage::cli {
namespace {

using pack::Task;

std::unique_ptr<pack::FleetWriter> writer_for(const ManyTasks::Request& request) {
  if (request.format == "json") return pack::fleet_json(print);
  if (request.format == "csv") return pack::fleet_csv(print);
  return request.format == "html" ? pack::fleet_page(print, request.all) : pack::fleet_table(print, request.all);
}

// Collects the tasks that hit a --fail-on rule, and turns them into a message and an exit code.
class Verdict {
 public:
  void add(const Task& task) {
    constexpr size_t kMostNamed = 10;
    if (task.failing.empty() || ++tasks_ > kMostNamed) return;
    lines_ +=
        fmt::format("{}{}: {}{}", lines_.empty() ? "" : "\n", printable(task.name), printable(*task.failing.begin()),
                    task.failing.size() > 1 ? fmt::format(" and {} more", with_commas(task.failing.size() - 1)) : "");
  }

  int exit_code(const pack::TaskReader& reader) const {
    if (tasks_ > 0) {
      say(fmt::format("--fail-on: a path under such a rule was opened, changed or refused in {}",
                      count_of(tasks_, "task")),
          lines_);
      return static_cast<int>(ExitCode::rule_hit);
    }
    const std::vector<std::string> unknown = reader.unknown_rules();
    if (unknown.empty()) return 0;
    throw Error(fmt::format("no run had a rule '{}'", unknown.front()), "see those that there are: stage policy show",
                ExitCode::usage);
  }

 private:
  size_t tasks_ = 0;
  std::string lines_;
};

void warn_of_skipped_task(const pack::Damaged& damaged) {
  say(fmt::format("warning: {} {}; it is not counted", printable(damaged.source), damaged.reason));
}

}  // namespace

void ManyTasks::declare(Arguments& arguments) {
  arguments.option("--from", "FILE", from_, "Add up these packs or bundles, or a directory of them");
  arguments.flag("--all-stages", all_stages_, "Add up the workspace's stages");
  arguments.option("--fail-on", "RULE", fail_on_,
                   "Exit 6 if a path under this rule or class was opened, changed or refused");
  limits_.declare(arguments);
}

bool ManyTasks::is_wanted() const {
  pack::rule_names(fail_on_);
  return !from_.empty() || all_stages_;
}

int ManyTasks::report(Context& context, const Request& request) const {
  const bool is_known =
      request.format == "table" || request.format == "json" || request.format == "csv" || request.format == "html";
  if (request.is_of_one_stage || !is_known) {
    throw Error(fmt::format("{} is for a report on one stage",
                            is_known ? "each of --run, --events and --home" : "--format " + request.format),
                "drop it, or unpack the one that you mean", ExitCode::usage);
  }
  const std::string output =
      request.output && request.output != "-" ? normalize(context.absolute(*request.output)) : "";
  std::vector<std::string> files = from_;
  if (!from_.empty()) files.insert(files.end(), request.operands.begin(), request.operands.end());
  const auto absolute = [&](const std::string& typed) { return context.absolute(typed); };
  const std::vector<pack::FleetInput> inputs = pack::find_inputs(files, absolute, output);
  const policy::Rules own_rules = PolicyFlags().load(context);
  pack::TaskReader reader(own_rules, pack::rule_names(fail_on_), limits_.limits());
  pack::RowFilter filter{from_.empty() ? context.workspace_paths(request.operands) : std::vector<std::string>(),
                         request.ops, pack::rule_names(request.rules)};
  if (!output.empty()) redirect_output(output);
  Verdict verdict;
  pack::Fleet fleet(reader, std::move(filter), writer_for(request),
                    {[&](const Task& task) { verdict.add(task); }, warn_of_skipped_task});
  for (const pack::FleetInput& input : inputs) fleet.add_file(input, context.absolute(input.typed));
  if (all_stages_) {
    for (const store::Stage& stage : store::stages_of(context.workspace(), context.stage().home()))
      fleet.add_stage(stage, own_rules);
  }
  const pack::FleetTotals& totals = fleet.finish();
  flush_results();
  if (request.format == "csv") {
    for (const std::string& sentence : totals.limits()) say(sentence);  // CSV has no place for the caveats.
  }
  const int code = verdict.exit_code(reader);
  return code == 0 && !totals.damaged.empty() ? static_cast<int>(ExitCode::error) : code;
}

int ManyTasks::judge(Context& context, const std::string& mount_id) const {
  if (fail_on_.empty()) return 0;
  const policy::Rules rules = rules_in_force(context);
  pack::TaskReader reader(rules, pack::rule_names(fail_on_), {});
  Verdict verdict;
  verdict.add(reader.read_stage(context.stage(), rules, mount_id));
  return verdict.exit_code(reader);
}

}  // namespace stage::cli
