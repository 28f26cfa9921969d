#include "cli/context.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "base/columns.h"
#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"
#include "control/edit_lock.h"
#include "control/mounts.h"
#include "stager/apply/commit/recovery.h"
#include "stager/history/activity.h"
#include "stager/history/relocation.h"
#include "store/discovery.h"
#include "store/stand_in.h"

namespace stage::cli {
namespace {

std::string current_directory() {
  const std::unique_ptr<char, decltype(&free)> path(getcwd(nullptr, 0), &free);
  return path ? path.get() : "";
}

// Finishes or rolls back an interrupted apply. A failure is only a warning, so that the user can still look around and
// unmount. `apply`, `discard` and `undo` try the recovery again, and they do stop if it fails.
void recover_workspace(const store::Stage& stage) {
  try {
    if (const auto outcome = stager::recover(stage)) say(*outcome);
  } catch (const Error& error) {
    say(fmt::format("warning: an interrupted apply or undo has left the workspace halfway: {}", error.what()),
        error.remedy().empty() ? "remove the cause; each stage command tries again" : error.remedy().text());
  }
}

}  // namespace

Context::Context(GlobalOptions options) : options_(std::move(options)), start_directory_(current_directory()) {}

void Context::choose() {
  if (stage_) return;
  if (options_.fresh && options_.name) {
    throw Error("--new picks a name itself, so it cannot go with -s", "drop one of them", ExitCode::usage);
  }
  std::string workspace = absolute(options_.workspace.value_or("."));
  // The mount table is asked first, so that a view whose server has died still names its stage.
  auto view = control::view_holding(normalize(workspace));
  if (!view && options_.workspace) {
    workspace = store::resolve_workspace(workspace, *options_.workspace);
    view = control::view_holding(workspace);
  }
  const auto mounted = view ? store::Stage::at(view->source) : std::nullopt;

  std::string name = "default";
  std::string home = store::state_home();
  if (mounted) {
    view_ = view->mount_point;
    workspace = mounted->workspace();
    name = mounted->name();
    home = mounted->home();
  } else if (!options_.workspace) {
    workspace = store::discover_workspace(start_directory_);
  }
  if (!mounted && !options_.name && !options_.fresh) options_.name = environment_variable("STAGE_NAME");
  stage_.emplace(workspace, options_.fresh ? store::fresh_name(workspace) : options_.name.value_or(name), home);
  check(chdir("/"), "leave the current directory");
  recover_workspace(*stage_);
  control::recover_from_dead_server(*stage_);
  if (warns_of_other_directory_ && !mounted && stager::has_other_directory(*stage_)) {
    say(fmt::format("warning: the stages of {} were made in another directory that had this path",
                    printable(workspace)),
        fmt::format("if that was moved, take them to it: stage -C NEW_DIR move {0}\n"
                    "if they belong here, say so:        stage -C {0} move {0}",
                    shell_quoted(workspace)));
  }
}

const std::string& Context::workspace() {
  return stage().workspace();
}

const store::Stage& Context::stage() {
  choose();
  return *stage_;
}

const store::Stage& Context::stage_to_read() {
  if (stage().name() != "default") return existing_stage();
  if (!stage().exists()) tell_of_other_stages();
  return stage();
}

const store::Stage& Context::stage_to_show() {
  if (stage_to_read().exists() && !exists(workspace()) && !stand_in_) {
    stand_in_ = std::make_shared<store::StandIn>(workspace());
    say(fmt::format("warning: {} is gone, so this is only what the stage itself holds", printable(workspace())),
        "if it was moved: stage -C NEW_DIR move " + shell_quoted(workspace()));
  }
  return stage();
}

const store::Stage& Context::existing_stage() {
  if (stage().exists()) return stage();
  if (options_.fresh) {
    throw Error("--new goes with `run` and `mount`, which make a stage", "name one that exists with -s NAME",
                ExitCode::usage);
  }
  throw Error(fmt::format("{} has no stage named '{}'", printable(workspace()), stage().name()),
              fmt::format("{}see those it has: {}list\nstart this one:   {}", lines_on_other_stages(), command_start(),
                          command("run")));
}

store::Stage Context::existing_sibling(const std::string& name) {
  store::Stage sibling = stage().sibling(name);
  if (sibling.exists()) return sibling;
  throw Error(fmt::format("{} has no stage named '{}'", printable(workspace()), name),
              fmt::format("see those it has: {}list", command_start()));
}

std::string Context::lines_on_other_stages() {
  constexpr size_t kMostNamed = 8;
  std::vector<std::vector<std::string>> rows;
  for (const store::Stage& other : store::stages_of(workspace(), stage().home())) {
    if (other.name() == stage().name() || rows.size() == kMostNamed) continue;
    const stager::Activity activity = stager::activity_of(other);
    if (!activity.holds_something()) continue;
    rows.push_back(
        {fmt::format("'{}' ({}):", other.name(), activity.changes_text()), command_on(other.name(), "status")});
  }
  for (const std::string& old : stager::earlier_paths_of(stage())) {
    rows.push_back({fmt::format("those made when this was {}:", printable(old)),
                    fmt::format("{}move {}", command_start(), shell_quoted(old))});
  }
  return columns(rows);
}

void Context::tell_of_other_stages() {
  if (std::exchange(has_told_of_others_, true)) return;
  if (const std::string lines = lines_on_other_stages(); !lines.empty()) say("there is work in other stages", lines);
}

std::string Context::absolute(const std::string& path) const {
  if (path.starts_with('/')) return path;
  if (start_directory_.empty()) throw Error("the current directory is gone", "cd to one that exists");
  return join(start_directory_, path);
}

std::string Context::prefix() {
  const std::string& root = stage().workspace();
  const std::string& top = view_.empty() ? root : view_;
  if (options_.workspace || !is_within(start_directory_, top)) return "";
  return std::string(relative_to(start_directory_, top));
}

std::string Context::workspace_path(const std::string& argument) {
  if (argument.empty()) throw Error("an empty PATH names nothing", "use . for all that is here", ExitCode::usage);
  const std::string typed =
      normalize(argument.starts_with('/') ? argument : join(join(workspace(), prefix()), argument));
  // The workspace may have been reached through a symlink, so each leading part is tried in its real form.
  std::string head = "/";
  for (const Name name : components_of(typed)) {
    head = join(head, name);
    const std::string real = is_within(typed, workspace()) ? head : real_path(head).value_or(head);
    if (real == workspace() || real == view_) return std::string(relative_to(typed, head));
  }
  if (workspace() == "/") return typed.substr(1);
  throw Error(fmt::format("{} is outside the workspace {}", printable(argument), printable(workspace())),
              "name a path inside it", ExitCode::usage);
}

std::vector<std::string> Context::workspace_paths(const std::vector<std::string>& arguments) {
  std::vector<std::string> paths;
  paths.reserve(arguments.size());
  for (const auto& argument : arguments) paths.push_back(workspace_path(argument));
  return paths;
}

StageChoice Context::choice() const {
  const bool names_stage = options_.name || options_.fresh;
  return {.workspace = options_.workspace ? shell_quoted(*options_.workspace) : "",
          .stage = names_stage && stage_ ? stage_->name() : ""};
}

std::string Context::command_start() const {
  return StageChoice{.workspace = choice().workspace}.command("");
}

std::string Context::command(const std::string& verb) {
  if (options_.name || options_.fresh) choose();
  return choice().command(verb);
}

std::string Context::command_on(const std::string& name, const std::string& verb) const {
  return choice().command(verb, name);
}

bool Context::wants_color(int fd) const {
  if (options_.color != "auto") return options_.color == "always";
  return isatty(fd) == 1 && !environment_variable("NO_COLOR") && environment_variable("TERM") != "dumb";
}

}  // namespace stage::cli
