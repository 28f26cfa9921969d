#include "sandbox/proxy.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <mutex>

#include "base/stop.h"
#include "sandbox/proxy_request.h"

namespace stage::sandbox {

struct Proxy::Shared {
  // Changes the counters of a target, and the total.
  template <typename Change>
  void count(const std::string& target, Change change) {
    const std::lock_guard lock(mutex);
    change(traffic.total);
    if (const auto found = traffic.targets.find(target); found != traffic.targets.end()) change(found->second);
  }

  AllowedHosts hosts;  // immutable
  Stop stop;
  std::mutex mutex;
  Traffic traffic;  // guarded by mutex
};

namespace {

constexpr size_t kChunk = 64 << 10;
constexpr size_t kMostTargets = 1000;
// Two descriptors each, within the usual limit of 1,024.
constexpr long kMostConnections = 400;
constexpr int kHeadTimeoutMs = 60'000;
constexpr int kConnectTimeoutMs = 10'000;
constexpr int kLingerMs = 1000;
constexpr int kCrowdedPauseMs = 20;

bool would_block() {
  return errno == EAGAIN || errno == EINTR;
}

// Appends what has arrived. False once the peer has finished or failed.
bool receive_some(int socket, std::string& bytes) {
  std::array<char, kChunk> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = recv(socket, buffer.data(), buffer.size(), 0);
  if (count > 0) bytes.append(buffer.data(), count);
  return count > 0 || (count < 0 && would_block());
}

// Removes what was sent. False if the peer is gone.
bool send_some(int socket, std::string& bytes) {
  const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count > 0) bytes.erase(0, count);
  return count >= 0 || would_block();
}

// One direction of a connection. It reads only when all that it read before has been sent.
struct Flow {
  int from;
  int to;
  uint64_t HostTraffic::*counter;
  std::string pending;
  bool finished = false;

  pollfd wait() const { return pending.empty() ? pollfd{finished ? -1 : from, POLLIN, 0} : pollfd{to, POLLOUT, 0}; }
};

class Connection {
 public:
  Connection(Proxy::Shared& shared, Fd client) : shared_(shared), client_(std::move(client)) {}

  void serve() {
    std::string bytes;
    const auto request = read_request(bytes);
    if (!request) return;
    target_ = request->target.text();
    count_request(*request);
    if (!shared_.hosts.allows(request->target)) return deny("it is not an allowed host");
    const Fd server = reach(request->target);
    if (!server) return;
    bytes.insert(0, request->head);
    shared_.count(target_, [&](HostTraffic& host) { host.bytes_sent += bytes.size(); });
    relay({{{client_.get(), server.get(), &HostTraffic::bytes_sent, bytes},
            {server.get(), client_.get(), &HostTraffic::bytes_received,
             request->tunnel ? "HTTP/1.1 200 Connection established\r\n\r\n" : ""}}});
  }

 private:
  // Leaves what followed the head in `bytes`.
  std::optional<ProxyRequest> read_request(std::string& bytes) {
    constexpr std::string_view kEnd = "\r\n\r\n";
    while (bytes.find(kEnd) == std::string::npos && bytes.size() < kChunk) {
      if (!shared_.stop.wait_for(client_.get(), POLLIN, kHeadTimeoutMs)) return std::nullopt;
      if (!receive_some(client_.get(), bytes)) return std::nullopt;
    }
    const size_t end = bytes.find(kEnd);
    const size_t size = end == std::string::npos ? 0 : end + kEnd.size();
    auto request = ProxyRequest::parse(std::string_view(bytes).substr(0, size));
    bytes.erase(0, size);
    if (request) return request;
    {
      const std::lock_guard lock(shared_.mutex);
      ++shared_.traffic.malformed;
    }
    answer("400 Bad Request", "this proxy takes CONNECT, and requests for absolute http URLs");
    return std::nullopt;
  }

  void count_request(const ProxyRequest& request) {
    const std::lock_guard lock(shared_.mutex);
    Traffic& traffic = shared_.traffic;
    ++traffic.total.requests;
    if (request.tunnel) ++traffic.tunnels;
    const bool has_room = traffic.targets.size() < kMostTargets || traffic.targets.contains(target_);
    ++(has_room ? traffic.targets[target_].requests : traffic.overflow);
  }

