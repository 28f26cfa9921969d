#include "sandbox/gateway.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.h"
#include "sandbox/proxy.h"
#include "sandbox/sockets.h"

namespace stage::sandbox {
namespace {

bool is_own_name(const std::string& name) {
  utsname machine{};
  return ("." + name).ends_with(".localhost") || (uname(&machine) == 0 && lower_case(machine.nodename) == name);
}

[[noreturn]] void refuse_both_ways(uint16_t port) {
  throw Error(fmt::format("port {} of the sandbox cannot both lead out of it and be published", port),
              "have the server inside listen on another port", ExitCode::usage);
}

}  // namespace

Gateway::MoreDescriptors::MoreDescriptors() {
  check(getrlimit(RLIMIT_NOFILE, &before_), "read the limit on open files");
  const rlimit lifted{before_.rlim_max, before_.rlim_max};
  (void)setrlimit(RLIMIT_NOFILE, &lifted);  // If this fails, fewer connections are served at once.
}

Gateway::MoreDescriptors::~MoreDescriptors() {
  (void)setrlimit(RLIMIT_NOFILE, &before_);
}

Gateway::Gateway(std::shared_ptr<KeeperLink> keeper, const AllowedHosts& hosts, const std::vector<Forward>& forwards)
    : routes_(std::make_shared<Routes>(std::move(keeper))) {
  Fd proxy = Side::sandbox(routes_->keeper()).listen(loopback_addresses().front(), kProxyPort);
  if (!proxy) throw_system_error("listen on the proxy's port in the sandbox");
  acceptor_.add(std::move(proxy), [routes = routes_](Client& client) { serve_proxy_client(*routes, client); });
  try {
    stand_ins_.emplace(routes_, acceptor_);
    name_server_.emplace(routes_->keeper(), [this](const NameQuery& query) { return resolve(query); });
  } catch (const Error& error) {
    // This happens under a set-uid bubblewrap, whose namespaces we do not own.
    shortcoming_ = error.what();
  }
  const std::lock_guard lock(mutex_);
  open(hosts, forwards);
}

void Gateway::allow(const std::vector<std::string>& patterns) {
  const std::lock_guard lock(mutex_);
  const AllowedHosts before = routes_->permits()->hosts;
  AllowedHosts hosts = before;
  for (const std::string& pattern : patterns) hosts.add(pattern);
  if (hosts.opens_all_loopback_ports() && !before.opens_all_loopback_ports()) {
    throw Error("all of the host's loopback cannot be allowed to a command that is running",
                "name a port, as 127.0.0.1:5432", ExitCode::usage);
  }
  open(hosts, {});
  const std::vector<std::string> texts = hosts.texts();
  routes_->ledger().change([&](Traffic& traffic) {
    for (size_t at = before.texts().size(); at < texts.size(); ++at) traffic.allowed_later.push_back(texts[at]);
  });
}

void Gateway::open(const AllowedHosts& hosts, std::vector<Forward> forwards) {
  for (const Endpoint& endpoint : hosts.endpoints()) {
    if (auto forward = Forward::of_loopback(endpoint)) forwards.push_back(std::move(*forward));
  }
  Permits permits{hosts, routes_->permits()->forwards};
  Listeners listeners;
  for (const Forward& forward : forwards) add_forward(permits, forward, listeners);
  routes_->set_permits(std::move(permits));
  for (auto& [listener, inside] : listeners) {
    const auto serve = [routes = routes_, target = inside](Client& client) {
      serve_direct_client(*routes, client, target);
    };
    acceptor_.add(std::move(listener), serve);
  }
  if (stand_ins_) stand_ins_->follow_permits();
}

void Gateway::add_forward(Permits& permits, const Forward& forward, Listeners& listeners) const {
  const uint16_t port = forward.target.port;
  const std::vector<Address> inside = forward.inside();
  for (Forward& known : permits.forwards) {
    if (known.target.port != port || known.inside() != inside) continue;
    if (known.text() != forward.text() && (known.addresses.empty() || forward.addresses.empty())) {
      throw Error(fmt::format("{} and {} cannot both be port {} of the sandbox", known.text(), forward.text(), port),
                  "drop one of them", ExitCode::usage);
    }
    for (const Address& address : forward.addresses) {
      if (std::count(known.addresses.begin(), known.addresses.end(), address) == 0) known.addresses.push_back(address);
    }
    return;
  }
  const auto has_port = [&](const Publication& publication) { return publication.port == port; };
  if (std::any_of(published_.begin(), published_.end(), has_port)) refuse_both_ways(port);
  for (const Address& address : inside) {
    if (Fd listener = Side::sandbox(routes_->keeper()).listen(address, port)) {
      listeners.emplace_back(std::move(listener), Endpoint{address.text(), port});
    } else if (const int reason = errno; address.is_ipv4() || reason == EADDRINUSE) {
      throw Error(
          fmt::format("cannot forward {} to port {} of the sandbox: {}", forward.text(), port, errno_text(reason)),
          reason == EADDRINUSE ? "something inside has that port: end it first" : "", ExitCode::error, reason);
    }
  }
  permits.forwards.push_back(forward);
}

Publication Gateway::publish(Publication wanted) {
  const std::lock_guard lock(mutex_);
  for (const Publication& known : published_) {
    if (known.port == wanted.port && (wanted.host_port == 0 || wanted.host_port == known.host_port)) return known;
  }
  // Publishing the proxy or a forwarded port would let every user of the host reach what only this run was allowed to.
  if (wanted.port == kProxyPort) refuse_both_ways(wanted.port);
  for (const auto permits = routes_->permits(); const Forward& forward : permits->forwards) {
    if (forward.target.port == wanted.port) refuse_both_ways(wanted.port);
  }
  Fd four = Side::host().listen(loopback_addresses().front(), wanted.host_port);
  if (!four) {
    const std::string reason = errno_text(errno);
    throw Error(fmt::format("cannot publish port {} at {}: {}", wanted.port, wanted.address(), reason),
                fmt::format("name another port of the host, or have one picked: 0:{}", wanted.port));
  }
  wanted.host_port = port_of(four.get());
  routes_->ledger().change([&](Traffic& traffic) { traffic.published[wanted.host_port].port = wanted.port; });
  const auto serve = [routes = routes_, wanted](Client& client) { serve_visitor(*routes, client, wanted); };
  acceptor_.add(std::move(four), serve);
  // Some clients resolve `localhost` to ::1. The host may not have that address.
  if (Fd six = Side::host().listen(loopback_addresses().back(), wanted.host_port)) acceptor_.add(std::move(six), serve);
  return published_.emplace_back(wanted);
}

std::vector<Publication> Gateway::published() const {
  const std::lock_guard lock(mutex_);
  return published_;
}

bool Gateway::still_holds(const Refusal& refusal) const {
  const auto wanted = Endpoint::parse(refusal.remedy);
  const auto permits = routes_->permits();
  return !wanted ||
         !(wanted->port == 0 ? permits->hosts.allows_some_port(wanted->host) : permits->hosts.allows(*wanted));
}

Traffic Gateway::finish() {
  acceptor_.drain();
  Traffic traffic = routes_->ledger().traffic();
  for (const auto permits = routes_->permits(); const Forward& forward : permits->forwards) {
    traffic.forwarded.push_back(forward.text());
  }
  traffic.answers_names = !shortcoming_;
  return traffic;
}

std::optional<Address> Gateway::resolve(const NameQuery& query) {
  const std::string& name = query.name();
  const auto permits = routes_->permits();
  if (name != "localhost" && permits->hosts.allows_some_port(name)) return stand_ins_->address_for(name);
  if (is_own_name(name)) return loopback_addresses().front();
  // A resolver asks for both A and AAAA records, which should count as one refusal.
  if (query.wants_ipv4()) {
    routes_->ledger().count_request(name, &Traffic::refused_lookups);
    routes_->ledger().count_refusal(Refusal::of_host({name}));
  }
  return std::nullopt;
}

}  // namespace stage::sandbox
