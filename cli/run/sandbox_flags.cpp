#include "cli/run/sandbox_flags.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/output.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/landlock.h"
#include "sandbox/ssh_agent.h"
#include "stager/run/own_config.h"

namespace stage::cli {
namespace {

using sandbox::Isolation;
using sandbox::Network;

[[noreturn]] void refuse(const run::Settings& settings, std::string_view option, std::string remedy) {
  throw Error(fmt::format("--isolation {} cannot honour {}", name_of(settings.isolation), option), std::move(remedy),
              ExitCode::usage);
}

void check_level(const run::Settings& settings, const std::string& workspace) {
  const std::string remedy = "drop it, or use --isolation namespace";
  if (settings.limits.contains(sandbox::Resource::procs)) {
    if (settings.isolation != Isolation::namespaces) refuse(settings, "--limit procs", remedy);
    if (getuid() == 0) {
      throw Error("--limit procs cannot be honoured for root, whom the kernel exempts from it",
                  "run as an ordinary user, or under: systemd-run --scope -p TasksMax=N", ExitCode::usage);
    }
  }
  if (settings.isolation == Isolation::namespaces) return;
  for (const std::string& path : settings.writable) {
    if (is_within(path, workspace)) refuse(settings, "--rw inside the workspace", remedy);
  }
  if (settings.isolation != Isolation::none) return;
  if (!settings.readable.empty()) refuse(settings, "--ro", remedy);
  if (!settings.hidden.empty()) refuse(settings, "--hide", remedy);
}

bool names_proxy(const sandbox::Environment& environment) {
  for (const char* key : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    if (environment.value(key) || environment.value(lower_case(key))) return true;
  }
  return false;
}

}  // namespace

std::string listed_profiles() {
  return joined(run::profile_names());
}

run::Profile profile_named(const std::string& name, Context& context, const run::Occasion& occasion) {
  const std::string wanted = run::is_profile_path(name) ? context.absolute(name) : name;
  auto profile =
      run::load_profile(name == "none" ? std::nullopt : std::optional(wanted), context.workspace(), occasion);
  if (profile) return std::move(*profile);
  throw Error(fmt::format("there is no profile named '{}'", printable(name)),
              fmt::format("name one of {}, or write ~/.config/stage/profiles/NAME.json", printable(listed_profiles())),
              ExitCode::usage);
}

void SandboxFlags::declare(Arguments& arguments) {
  arguments.option("--isolation", "namespace|landlock|none", isolation_, "How to confine the command (namespace)");
  arguments.option("--profile", "NAME", profile_, "An agent's options: a name, a file, or none (else by CMD's name)");
  arguments.flag("--no-checkpoints", without_checkpoints_, "Do not have the agent checkpoint each of its steps");
  arguments.option("--allow-host", "HOST[:PORT]", hosts_,
                   "Let the command reach a host, *.DOMAIN, or a set such as @npm");
  arguments.option("--publish", "[HOST_PORT:]PORT", published_, "Make a port inside reachable on the host's loopback");
  arguments.option("--forward", "[HOST:]PORT", forwarded_, "Make a port of the host appear on the sandbox's loopback");
  arguments.flag("--ssh-agent", ssh_agent_, "Let the command sign with the keys of your ssh agent");
  arguments.option("--net", "none|host", network_, "No network, or all of the host's");
  arguments.option("--env", "KEY[=VALUE]", environment_, "Pass on, or set, an environment variable");
  arguments.flag("--inherit-env", inherit_environment_, "Pass on the whole environment");
  arguments.option("--ro", "PATH", readable_, "Show a path of the host, read-only");
  arguments.option("--rw", "PATH", writable_, "Let the command change a path of the host; it is not staged");
  arguments.option("--hide", "PATH", hidden_, "Hide a path");
  arguments.option("--put", "NAME=FILE", inputs_, "Copy FILE into the view as NAME before the start");
  arguments.option("--timeout", "TIME", timeout_, "End the command after this long, as 90, 500ms or 10m");
  arguments.option("--limit", "memory|cpu|files|procs=N", limits_, "Limit a resource");
}

run::Occasion SandboxFlags::occasion_of(std::vector<std::string> command) const {
  return {.command = std::move(command),
          .isolation = isolation_,
          .sets_network = network_.has_value(),
          .environment = environment_,
          .without_checkpoints = without_checkpoints_};
}

run::Profile SandboxFlags::profile_for(const std::vector<std::string>& command, Context& context) const {
  const run::Occasion occasion = occasion_of(command);
  if (profile_) return profile_named(*profile_, context, occasion);
  auto profile = run::load_profile(std::string(name_of(command.front())), context.workspace(), occasion);
  return profile ? std::move(*profile) : defaults(context);
}

run::Profile SandboxFlags::defaults(Context& context) const {
  return profile_named("none", context, occasion_of({""}));
}

run::Settings SandboxFlags::settings_over(run::Settings settings, const Context& context) const {
  if (isolation_) settings.set("isolation", *isolation_);
  if (network_) settings.set("net", *network_);
  if (timeout_) settings.set("timeout", *timeout_);
  if (inherit_environment_) settings.inherit_environment = true;
  for (const auto& host : hosts_) settings.set("allow-host", host);
  for (const auto& ports : published_) settings.set("publish", ports);
  for (const auto& target : forwarded_) settings.set("forward", target);
  if (ssh_agent_) settings.set("ssh-agent", "true");
  for (const auto& assignment : environment_) settings.set("env", assignment);
  for (const auto& limit : limits_) settings.set("limit", limit);
  const auto set_paths = [&](std::string_view option, const std::vector<std::string>& paths) {
    for (const auto& path : paths) {
      if (path.empty()) throw Error(fmt::format("--{} names no path", option), "give it one", ExitCode::usage);
      settings.set(option, context.absolute(path));
    }
  };
  set_paths("ro", readable_);
  set_paths("rw", writable_);
  set_paths("hide", hidden_);
  return settings;
}

Network SandboxFlags::network_for(const run::Settings& settings) const {
  if (network_ && !hosts_.empty() && settings.network == Network::host) {
    throw Error("--allow-host cannot be honoured with --net host, which filters nothing", "drop one of them",
                ExitCode::usage);
  }
  const bool is_filtered = !hosts_.empty() || (!settings.hosts.empty() && !settings.network);
  if (settings.isolation == Isolation::none) {
    if (!hosts_.empty() || settings.network == Network::none) {
      refuse(settings, hosts_.empty() ? "--net none" : "--allow-host", "drop it, or use --isolation namespace");
    }
    return Network::host;
  }
  if (is_filtered && settings.isolation == Isolation::landlock) {
    refuse(settings, hosts_.empty() ? "the profile's allowed hosts" : "--allow-host",
           "open the whole network with --net host, or use --isolation namespace");
  }
  return is_filtered ? Network::proxy : settings.network.value_or(Network::none);
}

void SandboxFlags::set_openings(run::RunRequest& request, const run::Settings& settings) const {
  sandbox::Plan& plan = request.plan;
  plan.say = say;
  plan.refuses_user_namespaces = sandbox::host_restricts_user_namespaces();
  plan.openings = settings.openings;
  if (plan.network == Network::proxy) plan.hosts = settings.hosts;
  // The user's own proxy is out of reach inside, so a variable that names it must lead to ours.
  if (plan.network == Network::proxy || (plan.has_own_network() && names_proxy(request.environment))) {
    request.environment.inject_proxy(plan.hosts);
  }
  if (plan.network == Network::host) {
    if (!published_.empty() || !forwarded_.empty()) {
      throw Error(fmt::format("{} cannot be honoured with {}, where the command's ports are the host's already",
                              published_.empty() ? "--forward" : "--publish",
                              plan.isolation == Isolation::none ? "--isolation none" : "--net host"),
                  "drop one of them", ExitCode::usage);
    }
    plan.openings = {.ssh_agent = plan.openings.ssh_agent};
  } else if (!plan.has_own_network() && !(plan.openings.published.empty() && plan.openings.forwarded.empty())) {
    refuse(settings, plan.openings.published.empty() ? "--forward" : "--publish",
           "open the whole network with --net host, or use --isolation namespace");
  }
  if (!plan.openings.ssh_agent) return;
  if (plan.isolation == Isolation::landlock && sandbox::landlock_version() < sandbox::kLandlockSockets) {
    refuse(settings, "--ssh-agent before Linux 7.1", "drop it, or use --isolation namespace");
  }
  plan.ssh_agent = sandbox::find_ssh_agent();
}

run::RunRequest SandboxFlags::request(Context& context, std::vector<std::string> command, run::Profile profile,
                                      control::ViewOptions view, std::vector<run::Also> also) const {
  run::Settings settings = settings_over(profile.settings, context);
  check_level(settings, context.workspace());
  run::protect_own_config(settings, profile);
  // The line at the start names what holds, and a flag may have overruled the profile.
  if (isolation_) profile.settings.isolation = sandbox::Isolation::namespaces;
  run::RunRequest request{
      .plan = {.isolation = settings.isolation,
               .network = network_for(settings),
               .limits = settings.limits,
               .timeout_ms = settings.timeout_ms,
               .command = std::move(command)},
      .environment = sandbox::Environment(settings.inherit_environment),
      .prefix = context.prefix(),
      .view = std::move(view),
      .also = std::move(also),
      .profile = std::move(profile),
      .say = say,
  };
  for (const auto& assignment : settings.environment) request.environment.project(assignment);
  set_openings(request, settings);
  const auto absolute = [&](const std::string& file) { return context.absolute(file); };
  for (const auto& input : inputs_) request.inputs.push_back(run::open_input(input, absolute));
  lay_out(request, settings, context.stage());
  return request;
}

}  // namespace stage::cli
