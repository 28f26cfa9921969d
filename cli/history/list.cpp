#include <fmt/core.h>

#include "base/columns.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "control/glance.h"
#include "stager/changes/summary.h"
#include "stager/history/holdings.h"

namespace stage::cli {
namespace {

struct Listed {
  store::Stage stage;
  std::optional<std::string> mount_point;
  std::optional<uint64_t> bytes;
  std::optional<stager::StageCount> count;
  std::string problem;

  std::string_view state() const { return !count ? "unreadable" : count->changes > 0 ? "staged" : "clean"; }
};

// One stage that cannot be read does not hide the others.
Listed examine(const store::Stage& stage) {
  Listed listed{stage};
  try {
    const control::Glance glance = control::glance_at(stage);
    listed.mount_point = glance.mount_point;
    if (glance.problem) listed.problem = glance.problem->what();
    listed.bytes = stager::size_of_stage(stage);
    listed.count = stager::count_changes(stage);
  } catch (const Error& error) {
    listed.problem = error.what();
  }
  return listed;
}

void print_json(const std::vector<Listed>& stages) {
  JsonWriter json = json_output();
  json.begin_array();
  for (const Listed& listed : stages) {
    json.begin_object()
        .field("name", listed.stage.name())
        .field("state", listed.state())
        .path("target", listed.stage.workspace())
        .path("upper", listed.stage.directory())
        .field("changed_files", listed.count ? std::optional(listed.count->changed_files) : std::nullopt)
        .field("size_bytes", listed.bytes)
        .field("mounted", listed.mount_point.has_value())
        .field("mount_point", listed.mount_point);
    if (!listed.problem.empty()) json.field("problem", listed.problem);
    json.end_object();
  }
  json.end_array();
}

void print_table(const std::vector<Listed>& stages, bool with_workspaces) {
  std::vector<std::vector<std::string>> rows{
      {"NAME", "STATE", "CHANGES", "SIZE", with_workspaces ? "WORKSPACE" : "", ""}};
  for (const Listed& listed : stages) {
    rows.push_back(
        {listed.stage.name(), std::string(listed.state()), listed.count ? with_commas(listed.count->changes) : "-",
         listed.bytes ? size_text(*listed.bytes) : "-", with_workspaces ? printable(listed.stage.workspace()) : "",
         listed.mount_point ? "mounted at " + printable(*listed.mount_point) : ""});
  }
  print(columns(rows, {}, "<<>>"));
  for (const Listed& listed : stages) {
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
    std::vector<Listed> stages;
    for (const std::string& workspace : all_ ? store::known_workspaces(home) : std::vector{context.workspace()}) {
      for (const store::Stage& stage : store::stages_of(workspace, home)) stages.push_back(examine(stage));
    }
    std::erase_if(stages, [](const Listed& listed) { return !listed.stage.exists(); });
    if (json_) {
      print_json(stages);
    } else if (stages.empty()) {
      say(all_ ? "there are no stages" : printable(context.workspace()) + " has no stages",
          "start one: " + context.command("run"));
    } else {
      print_table(stages, all_);
    }
    return 0;
  }

 private:
  bool all_ = false;
  bool json_ = false;
};

const Registration<List> registration("list", Group::manage, "List the stages, with size and state");

}  // namespace
}  // namespace stage::cli
