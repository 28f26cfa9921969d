#include "stager/run/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "control/protocol.h"
#include "home/tokens.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/launcher.h"
#include "stager/git/signing.h"
#include "stager/run/inside.h"
#include "stager/run/live_run.h"

namespace stage::run {
namespace {

using sandbox::Place;
using Kind = Place::Kind;

// A volume keeps the rules of the run that mounted it, so a later run must ask for the same.
std::string mount_volume(const store::Stage& stage, control::Client& client, store::Volume volume, const Place& place,
                         const policy::Rules& rules, const std::string& scratch) {
  const std::string wanted = encode_message({place.path, policy::encode_rules(rules)});
  const Fd note = open_at(AT_FDCWD, join(scratch, name_of(volume)), O_RDWR | O_CREAT);
  lock_file(note.get(), LockMode::exclusive);
  const std::string mounted = read_to_end(note.get());
  if (mounted.empty()) {
    write_all(note.get(), wanted);
  } else if (mounted != wanted) {
    throw Error(fmt::format("stage '{}' is in use with another {} directory, or other paths hidden in it, so this run "
                            "cannot join it",
                            stage.name(), name_of(volume)),
                "give the same --hide, --ro and --also as the first run, or work beside it: stage run --new ...");
  }
  return client.mount_volume(volume, place.path, rules);
}

bool shares(const RunRequest& request) {
  return request.layout.find(Kind::home) != nullptr &&
         (request.sharing.has_paths() || !request.sharing.secrets.empty());
}

// Outside the home view no server can leave out the tokens, so a copy without them is mounted over the file.
void show_settings(sandbox::Places& places, const sandbox::Layout& layout, const std::string& stem) {
  for (Place& place : places) {
    if (place.kind != Kind::hidden || std::ranges::count(layout.with_tokens, place.path) == 0) continue;
    const auto settings = home::read_without_tokens(place.path);
    if (!settings) continue;
    place = {place.path, Kind::readable, fmt::format("{}.{}", stem, &place - places.data()), false};
    replace_file(place.source, *settings, false);
  }
}

sandbox::Layout with_sources(const store::Stage& stage, Attachment& attachment, const std::list<AlsoRun>& also,
                             const RunRequest& request, const std::string& scratch) {
  sandbox::Layout layout = request.layout;
  for (Place& place : layout.places) {
    if (place.kind == Kind::workspace) {
      place.source = attachment.server.mount_point;
    } else if (place.kind == Kind::home) {
      place.source = mount_volume(stage, attachment.client, store::Volume::home, place, request.home_rules, scratch);
      if (shares(request))
        attachment.client.call(control::encode_request(control::request::Share{encode(request.sharing)}));
    } else if (place.kind == Kind::also) {
      const auto is_there = [&](const AlsoRun& run) { return run.stage().workspace() == place.path; };
      place.source = std::ranges::find_if(also, is_there)->mount_point();
    } else if (place.kind == Kind::git) {
      place.source = mount_volume(stage, attachment.client, store::Volume::git, place, request.git_rules, scratch);
    } else if (place.kind == Kind::temporary) {
      place.source = join(scratch, "tmp");
      make_directories(place.source);
    }
  }
  return layout;
}

void show_file(sandbox::Places& places, const std::string& path) {
  if (is_out_of_sight(places, path)) put_place(places, {path, Kind::readable, path, false});
}

// Makes `stage` itself available in the sandbox, so that an agent's hooks can call it, by name or by the path that the
// user knows.
void offer_own_program(sandbox::Plan& plan, sandbox::Environment& environment) {
  const std::string program = sandbox::own_program();
  const auto by_name = find_on_path("stage");
  const bool is_on_path =
      by_name && real_path(*by_name) == program && (*by_name == program || !is_out_of_sight(plan.places, *by_name));
  show_file(plan.places, program);
  if (is_on_path) return;
  const bool has_mounts = plan.isolation == sandbox::Isolation::namespaces;
  environment.inject("PATH", fmt::format("{}:{}", environment.value("PATH").value_or("/usr/local/bin:/usr/bin:/bin"),
                                         has_mounts ? sandbox::kOwnDirectory : parent_of(program)));
}

void place_in_namespace(Placement& placement, const sandbox::Layout& layout, RunRequest& request) {
  sandbox::Plan& plan = placement.plan;
  sandbox::Environment& environment = request.environment;
  plan.places = layout.places;
  show_settings(plan.places, layout, placement.checkpoint_socket + ".settings");
  const std::string socket = join(sandbox::kOwnDirectory, "checkpoint.sock");
  put_place(plan.places, {socket, Kind::writable, placement.checkpoint_socket, false});
  environment.inject(kSandboxVariable, socket);
  if (environment.inherits() && environment.value("TMPDIR")) environment.inject("TMPDIR", "/tmp");
  // If $HOME leads through a symlink that the sandbox hides, use the real path instead.
  const std::string home = environment.value("HOME").value_or("");
  if (home.starts_with('/') && real_path(home) == request.home && is_out_of_sight(plan.places, home)) {
    environment.inject("HOME", request.home);
  }
}

void place_on_host(Placement& placement, const sandbox::Layout& layout, RunRequest& request) {
  sandbox::Plan& plan = placement.plan;
  sandbox::Environment& environment = request.environment;
  plan.places = without_mounts(layout);
  put_place(plan.places, {placement.checkpoint_socket, Kind::writable, placement.checkpoint_socket, false});
  environment.inject(kSandboxVariable, placement.checkpoint_socket);
  if (const Place* temporary = layout.find(Kind::temporary)) environment.inject("TMPDIR", temporary->source);
  if (const Place* around = request.home.empty() ? nullptr : &place_of(layout.places, request.home);
      around != nullptr && around->is_view()) {
    environment.inject("HOME", join(around->source, relative_to(request.home, around->path)));
  }
}

}  // namespace

void stop_sharing(Attachment& attachment, const RunRequest& request) {
  if (shares(request)) attachment.client.call(control::encode_request(control::request::Share{}));
}

Placement place(const store::Stage& stage, Attachment& attachment, const std::list<AlsoRun>& also, RunRequest& request,
                const std::string& run_id) {
  const std::string scratch = attachment.client.temporary_directory();
  const sandbox::Layout layout = with_sources(stage, attachment, also, request, scratch);
  Placement placement{request.plan, join(scratch, run_id + ".sock")};
  sandbox::Plan& plan = placement.plan;
  const bool has_mounts = plan.isolation == sandbox::Isolation::namespaces;
  (has_mounts ? place_in_namespace : place_on_host)(placement, layout, request);
  const std::string& workspace = has_mounts ? stage.workspace() : attachment.server.mount_point;
  plan.directory = join(workspace, request.prefix);
  name_own_stage(request.environment, stage, workspace);
  offer_own_program(plan, request.environment);
  // The user's keys are out of reach, so signing could only fail. `land --sign` does it later.
  for (const std::string& key : stager::signing_settings(stage.workspace()))
    request.environment.set_in_git(key, "false");
  // /etc/resolv.conf is often a symlink into /run, which the sandbox hides. With the host's network, its target must be
  // visible.
  if (const auto resolver = plan.network == sandbox::Network::host ? real_path("/etc/resolv.conf") : std::nullopt) {
    show_file(plan.places, *resolver);
  }
  plan.is_watched = attachment.server.watchers > 0;
  prepare_live_run(plan, request.environment, stage, request.home, run_id);
  if (request.environment.value("PWD")) request.environment.inject("PWD", plan.directory);
  plan.environment = request.environment.assignments();
  plan.canary = stage.file("lock");
  return placement;
}

}  // namespace stage::run
