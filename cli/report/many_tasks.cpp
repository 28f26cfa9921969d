#include "cli/report/many_tasks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "cli/output.h"
#include "cli/report/policy_flags.h"
#include "control/glance.h"
#include "policy/kept_guards.h"
#include "stager/pack/fleet_report.h"

namespace stage::cli {
namespace {

using pack::Task;

struct Input {
  std::string typed;
  std::string name;  // for a task that gives itself none
};

// Each as an id or a class; "warn" is "fs.warn".
std::vector<std::string> rule_names(const std::vector<std::string>& typed) {
  std::vector<std::string> names;
  for (const std::string& word : typed) {
    const std::string& name =
        names.emplace_back(word.starts_with("fs.") || word == pack::kNetworkClass ? word : "fs." + word);
    const auto is_its_class = [&](policy::Class rule_class) {
      const std::string start = fmt::format("fs.{}", name_of(rule_class));
      const std::string own = start + (pack::names_rule(start + ".home", name) ? ".home" : "");
      return pack::names_rule(own, name) && !name.ends_with('.') &&
             name.find_first_not_of("0123456789", own.size() + 1) == std::string::npos;
    };
    if (name == pack::kNetworkClass || name == observe::kStageRule ||
        std::any_of(policy::kClasses.begin(), policy::kClasses.end(), is_its_class)) {
      continue;
    }
    throw Error(fmt::format("'{}' is neither a rule nor a class", printable(word)),
                "name one such as fs.deny.0, or a class such as fs.warn; see: stage policy show", ExitCode::usage);
  }
  return names;
}

std::string without_ending(std::string_view path) {
  for (const std::string_view ending : {".pack", ".json", ".tar.gz", ".tgz"}) {
    if (path.ends_with(ending) && name_of(path) != ending)
      return std::string(path.substr(0, path.size() - ending.size()));
  }
  return std::string(path);
}

// A directory stands for the packs and bundles under it. No symlink in it is followed to another directory.
void add_directory(const std::string& typed, const std::string& path, const std::string& output,
                   std::vector<Input>& inputs) {
  std::vector<DirectoryEntry> entries = list_directory(path);
  std::sort(entries.begin(), entries.end(), [](const auto& one, const auto& other) { return one.name < other.name; });
  for (const DirectoryEntry& entry : entries) {
    const std::string inner = join(path, entry.name);
    struct stat status {};
    if (entry.name.starts_with('.') || lstat(inner.c_str(), &status) != 0 || normalize(inner) == output) continue;
    if (S_ISDIR(status.st_mode)) {
      add_directory(join(typed, entry.name), inner, output, inputs);
    } else if (without_ending(entry.name) != entry.name) {
      inputs.push_back({join(typed, entry.name)});
    }
  }
}

// Files are named without their directories, as far as that tells them apart.
std::vector<Input> inputs_of(const Context& context, const std::vector<std::string>& arguments,
                             const std::string& output) {
  std::vector<Input> inputs;
  for (std::string typed : arguments) {
    const std::string path = context.absolute(typed);
    const size_t before = inputs.size();
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
      inputs.push_back({typed});
      continue;
    }
    while (typed.size() > 1 && typed.ends_with('/')) typed.pop_back();
    add_directory(typed, path, output, inputs);
    if (inputs.size() == before)
      throw Error(fmt::format("{} holds no pack or bundle", printable(typed)),
                  "their names end in .pack, .tar.gz, .tgz or .json");
  }
  StringMap<size_t> uses;
  for (Input& input : inputs) ++uses[input.name = without_ending(name_of(input.typed))];
  for (Input& input : inputs) {
    if (uses[input.name] > 1) input.name = input.typed;
    if (normalize(context.absolute(input.typed)) == output)
      throw Error(fmt::format("{} is an input too", printable(input.typed)), "give -o another file", ExitCode::usage);
  }
  return inputs;
}

std::unique_ptr<pack::FleetWriter> writer_for(const ManyTasks::Request& request) {
  if (request.format == "json") return pack::fleet_json(print);
  if (request.format == "csv") return pack::fleet_csv(print);
  return request.format == "html" ? pack::fleet_page(print, request.all) : pack::fleet_table(print, request.all);
}

// Says which tasks --fail-on is about.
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

class Fleet {
 public:
  Fleet(const ManyTasks::Request& request, std::vector<std::string> paths)
      : request_(request), paths_(std::move(paths)), rules_(rule_names(request.rules)) {}

