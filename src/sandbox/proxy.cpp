#include "sandbox/proxy.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>

#include "sandbox/proxy_request.h"
#include "sandbox/relay.h"
#include "sandbox/routes.h"
#include "sandbox/sockets.h"

namespace stage::sandbox {
namespace {

constexpr int kPatienceMs = 60'000;
constexpr int kLingerMs = 1000;
constexpr std::string_view kEstablished = "HTTP/1.1 200 Connection established\r\n\r\n";

// The target is not allowed. An Error, in contrast, means that the target was allowed but could not be reached.
struct Refused : std::exception {
  explicit Refused(Refusal why) : refusal(std::move(why)) {}
  Refusal refusal;
};

std::vector<Address> look_up(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), nullptr, &hints, &found)) throw Error(gai_strerror(failure));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
  std::vector<Address> addresses;
  for (; found != nullptr; found = found->ai_next) {
    if (const auto address = Address::of(*found->ai_addr)) addresses.push_back(*address);
  }
  return addresses;
}

const Forward* forward_at(const Permits& permits, const Endpoint& target) {
  const std::vector<Address> asked = target.loopback_addresses();
  for (const Forward& forward : permits.forwards) {
    const std::vector<Address> inside = forward.inside();
    if (forward.target.port == target.port &&
        std::find_first_of(asked.begin(), asked.end(), inside.begin(), inside.end()) != asked.end()) {
      return &forward;
    }
  }
  return nullptr;
}

class Connection {
 public:
  Connection(Routes& routes, Client& client)
      : routes_(routes), client_(client), talk_(client.socket.get(), *client.stop, kPatienceMs) {}

  void serve_proxy_client() {
    if (!read_request(std::nullopt)) return;
    if (!reach_own_server()) serve(request_.tunnel ? &Traffic::tunnels : nullptr);
  }

  void serve_direct_client(const Endpoint& target) {
    request_ = {.target = target, .tunnel = true};
    // Upstream proxies seldom allow CONNECT to port 80, so they are sent the HTTP request itself.
    const bool needs_request = target.port == kHttpPort && routes_.upstream().proxy_for(target, true) != nullptr;
    if (!needs_request || read_request(target)) serve(&Traffic::direct);
  }

 private:
  bool read_request(const std::optional<Endpoint>& known_target) {
    const auto head = talk_.take_head();
    if (!head) return false;
    speaks_http_ = true;
    if (auto request = known_target ? ProxyRequest::parse_for(*known_target, *head) : ProxyRequest::parse(*head)) {
      request_ = std::move(*request);
      return true;
    }
    routes_.ledger().change([](Traffic& traffic) { ++traffic.malformed; });
    turn_away("400 Bad Request", "this proxy takes CONNECT, and requests for absolute http URLs");
    return false;
  }

  // Connects a client that ignores NO_PROXY to a server inside the sandbox. Nothing leaves the sandbox, so nothing is
  // counted.
  bool reach_own_server() {
    const Endpoint& target = request_.target;
    if (target.port == kProxyPort || forward_at(*permits_, target) != nullptr) return false;
    server_ = Side::sandbox(routes_.keeper()).connect(target.loopback_addresses(), target.port, *client_.stop);
    if (server_) pass_bytes([](uint64_t HostTraffic::* /*counter*/, uint64_t /*amount*/) {});
    return static_cast<bool>(server_);
  }

  void serve(uint64_t Traffic::*kind) {
    const Forward* forward = forward_at(*permits_, request_.target);
    const std::string target = forward != nullptr ? forward->text() : request_.target.text();
    Ledger& ledger = routes_.ledger();
    ledger.count_request(target, kind);
    try {
      forward != nullptr ? reach(*forward) : reach(request_.target);
    } catch (const Refused& refused) {
      const Refusal& refusal = refused.refusal;
      ledger.count_refusal(refusal);
      return turn_away("403 Forbidden", fmt::format("{} is refused: {}; the user can allow it with `stage allow {}`",
                                                    target, refusal.reason, refusal.remedy));
    } catch (const Error& error) {
      ledger.add(target, &HostTraffic::failures, 1);
      return turn_away("502 Bad Gateway", fmt::format("cannot reach {}: {}", target, error.what()));
    }
    pass_bytes([&](uint64_t HostTraffic::*counter, uint64_t amount) { ledger.add(target, counter, amount); });
  }

  void reach(const Forward& forward) {
    connect(forward.addresses.empty() ? look_up(forward.target.host) : forward.addresses, forward.target.port);
  }

