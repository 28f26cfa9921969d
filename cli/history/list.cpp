#include <fmt/core.h>

#include "base/columns.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "data/pinned_base.h"
#include "stager/changes/base_lag.h"
#include "stager/changes/git_report.h"
#include "stager/history/listed_stage.h"

namespace stage::cli {
namespace {

using stager::ListedStage;
using Wait = stager::Activity::Wait;

void write_activity(JsonWriter& json, const ListedStage& listed) {
  const stager::Activity& activity = listed.activity;
  const auto& run = activity.run;
  json.field("running", activity.is_running).field("command", run ? std::optional(run->command) : std::nullopt);
  json.field("waiting", activity.wait != Wait::none).field("last_step", activity.last_step);
  json.field("updated_unix_ms", activity.updated_ms).field("exit_code", run ? run->exit_code : std::nullopt);
  if (!activity.summary) return;
  stager::write_base(json.key("base"), listed.stage, activity.base.get());
  json.key("changes").begin_object(JsonWriter::Layout::one_line).field("files", activity.summary->files());
  json.field("ignored", activity.summary->ignored).field("in_git", activity.summary->in_git);
  json.field("in_home", activity.in_other_projects).end_object();
}

void print_stages_as_json(const std::vector<ListedStage>& stages) {
  JsonWriter json = json_output();
  json.begin_array();
  for (const ListedStage& listed : stages) {
    const bool is_counted = listed.activity.summary.has_value();
    json.begin_object()
        .field("name", listed.stage.name())
        .field("state", listed.state())
        .path("target", listed.stage.workspace())
        .path("upper", listed.stage.directory())
        .field("changed_files", is_counted ? std::optional(listed.activity.count.changed_files) : std::nullopt)
        .field("size_bytes", listed.bytes)
        .field("mounted", listed.mount_point.has_value())
        .field("mount_point", listed.mount_point);
    write_activity(json, listed);
    if (!listed.problem.empty()) json.field("problem", listed.problem);
    json.end_object();
  }
  json.end_array();
}

std::string base_text(const stager::Activity& activity) {
  if (!activity.base) return activity.summary ? "live" : "-";
  const layer::BaseInfo& info = activity.base->info();
  const std::string base = info.kind == layer::BaseKind::snapshot ? "snapshot" : stager::short_id(info.commit);
  return info.branch.empty() ? base : fmt::format("{} from {}", printable(info.branch), base);
}

std::string run_text(const stager::Activity& activity) {
  if (!activity.run) return activity.wait == Wait::for_answer ? "waiting for an answer" : "-";
  const store::Run& run = *activity.run;
  const std::string program =
      shortened(printable(name_of(std::string_view(run.command).substr(0, run.command.find(' ')))), 20);
  if (activity.wait == Wait::for_answer) return program + " waiting for an answer";
  if (activity.wait == Wait::for_user) return program + " waiting for you";
  const std::string ending = run.exit_code           ? fmt::format("exited {}", *run.exit_code)
                             : run.state == "abrupt" ? "ended abruptly"
                                                     : printable(run.state);
  return program + " " + ending;
}

std::string age_text(int64_t unix_ms) {
  const int64_t seconds = std::max<int64_t>(Time::now().unix_ms() - unix_ms, 0) / 1000;
  if (seconds < 100) return fmt::format("{} s", seconds);
  if (seconds < int64_t{100} * 60) return fmt::format("{} min", seconds / 60);
  return seconds < int64_t{48} * 3600 ? fmt::format("{} h", seconds / 3600) : fmt::format("{} d", seconds / 86400);
}

void print_stages(const std::vector<ListedStage>& stages, bool with_workspaces) {
  constexpr size_t kLongestStep = 40;
  std::vector<std::vector<std::string>> rows{
      {"NAME", "STATE", "CHANGES", "BASE", "RUN", "SIZE", "AGE", "LAST STEP", with_workspaces ? "WORKSPACE" : "", ""}};
  for (const ListedStage& listed : stages) {
    const stager::Activity& activity = listed.activity;
    rows.push_back({listed.stage.name(), std::string(listed.state()), activity.changes_text(), base_text(activity),
                    run_text(activity), listed.bytes ? size_text(*listed.bytes) : "-", age_text(activity.updated_ms),
                    shortened(printable(activity.last_step.value_or("-")), kLongestStep),
                    with_workspaces ? printable(listed.stage.workspace()) : "",
                    listed.mount_point && !activity.is_running ? "mounted at " + printable(*listed.mount_point) : ""});
  }
  print(columns(rows, {}, "<<<<<>>"));
  for (const ListedStage& listed : stages) {
    if (!listed.problem.empty()) say(fmt::format("stage '{}': {}", listed.stage.name(), listed.problem));
  }
}

class List : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--all", all_, "The stages of every workspace");
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    const std::string& home = context.stage().home();
    std::vector<ListedStage> stages;
    for (const std::string& workspace : all_ ? store::known_workspaces(home) : std::vector{context.workspace()}) {
      for (const store::Stage& stage : store::stages_of(workspace, home))
        stages.push_back(stager::examine_stage(stage));
    }
    std::erase_if(stages, [](const ListedStage& listed) { return !listed.stage.exists(); });
    if (json_) {
      print_stages_as_json(stages);
    } else if (stages.empty()) {
      say(all_ ? "there are no stages" : printable(context.workspace()) + " has no stages",
          "start one: " + context.command("run"));
      context.tell_of_other_stages();
    } else {
      print_stages(stages, all_);
    }
    return 0;
  }

 private:
  bool all_ = false;
  bool json_ = false;
};

const Registration<List> list_verb("list", Group::manage, "List the stages: what runs, what waits, what has changed");

}  // namespace
}  // namespace stage::cli