  void begin(const std::string& output) {
    if (!output.empty()) {
      const Fd file = open_at(AT_FDCWD, output, O_WRONLY | O_CREAT | O_TRUNC, 0666);
      check(dup2(file.get(), STDOUT_FILENO), "write", output);
    }
    writer_ = writer_for(request_);
  }

  // `source` is empty for a stage.
  void add(const std::string& source, const std::string& name, const std::function<Task()>& read) {
    Task task;
    try {
      task = read();
    } catch (const Error& error) {
      if (error.cause() == ELIBACC) throw;
      const bool is_refusal = error.cause() == EBADMSG && !source.empty();
      totals_.damaged.push_back({source.empty() ? "stage " + name : source,
                                 std::string(is_refusal ? "" : "cannot be read: ") + error.what()});
      say(fmt::format("warning: {} {}; it is not counted", printable(totals_.damaged.back().source),
                      totals_.damaged.back().reason));
      return;
    }
    if (task.name.empty()) task.name = name;
    verdict_.add(task);
    std::erase_if(task.rows, [&](const auto& row) { return !selects(row.first.first, row.first.second, row.second); });
    const pack::Findings findings = findings_of(task);
    totals_.add(task, findings);
    writer_->add(task, source, findings);
  }

  int finish(const pack::TaskReader& reader) {
    writer_->finish(totals_);
    flush_results();
    if (request_.format == "csv") {
      for (const std::string& sentence : totals_.limits()) say(sentence);  // CSV has no place for them.
    }
    const int code = verdict_.exit_code(reader);
    return code == 0 && !totals_.damaged.empty() ? static_cast<int>(ExitCode::error) : code;
  }

 private:
  bool selects(const std::string& path, const std::string& op, const pack::TaskRow& row) const {
    const auto passes = [](const auto& wanted, auto test) {
      return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), test);
    };
    const auto has_rule = [&](const std::string& name) {
      if (name == observe::kStageRule) return row.counters.effects + row.counters.uncertain_effects > 0;
      return std::any_of(row.rules.begin(), row.rules.end(),
                         [&](const std::string& id) { return pack::names_rule(name, id); });
    };
    return passes(paths_, [&](const std::string& directory) { return is_within(path, directory); }) &&
           passes(request_.ops, [&](observe::Op each) { return name_of(each) == op; }) && passes(rules_, has_rule);
  }

  const ManyTasks::Request& request_;
  const std::vector<std::string> paths_;
  const std::vector<std::string> rules_;
  std::unique_ptr<pack::FleetWriter> writer_;
  pack::FleetTotals totals_;
  Verdict verdict_;
};

}  // namespace

void ManyTasks::declare(Arguments& arguments) {
  arguments.option("--from", "FILE", from_, "Add up these packs or bundles, or a directory of them");
  arguments.flag("--all-stages", all_stages_, "Add up the workspace's stages");
  arguments.option("--fail-on", "RULE", fail_on_,
                   "Exit 6 if a path under this rule or class was opened, changed or refused");
  limits_.declare(arguments);
}

bool ManyTasks::is_wanted() const {
  rule_names(fail_on_);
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
  const std::vector<Input> inputs = inputs_of(context, files, output);
  const policy::Rules own_rules = PolicyFlags().load(context);
  pack::TaskReader reader(own_rules, rule_names(fail_on_), limits_.limits());
  Fleet fleet(request, from_.empty() ? context.workspace_paths(request.operands) : std::vector<std::string>());
  fleet.begin(output);
  for (const Input& input : inputs)
    fleet.add(input.typed, input.name, [&] { return reader.read_file(context.absolute(input.typed)); });
  if (!all_stages_) return fleet.finish(reader);
  for (const store::Stage& stage : store::stages_of(context.workspace(), context.stage().home())) {
    fleet.add("", stage.name(), [&] {
      if (const auto problem = control::glance_at(stage, control::Counters::flushed).problem) throw Error(*problem);
      policy::Rules rules = own_rules;
      policy::add_kept_guards(rules, stage);
      return reader.read_stage(stage, rules);
    });
  }
  return fleet.finish(reader);
}

int ManyTasks::judge(Context& context, const std::string& mount_id) const {
  if (fail_on_.empty()) return 0;
  const policy::Rules rules = rules_in_force(context);
  pack::TaskReader reader(rules, rule_names(fail_on_), {});
  Verdict verdict;
  verdict.add(reader.read_stage(context.stage(), rules, mount_id));
  return verdict.exit_code(reader);
}

}  // namespace stage::cli