  void reach(const Endpoint& target) {
    if (!permits_->hosts.allows(target)) throw Refused(Refusal::of_host(target));
    if (target.host == "localhost") return connect(loopback_addresses(), target.port);
    if (const UpstreamProxy* proxy = routes_.upstream().proxy_for(target, !request_.tunnel))
      return reach_through(*proxy);
    const std::vector<Address> found = look_up(target.host);
    std::vector<Address> allowed = found;
    std::erase_if(allowed,
                  [&](const Address& address) { return !permits_->hosts.allows_resolved(address, target.port); });
    if (allowed.empty() && !found.empty()) {
      const char* kind = name_of(class_of(found[0]));
      throw Refused({target.text(), fmt::format("it resolves to a {} address, which was not allowed itself", kind),
                     Endpoint{found[0].text(), target.port}.text()});
    }
    connect(allowed, target.port);
  }

  void reach_through(const UpstreamProxy& proxy) {
    if (proxy.protocol == UpstreamProxy::Protocol::unusable) {
      throw Error(
          "the proxy that the user's HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names is no http:// or socks5:// one");
    }
    try {
      connect(look_up(proxy.endpoint.host), proxy.endpoint.port);
    } catch (const Error& error) {
      throw Error(fmt::format("your proxy at {}: {}", proxy.endpoint.text(), error.what()));
    }
    // The upstream proxy would serve any further request on this connection unchecked. So it gets a plain request only
    // if we know where that request ends, and can cut off the rest.
    if (proxy.protocol == UpstreamProxy::Protocol::http && !request_.tunnel && request_.body_size) {
      request_.head = request_.head_for_proxy(proxy.authorization());
      allowance_ = *request_.body_size;
      return;
    }
    Talk talk(server_.get(), *client_.stop, kPatienceMs);
    proxy.open_tunnel(talk, request_.target);
    from_server_ = talk.take_rest();
  }

  void connect(const std::vector<Address>& addresses, uint16_t port) {
    server_ = Side::host().connect(addresses, port, *client_.stop);
    if (!server_) throw Error(errno_text(errno));
  }

  void pass_bytes(const CountBytes& count) {
    const std::string body = talk_.take_rest().substr(0, std::min<uint64_t>(allowance_, std::string::npos));
    count(&HostTraffic::bytes_sent, request_.head.size() + body.size());
    count(&HostTraffic::bytes_received, from_server_.size());
    if (speaks_http_ && request_.tunnel) from_server_.insert(0, kEstablished);
    const int client = client_.socket.get();
    relay(client_, {client, server_.get(), request_.head + body, allowance_ - body.size()},
          {server_.get(), client, from_server_}, count);
  }

  void turn_away(std::string_view status, std::string_view text) {
    client_.undelivered.reset();
    if (!speaks_http_) return reset_connection(std::move(client_.socket));
    const std::string body = fmt::format("stage: {}\n", text);
    Talk talk(client_.socket.get(), *client_.stop, kLingerMs);
    const bool was_sent = talk.send(
        fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                    status, body.size(), body));
    if (!was_sent || shutdown(client_.socket.get(), SHUT_WR) != 0) return;
    // Closing with a request's body unread would reset the connection, and the answer would be lost.
    while (talk.take(1)) talk.take_rest();
  }

  Routes& routes_;
  Client& client_;
  const std::shared_ptr<const Permits> permits_ = routes_.permits();
  Talk talk_;
  ProxyRequest request_;
  bool speaks_http_ = false;  // the client waits for an answer of ours
  Fd server_;
  std::string from_server_;                // bytes that arrived behind an upstream proxy's answer
  uint64_t allowance_ = Flow{}.allowance;  // how many bytes may follow the request's head
};

}  // namespace

void serve_proxy_client(Routes& routes, Client& client) {
  Connection(routes, client).serve_proxy_client();
}

void serve_direct_client(Routes& routes, Client& client, const Endpoint& target) {
  Connection(routes, client).serve_direct_client(target);
}

void serve_visitor(Routes& routes, Client& client, const Publication& publication) {
  const auto count = [&](uint64_t HostTraffic::*counter, uint64_t amount) {
    routes.ledger().change([&](Traffic& traffic) {
      traffic.published[publication.host_port].counts.*counter += amount;
      if (counter == &HostTraffic::bytes_sent || counter == &HostTraffic::bytes_received)
        traffic.total.*counter += amount;
    });
  };
  count(&HostTraffic::requests, 1);
  const Fd server = Side::sandbox(routes.keeper()).connect(loopback_addresses(), publication.port, *client.stop);
  if (!server) {
    count(&HostTraffic::failures, 1);
    return reset_connection(std::move(client.socket));
  }
  relay(client, {server.get(), client.socket.get()}, {client.socket.get(), server.get()}, count);
}

}  // namespace stage::sandbox