  // Empty once the client has been told why not.
  Fd reach(const Endpoint& target) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int failure = getaddrinfo(target.host.c_str(), std::to_string(target.port).c_str(), &hints, &found)) {
      fail(gai_strerror(failure));
      return {};
    }
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
    int reason = 0;
    AddressClass refused = AddressClass::reserved;
    for (; found != nullptr; found = found->ai_next) {
      const auto address = Address::of(*found->ai_addr);
      if (!address) continue;
      if (!shared_.hosts.allows_resolved(*address, target.port)) {
        refused = class_of(*address);
      } else if (Fd server = connect_within_time(*found, reason)) {
        return server;
      }
    }
    if (reason != 0) {
      fail(errno_text(reason));
    } else {
      deny(fmt::format("it resolves to a {} address, which was not allowed itself", name_of(refused)));
    }
    return {};
  }

  Fd connect_within_time(const addrinfo& address, int& reason) const {
    Fd server(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    socklen_t size = sizeof reason;
    if (!server || (connect(server.get(), address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS)) {
      reason = errno;
    } else if (!shared_.stop.wait_for(server.get(), POLLOUT, kConnectTimeoutMs)) {
      reason = ETIMEDOUT;
    } else {
      check(getsockopt(server.get(), SOL_SOCKET, SO_ERROR, &reason, &size), "examine a connection");
    }
    return reason == 0 ? std::move(server) : Fd();
  }

  void relay(std::array<Flow, 2> flows) {
    for (const Flow& flow : flows) {
      const int on = 1;
      check(setsockopt(flow.to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "set up a connection");
    }
    while (!flows[0].finished || !flows[1].finished) {
      std::array<pollfd, 3> waits{flows[0].wait(), flows[1].wait(), {shared_.stop.fd(), POLLIN, 0}};
      check(retry_interrupted([&] { return poll(waits.data(), waits.size(), -1); }), "wait for a connection");
      if (waits[2].revents != 0) return;
      if (waits[0].revents != 0) advance(flows[0]);
      if (waits[1].revents != 0) advance(flows[1]);
    }
  }

  // Bytes are counted before they are passed on, so that they are in the count by the time that the command has them.
  void advance(Flow& flow) {
    if (flow.pending.empty()) {
      flow.finished = !receive_some(flow.from, flow.pending);
      shared_.count(target_, [&](HostTraffic& host) { host.*flow.counter += flow.pending.size(); });
    }
    if (!flow.pending.empty() && !send_some(flow.to, flow.pending)) {
      flow.pending.clear();
      flow.finished = true;
    }
    if (flow.finished) (void)shutdown(flow.to, SHUT_WR);  // It fails only if that peer is gone too.
  }

  void deny(const std::string& reason) {
    shared_.count(target_, [&](HostTraffic& host) {
      ++host.denied;
      host.refusal = reason;
    });
    answer("403 Forbidden", fmt::format("{} is refused: {}; see --allow-host", target_, reason));
  }

  void fail(const std::string& reason) {
    shared_.count(target_, [](HostTraffic& host) { ++host.failures; });
    answer("502 Bad Gateway", fmt::format("cannot reach {}: {}", target_, reason));
  }

  void answer(std::string_view status, std::string_view text) {
    const std::string body = fmt::format("stage: {}\n", text);
    std::string bytes =
        fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                    status, body.size(), body);
    if (!send_some(client_.get(), bytes) || shutdown(client_.get(), SHUT_WR) != 0) return;
    // Closing with a request's body unread would reset the connection, and the answer would be lost.
    while (shared_.stop.wait_for(client_.get(), POLLIN, kLingerMs) && receive_some(client_.get(), bytes)) bytes.clear();
  }

  Proxy::Shared& shared_;
  Fd client_;
  std::string target_;
};

// A failure of ours ends that one connection, which is how its client learns of it.
void serve_in_thread(const std::shared_ptr<Proxy::Shared>& shared, Fd client) {
  const auto count_failure = [](Proxy::Shared& state) { state.count({}, [](HostTraffic& all) { ++all.failures; }); };
  try {
    std::thread([shared, count_failure, client = std::move(client)]() mutable {
      try {
        Connection(*shared, std::move(client)).serve();
      } catch (const std::exception&) {
        count_failure(*shared);
      }
    }).detach();
  } catch (const std::system_error&) {
    count_failure(*shared);
  }
}

void accept_connections(const std::shared_ptr<Proxy::Shared>& shared, const Fd& listener) {
  while (shared->stop.wait_for(listener.get(), POLLIN)) {
    // Each connection holds the shared state. Those past the limit wait in the listener's queue.
    const bool has_room = shared.use_count() < kMostConnections;
    if (Fd client{has_room ? accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1}) {
      serve_in_thread(shared, std::move(client));
    } else {
      shared->stop.wait_for(-1, 0, kCrowdedPauseMs);
    }
  }
}

}  // namespace

Proxy::Proxy(Fd listener, AllowedHosts hosts) : shared_(std::make_shared<Shared>()) {
  shared_->hosts = std::move(hosts);
  check(fcntl(listener.get(), F_SETFL, O_NONBLOCK), "set up the proxy");
  acceptor_ = std::thread(accept_connections, shared_, std::move(listener));
}

Proxy::~Proxy() {
  shared_->stop.raise();
  acceptor_.join();
}

Traffic Proxy::traffic() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->traffic;
}

}  // namespace stage::sandbox
