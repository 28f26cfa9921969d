#include "cli/review/status_home.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/style.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/review/status_text.h"
#include "home/home_paths.h"
#include "stager/changes/changes_json.h"
#include "stager/changes/summary.h"

namespace stage::cli {
namespace {

using store::Volume;

}  // namespace

std::vector<std::string> home_paths(Context& context, const std::vector<std::string>& arguments) {
  const std::string root =
      home::layer_root(context.stage()).value_or(resolve_what_exists(environment_variable("HOME").value_or("/")));
  std::vector<std::string> paths;
  for (const std::string& argument : arguments) {
    const std::string typed = normalize(context.absolute(argument));
    const std::string path =
        typed == "/" ? typed : join(resolve_what_exists(std::string(parent_of(typed))), name_of(typed));
    if (!is_within(path, root) && real_path(typed) != root) {
      throw Error(fmt::format("{} is outside the home directory {}", printable(typed), printable(root)),
                  "with --home, name a path such as ~/.cache", ExitCode::usage);
    }
    paths.emplace_back(is_within(path, root) ? relative_to(path, root) : "");
  }
  return paths;
}

std::string describe(const stager::HomeWork& work) {
  return work.is_directory ? fmt::format("{} ({})", home::shown_in_home(work.path), count_of(work.changes, "change"))
                           : home::shown_in_home(work.path);
}

std::string way_out(const Context& context, const std::string& stage, const stager::HomeWork& work) {
  const std::string path = home::typed_in_home(work.path);
  return context.command_on(
      stage, work.is_directory ? fmt::format("run --also {} -- true", path) : fmt::format("run -- cp {} .", path));
}

void write_home_work(JsonWriter& json, const std::vector<stager::HomeWork>& work) {
  json.begin_array();
  for (const stager::HomeWork& each : work)
    json.begin_object(JsonWriter::Layout::one_line).path("path", each.path).field("changes", each.changes).end_object();
  json.end_array();
}

void print_home_status(Context& context, bool all, bool as_json) {
  const store::Stage& stage = context.stage_to_read();
  const auto root = home::layer_root(stage);
  std::optional<layer::Snapshot> snapshot;
  const stager::Changes changes =
      root ? stager::find_home_changes(snapshot.emplace(stage, Volume::home)) : stager::Changes();
  const std::vector<stager::HomeWork> work = stager::find_home_work(stage);
  if (snapshot && snapshot->damage()) say("warning: " + *snapshot->damage());
  if (as_json) {
    JsonWriter json = json_output();
    json.begin_object().field("name", stage.name());
    root ? json.path("target", *root) : json.field("target", std::nullopt);
    write_home_work(json.key("home_work"), work);
    write_changes(json.key("changes"), changes);
    json.end_object();
    return;
  }
  const bool color = context.wants_color(STDOUT_FILENO);
  const stager::Summary summary = stager::summarize(changes);
  print(fmt::format("Stage {} over {}: {}\n", styled(Style::bold, stage.name(), color),
                    printable(root.value_or("$HOME")), summary.total() == 0 ? "clean, no changes" : summary.text()));
  if (summary.total() == 0) return;
  print(fmt::format("\n{}\n{}", styled(Style::bold, "Changes, which later runs see and apply never takes:", color),
                    list_changes(changes, snapshot->workspace(), {all, color})));
  print("\n");
  for (const stager::HomeWork& each : work)
    print(fmt::format("Get {} out: {}\n", describe(each), way_out(context, stage.name(), each)));
  print(fmt::format("Drop them: {}\n", context.command("discard --home [PATH...]")));
}

}  // namespace stage::cli
