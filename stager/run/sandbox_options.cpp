#include "stager/run/sandbox_options.h"

#include <fmt/core.h>
#include <unistd.h>

#include <string_view>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/landlock.h"
#include "sandbox/ssh_agent.h"
#include "stager/run/own_config.h"

namespace stage::run {
namespace {

using sandbox::Isolation;

using sandbox::Network;

[[noreturn]] void cannot_honour(const Settings& settings, std::string_view option, std::string remedy) {
  throw Error(fmt::format("--isolation {} cannot honour {}", name_of(settings.isolation), option), std::move(remedy),
              ExitCode::usage);
}

void check_level(const Settings& settings, const std::string& workspace) {
  const std::string remedy = "drop it, or use --isolation namespace";
  if (settings.limits.contains(sandbox::Resource::procs)) {
    if (settings.isolation != Isolation::namespaces) cannot_honour(settings, "--limit procs", remedy);
    if (getuid() == 0) {
      throw Error("--limit procs cannot be honoured for root, whom the kernel exempts from it",
                  "run as an ordinary user, or under: systemd-run --scope -p TasksMax=N", ExitCode::usage);
    }
  }
  if (settings.isolation == Isolation::namespaces) return;
  for (const std::string& path : settings.writable) {
    if (is_within(path, workspace)) cannot_honour(settings, "--rw inside the workspace", remedy);
  }
  if (settings.isolation != Isolation::none) return;
  if (!settings.readable.empty()) cannot_honour(settings, "--ro", remedy);
  if (!settings.hidden.empty()) cannot_honour(settings, "--hide", remedy);
}

bool names_proxy(const sandbox::Environment& environment) {
  for (const char* key : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    if (environment.value(key) || environment.value(lower_case(key))) return true;
  }
  return false;
}

Occasion occasion_of(const SandboxOptions& options, std::vector<std::string> command) {
  return {.command = std::move(command),
          .isolation = options.isolation,
          .sets_network = options.network.has_value(),
          .environment = options.environment,
          .without_checkpoints = options.without_checkpoints};
}

Settings settings_over(const SandboxOptions& options, Settings settings, const Invoker& invoker) {
  if (options.isolation) settings.set("isolation", *options.isolation);
  if (options.network) settings.set("net", *options.network);
  if (options.timeout) settings.set("timeout", *options.timeout);
  if (options.inherit_environment) settings.inherit_environment = true;
  for (const auto& host : options.hosts) settings.set("allow-host", host);
  for (const auto& ports : options.published) settings.set("publish", ports);
  for (const auto& target : options.forwarded) settings.set("forward", target);
  if (options.ssh_agent) settings.set("ssh-agent", "true");
  for (const auto& assignment : options.environment) settings.set("env", assignment);
  for (const auto& limit : options.limits) settings.set("limit", limit);
  const auto set_paths = [&](std::string_view option, const std::vector<std::string>& paths) {
    for (const auto& path : paths) {
      if (path.empty()) throw Error(fmt::format("--{} names no path", option), "give it one", ExitCode::usage);
      settings.set(option, invoker.absolute(path));
    }
  };
  set_paths("ro", options.readable);
  set_paths("rw", options.writable);
  set_paths("hide", options.hidden);
  return settings;
}

Network network_for(const SandboxOptions& options, const Settings& settings) {
  if (options.network && !options.hosts.empty() && settings.network == Network::host) {
    throw Error("--allow-host cannot be honoured with --net host, which filters nothing", "drop one of them",
                ExitCode::usage);
  }
  const bool is_filtered = !options.hosts.empty() || (!settings.hosts.empty() && !settings.network);
  if (settings.isolation == Isolation::none) {
    if (!options.hosts.empty() || settings.network == Network::none) {
      cannot_honour(settings, options.hosts.empty() ? "--net none" : "--allow-host",
                    "drop it, or use --isolation namespace");
    }
    return Network::host;
  }
  if (is_filtered && settings.isolation == Isolation::landlock) {
    cannot_honour(settings, options.hosts.empty() ? "the profile's allowed hosts" : "--allow-host",
                  "open the whole network with --net host, or use --isolation namespace");
  }
  return is_filtered ? Network::proxy : settings.network.value_or(Network::none);
}

void set_openings(const SandboxOptions& options, RunRequest& request, const Settings& settings) {
  sandbox::Plan& plan = request.plan;
  plan.say = request.say;
  plan.refuses_user_namespaces = sandbox::host_restricts_user_namespaces();
  plan.openings = settings.openings;
  if (plan.network == Network::proxy) plan.hosts = settings.hosts;
  // The user's own proxy is out of reach inside, so a variable that names it must lead to ours.
  if (plan.network == Network::proxy || (plan.has_own_network() && names_proxy(request.environment))) {
    request.environment.inject_proxy(plan.hosts);
  }
  if (plan.network == Network::host) {
    if (!options.published.empty() || !options.forwarded.empty()) {
      throw Error(fmt::format("{} cannot be honoured with {}, where the command's ports are the host's already",
                              options.published.empty() ? "--forward" : "--publish",
                              plan.isolation == Isolation::none ? "--isolation none" : "--net host"),
                  "drop one of them", ExitCode::usage);
    }
    plan.openings = {.ssh_agent = plan.openings.ssh_agent};
  } else if (!plan.has_own_network() && !(plan.openings.published.empty() && plan.openings.forwarded.empty())) {
    cannot_honour(settings, plan.openings.published.empty() ? "--forward" : "--publish",
                  "open the whole network with --net host, or use --isolation namespace");
  }
  if (!plan.openings.ssh_agent) return;
  if (plan.isolation == Isolation::landlock && sandbox::landlock_version() < sandbox::kLandlockSockets) {
    cannot_honour(settings, "--ssh-agent before Linux 7.1", "drop it, or use --isolation namespace");
  }
  plan.ssh_agent = sandbox::find_ssh_agent();
}

}  // namespace

Profile profile_named(const std::string& name, const Invoker& invoker, const Occasion& occasion) {
  const std::string wanted = is_profile_path(name) ? invoker.absolute(name) : name;
  auto profile =
      load_profile(name == "none" ? std::nullopt : std::optional(wanted), invoker.stage.workspace(), occasion);
  if (profile) return std::move(*profile);
  throw Error(
      fmt::format("there is no profile named '{}'", printable(name)),
      fmt::format("name one of {}, or write ~/.config/stage/profiles/NAME.json", printable(joined(profile_names()))),
      ExitCode::usage);
}

Profile profile_for(const SandboxOptions& options, const std::vector<std::string>& command, const Invoker& invoker) {
  const Occasion occasion = occasion_of(options, command);
  if (options.profile) return profile_named(*options.profile, invoker, occasion);
  auto profile = load_profile(std::string(name_of(command.front())), invoker.stage.workspace(), occasion);
  return profile ? std::move(*profile) : default_profile(options, invoker);
}

Profile default_profile(const SandboxOptions& options, const Invoker& invoker) {
  return profile_named("none", invoker, occasion_of(options, {""}));
}

RunRequest make_request(const SandboxOptions& options, const Invoker& invoker, std::vector<std::string> command,
                        Profile profile, control::ViewOptions view, std::vector<Also> also) {
  Settings settings = settings_over(options, profile.settings, invoker);
  check_level(settings, invoker.stage.workspace());
  protect_own_config(settings, profile);
  // The notice at the start of a run names the profile's isolation unless that is the default. With --isolation the
  // profile's does not apply, so it must not be named.
  if (options.isolation) profile.settings.isolation = sandbox::Isolation::namespaces;
  RunRequest request{
      .plan = {.isolation = settings.isolation,
               .network = network_for(options, settings),
               .limits = settings.limits,
               .timeout_ms = settings.timeout_ms,
               .command = std::move(command)},
      .environment = sandbox::Environment(settings.inherit_environment),
      .prefix = invoker.prefix,
      .view = std::move(view),
      .also = std::move(also),
      .profile = std::move(profile),
      .say = invoker.say,
  };
  for (const auto& assignment : settings.environment) request.environment.project(assignment);
  set_openings(options, request, settings);
  for (const auto& input : options.inputs) request.inputs.push_back(open_input(input, invoker.absolute));
  lay_out(request, settings, invoker.stage);
  return request;
}

}  // namespace stage::run
