#include "sandbox/ssh_agent.h"

#include <mutex>
#include <optional>

#include "base/socket.h"
#include "base/text.h"
#include "sandbox/relay.h"

// The protocol is that of draft-miller-ssh-agent, and OpenSSH's PROTOCOL.agent.
namespace stage::sandbox {
namespace {

using namespace std::string_view_literals;

constexpr size_t kSizeBytes = 4;
constexpr size_t kLargestMessage = 256 << 10;
constexpr std::string_view kFailure = "\0\0\0\1\5"sv;
// There is no timeout, since the user may have to confirm or to touch a hardware key.
constexpr int kForEver = -1;

// Returns one message, including its length prefix.
std::optional<std::string> take_message(Talk& talk) {
  const auto lead = talk.take(kSizeBytes);
  if (!lead) return std::nullopt;
  size_t size = 0;
  for (const char byte : *lead) size = size << 8 | static_cast<unsigned char>(byte);
  const auto body = size <= kLargestMessage ? talk.take(size) : std::nullopt;
  return body ? std::optional(*lead + *body) : std::nullopt;
}

}  // namespace

AgentRequest kind_of_agent_request(std::string_view message) {
  if (message == "\x0b") return AgentRequest::list;
  if (message.starts_with('\x0d')) return AgentRequest::sign;
  // This extension tells the agent which host is asking. A key that is tied to hosts (ssh-add -h) cannot be used
  // without it.
  return message.starts_with("\x1b\0\0\0\x18session-bind@openssh.com"sv) ? AgentRequest::bind_session
                                                                         : AgentRequest::other;
}

std::string find_ssh_agent() {
  const auto path = environment_variable("SSH_AUTH_SOCK");
  if (path && path->starts_with('/') && connect_to(*path)) return *path;
  throw Error(path ? "no ssh agent listens at " + printable(*path) + ", which SSH_AUTH_SOCK names"
                   : "there is no ssh agent to lend: SSH_AUTH_SOCK is not set",
              "start one, and give it your key: eval \"$(ssh-agent)\" && ssh-add", ExitCode::usage);
}

struct SshAgentRelay::Shared {
  std::string agent;  // immutable
  std::mutex mutex;
  SshAgentTraffic traffic;  // guarded by mutex
};

SshAgentRelay::SshAgentRelay(const std::string& path, std::string agent) : shared_(std::make_shared<Shared>()) {
  shared_->agent = std::move(agent);
  Fd listener = listen_at(path);
  check(fcntl(listener.get(), F_SETFL, O_NONBLOCK), "listen at", path);
  acceptor_.add(std::move(listener), [shared = shared_](Client& client) { serve(*shared, client); });
}

SshAgentTraffic SshAgentRelay::traffic() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->traffic;
}

void SshAgentRelay::serve(Shared& shared, const Client& client) {
  const Fd agent_socket = connect_to(shared.agent);
  if (!agent_socket) return;
  check(fcntl(agent_socket.get(), F_SETFL, O_NONBLOCK), "connect to", shared.agent);
  Talk asker(client.socket.get(), *client.stop, kForEver);
  Talk agent(agent_socket.get(), *client.stop, kForEver);
  while (const auto request = take_message(asker)) {
    const AgentRequest kind = kind_of_agent_request(std::string_view(*request).substr(kSizeBytes));
    {
      const std::lock_guard lock(shared.mutex);
      if (kind == AgentRequest::list) ++shared.traffic.listings;
      if (kind == AgentRequest::sign) ++shared.traffic.signatures;
      if (kind == AgentRequest::other) ++shared.traffic.refused;
    }
    std::optional<std::string> answer(kFailure);
    if (kind != AgentRequest::other) answer = agent.send(*request) ? take_message(agent) : std::nullopt;
    if (!answer || !asker.send(*answer)) return;
  }
}

}  // namespace stage::sandbox
