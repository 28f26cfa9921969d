#include "sandbox/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace stage::sandbox {
namespace {

constexpr size_t kRelayChunk = 64 << 10;

bool would_block() {
  return errno == EAGAIN || errno == EINTR;
}

// Appends what has arrived. False once the peer has finished or failed.
bool receive_some(int socket, std::string& bytes) {
  std::array<char, kRelayChunk> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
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

// Moves one Flow. It reads more only after it has sent all that it read before.
class Pump {
 public:
  Pump(Flow flow, uint64_t HostTraffic::*counter) : flow_(std::move(flow)), counter_(counter) {
    const int on = 1;
    check(setsockopt(flow_.to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "set up a connection");
  }

  bool is_done() const { return flow_.pending.empty() && has_ended_; }
  pollfd wait() const {
    return flow_.pending.empty() ? pollfd{is_done() ? -1 : flow_.from, POLLIN, 0} : pollfd{flow_.to, POLLOUT, 0};
  }

  void advance(const CountBytes& count) {
    if (flow_.pending.empty()) {
      has_ended_ = !receive_some(flow_.from, flow_.pending) || flow_.pending.size() > flow_.allowance;
      flow_.pending.resize(std::min<uint64_t>(flow_.pending.size(), flow_.allowance));
      flow_.allowance -= flow_.pending.size();
      count(counter_, flow_.pending.size());
    }
    if (!flow_.pending.empty() && !send_some(flow_.to, flow_.pending)) {
      flow_.pending.clear();
      has_ended_ = true;
    }
    if (is_done()) (void)shutdown(flow_.to, SHUT_WR);  // This fails only if that peer is gone too.
  }

 private:
  Flow flow_;
  uint64_t HostTraffic::*counter_;
  bool has_ended_ = false;
};

}  // namespace

bool Talk::send(std::string bytes) const {
  while (send_some(socket_, bytes)) {
    if (bytes.empty()) return true;
    if (!stop_.wait_for(socket_, POLLOUT, patience_ms_)) break;
  }
  return false;
}

std::optional<std::string> Talk::take(size_t size) {
  while (arrived_.size() < size) {
    if (!receive_more()) return std::nullopt;
  }
  std::string taken = arrived_.substr(0, size);
  arrived_.erase(0, size);
  return taken;
}

std::optional<std::string> Talk::take_head() {
  constexpr std::string_view kEnd = "\r\n\r\n";
  while (arrived_.find(kEnd) == std::string::npos) {
    if (arrived_.size() >= kRelayChunk) return "";
    if (!receive_more()) return std::nullopt;
  }
  return take(arrived_.find(kEnd) + kEnd.size());
}

bool Talk::receive_more() {
  return stop_.wait_for(socket_, POLLIN, patience_ms_) && receive_some(socket_, arrived_);
}

void relay(Client& client, Flow outward, Flow inward, const CountBytes& count) {
  Pump out(std::move(outward), &HostTraffic::bytes_sent);
  Pump in(std::move(inward), &HostTraffic::bytes_received);
  while (!out.is_done() || !in.is_done()) {
    if (out.is_done()) client.undelivered.reset();
    std::array<pollfd, 3> waits{out.wait(), in.wait(), {client.stop->fd(), POLLIN, 0}};
    check(retry_interrupted([&] { return poll(waits.data(), waits.size(), -1); }), "wait for a connection");
    if (waits[2].revents != 0) return;
    if (waits[0].revents != 0) out.advance(count);
    if (waits[1].revents != 0) in.advance(count);
  }
}

void reset_connection(Fd socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  (void)setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);  // On failure it is closed normally.
}

}  // namespace stage::sandbox
