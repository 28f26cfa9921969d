#include "cli/review/status_home.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/style.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/review/status_text.h"
#include "stager/changes/changes_json.h"
#include "stager/changes/summary.h"
#include "stager/run/sharing.h"

namespace stage::cli {
namespace {

using store::Volume;

std::optional<std::string> inside_home(const std::string& path) {
  const auto home = real_path(environment_variable("HOME").value_or(""));
  return home && *home != "/" && is_within(path, *home) ? std::optional(std::string(relative_to(path, *home)))
                                                        : std::nullopt;
}

std::optional<std::string> home_of(const store::Stage& stage) {
  const auto root = stage.exists() ? stage.root(Volume::home) : std::nullopt;
  return root && exists(*root) ? root : std::nullopt;
}

struct Conversation {
  std::string path;
  std::string profile;
};

// What agents have saved in the layer, and nothing will carry when the stage goes.
struct AgentFiles {
  // A conversation or a login from a run without the agent's profile, as from a shell.
  std::optional<Conversation> unshared;
  // Tokens and databases among their secrets, which never reach the real home.
  std::vector<std::string> secrets;
};

// The other secrets are settings, which agents rewrite at every start.
bool holds_tokens_or_talk(std::string_view path) {
  constexpr std::array kParts{"auth", "token", "secret", "credentials"};
  return path.ends_with(".db") ||
         std::ranges::any_of(kParts, [&](const char* part) { return path.find(part) != std::string_view::npos; });
}

AgentFiles agent_files(const store::Stage& stage) {
  AgentFiles found;
  const auto root = home_of(stage);
  if (!root) return found;
  const home::Sharing shared = home::shared_so_far(stage);
  std::vector<std::pair<std::string, home::Sharing>> agents;
  std::vector<std::string> secrets;
  for (const run::Profile& profile : run::known_profiles()) {
    agents.emplace_back(profile.name, run::sharing_of(profile, *root));
    for (const std::string& secret : profile.secrets) secrets.push_back(resolve_what_exists(secret));
  }
  const auto visit = [&](const std::string& path, const layer::Record& record) {
    if (!record.is_file() || record.borrows() || record.attributes.size == 0) return;
    if (shared.kind_of(path, false) != home::Sharing::Kind::none) return;
    const std::string real = join(*root, path);
    for (const auto& [name, sharing] : agents) {
      const home::Sharing::Kind kind = sharing.kind_of(path, false);
      if (kind != home::Sharing::Kind::none && kind != home::Sharing::Kind::lock) found.unshared = {real, name};
    }
    const auto covers = [&](const std::string& secret) { return real.starts_with(secret); };
    if (holds_tokens_or_talk(path) && std::ranges::any_of(secrets, covers))
      found.secrets.push_back(shown_in_home(real));
  };
  const auto look = [&](layer::State& stored, const layer::Snapshot& /*snapshot*/) {
    layer::for_each_entry(std::exchange(stored, {}), visit);
  };
  const layer::Snapshot snapshot(stage, Volume::home, std::nullopt, look);
  return found;
}

}  // namespace

std::string shown_in_home(const std::string& path) {
  const auto inner = inside_home(path);
  return printable(inner ? join("~", *inner) : path);
}

std::string typed_in_home(const std::string& path) {
  const auto inner = inside_home(path);
  return inner && !inner->empty() ? "~/" + shell_quoted(*inner) : shell_quoted(path);
}

std::vector<std::string> home_paths(Context& context, const std::vector<std::string>& arguments) {
  const std::string root =
      home_of(context.stage()).value_or(resolve_what_exists(environment_variable("HOME").value_or("/")));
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
  return work.is_directory ? fmt::format("{} ({})", shown_in_home(work.path), count_of(work.changes, "change"))
                           : shown_in_home(work.path);
}

std::string way_out(const Context& context, const std::string& stage, const stager::HomeWork& work) {
  const std::string path = typed_in_home(work.path);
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
  const auto root = home_of(stage);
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

std::vector<std::string> require_nothing_lost_in_home(const Context& context, const store::Stage& stage,
                                                      const std::string& forced) {
  std::vector<stager::HomeWork> work;
  AgentFiles files;
  try {
    work = stager::find_home_work(stage);
    files = agent_files(stage);
  } catch (const Error& error) {
    throw Error(fmt::format("stage '{}' may have work in its layer over $HOME, and was not removed: {}", stage.name(),
                            error.what()),
                forced);
  }
  std::vector<std::string> others = std::move(files.secrets);
  const std::optional<Conversation>& conversation = files.unshared;
  std::string names;
  std::string remedies;
  for (const stager::HomeWork& each : work) {
    if (!each.is_project) {
      others.push_back(describe(each));
      continue;
    }
    add_to_list(names, describe(each));
    remedies += fmt::format("get it out:        {}\n", way_out(context, stage.name(), each));
  }
  if (!names.empty()) {
    throw Error(fmt::format("stage '{}' holds the only copy of work in {}; nothing was removed", stage.name(), names),
                fmt::format("see it:            {}\n{}{}", context.command_on(stage.name(), "status --home"), remedies,
                            forced));
  }
  if (!conversation) return others;
  throw Error(fmt::format("stage '{}' holds the only copy of what {} saved in {}; nothing was removed", stage.name(),
                          printable(conversation->profile), shown_in_home(conversation->path)),
              fmt::format("keep it:           {}\n{}",
                          context.command_on(stage.name(), fmt::format("run --profile {} -- true",
                                                                       shell_quoted(conversation->profile))),
                          forced));
}

std::vector<std::string> what_goes_in_home(const store::Stage& stage) {
  std::vector<std::string> lost;
  try {
    for (const stager::HomeWork& each : stager::find_home_work(stage)) lost.push_back(describe(each));
    const AgentFiles files = agent_files(stage);
    lost.insert(lost.end(), files.secrets.begin(), files.secrets.end());
    if (files.unshared) lost.push_back(shown_in_home(files.unshared->path));
  } catch (const Error& error) {
    lost.push_back(fmt::format("whatever could not be read: {}", error.what()));
  }
  return lost;
}

}  // namespace stage::cli
