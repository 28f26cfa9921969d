#include "stager/bundle/sandbox_sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sandbox/landlock.h"

namespace stage::bundle {
namespace {

using sandbox::Control;
using sandbox::Isolation;
using sandbox::Network;

std::vector<std::string_view> dimensions_of(Control control, Isolation isolation) {
  if (control == Control::mount_namespace || (control == Control::landlock && isolation == Isolation::landlock)) {
    return {"filesystem_read", "filesystem_write"};
  }
  if (control == Control::landlock) return {"filesystem_write"};
  if (control == Control::network_namespace || control == Control::socket_filter) return {"network"};
  return {control == Control::resource_limits ? "resources" : "subprocess"};
}

Mechanisms mechanisms_of(const std::vector<Control>& controls, Isolation isolation) {
  Mechanisms mechanisms;
  for (const Control control : controls) {
    for (const auto dimension : dimensions_of(control, isolation)) mechanisms[dimension].push_back(name_of(control));
  }
  return mechanisms;
}

void write_dimensions(JsonWriter& json, const Mechanisms& mechanisms, std::string_view level) {
  json.begin_object().key("dimensions").begin_object();
  for (const auto& [dimension, names] : mechanisms)
    write_enforcement(json.key(dimension), mechanisms, dimension, level);
  json.end_object().end_object();
}

void write_environment(JsonWriter& json, const sandbox::Environment& environment) {
  std::vector<std::string> injected = environment.injected_keys();
  std::sort(injected.begin(), injected.end());
  json.key("environment").begin_object().field("inherits_host", environment.inherits());
  json.field("projected_keys", environment.projected_keys()).field("runtime_injected_keys", injected).end_object();
}

void write_intercepted(JsonWriter& json, const std::optional<sandbox::Traffic>& observed) {
  const sandbox::Traffic traffic = observed.value_or(sandbox::Traffic());
  const auto count = [&](std::string_view name, uint64_t amount) {
    json.field(name, observed ? std::optional(amount) : std::nullopt);
  };
  const auto count_host = [&](const sandbox::HostTraffic& host) {
    count("requests_seen", host.requests);
    count("policy_allowed", host.requests - host.denied);
    count("policy_denied", host.denied);
    count("failures", host.failures);
    count("bytes_guest_to_host", host.bytes_sent);
    count("bytes_host_to_guest", host.bytes_received);
  };
  json.key("intercepted").begin_object();
  count_host(traffic.total);
  count("connect_requests", traffic.tunnels);
  count("absolute_http_requests", traffic.total.requests - traffic.tunnels - traffic.direct - traffic.refused_lookups);
  count("direct_connections", traffic.direct);
  count("refused_lookups", traffic.refused_lookups);
  count("malformed_requests", traffic.malformed);
  count("target_overflow", traffic.overflow);
  json.key("targets").begin_object();
  for (const auto& [target, host] : traffic.targets) {
    json.key(target).begin_object(JsonWriter::Layout::one_line);
    count_host(host);
    json.end_object();
  }
  json.end_object().key("published").begin_object();
  for (const auto& [host_port, published] : traffic.published) {
    json.key(sandbox::Publication{host_port}.address())
        .begin_object(JsonWriter::Layout::one_line)
        .field("port", published.port);
    json.field("connections", published.counts.requests).field("failures", published.counts.failures);
    json.field("bytes_guest_to_host", published.counts.bytes_sent);
    json.field("bytes_host_to_guest", published.counts.bytes_received).end_object();
  }
  json.end_object().end_object();
}

void write_ssh_agent(JsonWriter& json, const std::optional<sandbox::SshAgentTraffic>& agent) {
  json.key("ssh_agent");
  if (!agent) {
    json.value(std::nullopt);
    return;
  }
  json.begin_object(JsonWriter::Layout::one_line)
      .field("listings", agent->listings)
      .field("signatures", agent->signatures);
  json.field("refused", agent->refused).end_object();
}

void write_network(JsonWriter& json, const Confinement& confinement, const RunRecord& record) {
  const sandbox::Plan& plan = confinement.plan;
  const auto observed = observed_traffic(confinement, record);
  const sandbox::Traffic traffic = observed.value_or(sandbox::Traffic());
  std::vector<std::string> hosts = plan.hosts.texts();
  hosts.insert(hosts.end(), traffic.allowed_later.begin(), traffic.allowed_later.end());
  const bool has_proxy = !hosts.empty() || !traffic.forwarded.empty() || !traffic.published.empty();
  json.key("network").begin_object().key("policy").begin_object();
  json.field("mode", has_proxy ? "allowlist" : plan.network == Network::host ? "host" : "no-network");
  json.field("allowed_hosts", hosts).end_object();
  json.field("allowed_during_run", traffic.allowed_later).field("forwarded", traffic.forwarded);
  json.key("interception")
      .begin_object(JsonWriter::Layout::one_line)
      .field("driver", has_proxy ? "explicit-proxy" : "none");
  json.field("http", has_proxy).field("tcp_connect", has_proxy).field("dns", traffic.answers_names);
  json.field("udp", false).end_object();
  write_intercepted(json, observed);
  write_ssh_agent(json, record.outcome ? record.outcome->ssh_agent : std::nullopt);
  json.end_object();
}

void write_limits(JsonWriter& json, const sandbox::Limits& limits, int64_t timeout_ms) {
  constexpr std::array kKeys{"memory_bytes", "cpu_seconds", "open_files", "processes"};
  json.begin_object(JsonWriter::Layout::one_line);
  for (const auto& [resource, amount] : limits) json.field(kKeys.at(static_cast<size_t>(resource)), amount);
  if (timeout_ms > 0) json.field("timeout_ms", timeout_ms);
  json.end_object();
}

void write_resources(JsonWriter& json, const sandbox::Plan& plan, const RunRecord& record) {
  const sandbox::Limits effective = record.outcome ? record.outcome->limits : sandbox::Limits();
  std::vector<std::string_view> mechanisms;
  std::vector<std::string_view> limitations;
  if (!effective.empty()) {
    mechanisms.push_back(name_of(Control::resource_limits));
    limitations.emplace_back("memory, cpu and files hold for each process, not for their sum");
  }
  json.key("resources").begin_object();
  write_limits(json.key("requested"), plan.limits, plan.timeout_ms);
  write_limits(json.key("effective"), effective, record.outcome ? plan.timeout_ms : 0);
  json.field("mechanisms", mechanisms).field("limitations", limitations).end_object();
}

std::vector<std::string> cautions_for(const Confinement& confinement) {
  const Isolation isolation = confinement.plan.isolation;
  if (isolation == Isolation::none) return {"nothing confined the command: only what it did in the view was staged"};
  std::vector<std::string> cautions{"the host's kernel and its system calls are shared"};
  if (isolation == Isolation::landlock) {
    cautions.emplace_back("Landlock does not guard the mode, times or attributes of the user's files");
  } else if (sandbox::landlock_version() < sandbox::kLandlockSockets) {
    cautions.emplace_back(
        "this kernel cannot refuse a socket file that appears on the read-only system during the run");
  }
  if (confinement.plan.network == Network::host) cautions.emplace_back("the host's network was open, and not observed");
  if (confinement.plan.openings.ssh_agent) cautions.emplace_back("the user's ssh agent was lent");
  for (const sandbox::Place& place : confinement.layout.places) {
    if (place.kind == sandbox::Place::Kind::writable) cautions.push_back(place.path + " was writable, and not staged");
  }
  return cautions;
}

void write_safety(JsonWriter& json, const Confinement& confinement, const Mechanisms& confirmed) {
  const bool reads = confirmed.contains("filesystem_read");
  const bool writes = confirmed.contains("filesystem_write");
  const bool is_confined = confinement.plan.isolation != Isolation::none;
  json.key("safety").begin_object().field("filesystem_changes_staged", true);
  json.field("filesystem_non_bypassable", reads && writes).field("filesystem_read_non_bypassable", reads);
  json.field("filesystem_write_non_bypassable", writes).field("network_non_bypassable", confirmed.contains("network"));
  json.field("host_process", !is_confined).field("safe_profile_requested", is_confined);
  json.field("warnings", cautions_for(confinement)).end_object();
}

}  // namespace

Mechanisms planned_mechanisms(const sandbox::Plan& plan) {
  return mechanisms_of(controls_of(plan), plan.isolation);
}

void write_enforcement(JsonWriter& json, const Mechanisms& mechanisms, std::string_view dimension,
                       std::string_view level) {
  const auto found = mechanisms.find(dimension);
  const bool has_any = found != mechanisms.end();
  json.begin_object(JsonWriter::Layout::one_line).field("level", has_any ? level : "unsupported");
  json.field("mechanisms", has_any ? found->second : std::vector<std::string_view>()).end_object();
}

std::optional<sandbox::Traffic> observed_traffic(const Confinement& confinement, const RunRecord& record) {
  if (confinement.plan.network == Network::host) return std::nullopt;
  return record.outcome && record.outcome->traffic ? *record.outcome->traffic : sandbox::Traffic();
}

void write_executor_keys(JsonWriter& json, const sandbox::Plan& plan) {
  json.field("isolation", name_of(plan.isolation)).field("kind", "process").field("name", "stage");
}

void write_sandbox_sections(JsonWriter& json, const Confinement& confinement, const RunRecord& record) {
  const sandbox::Plan& plan = confinement.plan;
  write_environment(json, confinement.environment);
  write_network(json, confinement, record);
  write_resources(json, plan, record);

  json.key("executor_plan").begin_object();
  write_executor_keys(json, plan);
  // These keys are about checkpoints of the running process. A stage's checkpoints hold only files.
  json.field("supports_checkpoint", false).field("supports_migration", false);
  write_dimensions(json.key("capability_plan"), planned_mechanisms(plan), "planned");
  json.end_object();

  const Mechanisms confirmed = record.outcome ? mechanisms_of(record.outcome->confirmed, plan.isolation) : Mechanisms();
  json.key("executor_observations").begin_object().field("origin", "backend");
  json.field("exec_commands", record.outcome ? record.outcome->execs : 0);
  write_dimensions(json.key("enforcement"), confirmed, "enforced");
  json.end_object();
  write_safety(json, confinement, confirmed);
}

}  // namespace stage::bundle
