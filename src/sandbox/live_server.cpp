#include "sandbox/live_server.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/waiting.h"

namespace stage::sandbox {
namespace {

constexpr size_t kLargestRequest = 1 << 20;
constexpr int64_t kPatienceNs = 2'000'000'000;
constexpr int kPauseMs = 20;

// Gives up on a peer that was stopped in the middle of a message, or that does not read.
WhileWaiting give_up_soon() {
  return [deadline = monotonic_ns() + kPatienceNs] {
    if (monotonic_ns() > deadline) throw_system_error("talk to a verb", {}, kStalled);
  };
}

Message ok(std::vector<std::string> fields) {
  fields.insert(fields.begin(), "ok");
  return fields;
}

}  // namespace

LiveServer::LiveServer(const Plan& plan, KeeperLink& keeper, Gateway* gateway)
    : plan_(plan), keeper_(keeper), gateway_(gateway), listener_(listen_at(plan.live_socket)) {
  thread_ = std::thread([this] { serve(); });
}

LiveServer::~LiveServer() {
  stop_.raise();
  thread_.join();
  unlink(plan_.live_socket.c_str());  // A leftover socket is harmless: nothing listens on it.
}

void LiveServer::serve() {
  while (serve_once(-1, true)) continue;
  // A short run may end before `stage watch` has connected. If there are refusals to report, wait for it briefly.
  const bool has_news = plan_.is_watched && gateway_ != nullptr && !gateway_->ledger().refusals_after(0).empty();
  for (const int64_t deadline = monotonic_ns() + kPatienceNs; has_news && !was_watched_ && monotonic_ns() < deadline;) {
    serve_once(kPauseMs, false);
  }
  serve_once(0, false);
}

// Returns false once the server is told to stop.
bool LiveServer::serve_once(int timeout_ms, bool can_stop) {
  const Wakeup* news = gateway_ != nullptr ? &gateway_->ledger().news() : nullptr;
  std::vector<pollfd> waits{{can_stop ? stop_.fd() : -1, POLLIN, 0},
                            {listener_.get(), POLLIN, 0},
                            {news != nullptr ? news->fd() : -1, POLLIN, 0}};
  for (const Peer& peer : peers_) waits.push_back({peer.socket.get(), POLLIN, 0});
  if (retry_interrupted([&] { return poll(waits.data(), waits.size(), timeout_ms); }) < 0) return false;
  if (waits[0].revents != 0) return false;
  if (news != nullptr) news->clear();

  // A peer whose connection fails is dropped, and learns of the failure from that.
  const auto keep_those = [&](const auto& stays) {
    peers_.remove_if([&](Peer& peer) {
      try {
        return !stays(peer);
      } catch (const std::exception&) {
        return true;
      }
    });
  };
  auto wait = waits.begin() + 3;
  keep_those([&](Peer& peer) { return (wait++)->revents == 0 || (!peer.watches && take_request(peer)); });
  keep_those([&](Peer& peer) {
    if (peer.watches && gateway_ != nullptr) tell_news(peer);
    return true;
  });
  if (waits[1].revents == 0) return true;
  if (Fd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    peers_.push_back({std::move(socket)});
  } else {
    stop_.wait_for(-1, 0, kPauseMs);
  }
  return true;
}

// Serves one request. True if the connection must be kept, which is so for "watch".
bool LiveServer::take_request(Peer& peer) {
  const auto request = receive_message(peer.socket.get(), kLargestRequest, give_up_soon());
  // A client that gave up while this process was stopped has told the user that nothing was opened, so its request must
  // not be carried out.
  pollfd hang_up{peer.socket.get(), POLLRDHUP, 0};
  if (!request || poll(&hang_up, 1, 0) != 0) return false;
  Message reply;
  try {
    reply = answer(*request);
  } catch (const Error& error) {
    reply = {"failed", error.what(), error.remedy().text(), std::to_string(static_cast<int>(error.code()))};
  }
  send_message(peer.socket.get(), reply, give_up_soon());
  if (request->front() == "exec") {
    ++execs_;
    keeper_.hand_over(peer.socket.get());
  }
  peer.watches = request->front() == "watch";
  was_watched_ = was_watched_ || peer.watches;
  return peer.watches;
}

Message LiveServer::answer(const Message& request) {
  const std::string& name = request.front();
  if (name == "exec" || name == "watch") return ok({});
  if (name == "describe") return ok(plan_.command);
  if (name == "allow") {
    gateway_for("allow a host").allow({request.begin() + 1, request.end()});
    return ok(gateway_->allowed());
  }
  if (name != "publish") throw Error("the `stage run` that is running does not know this request", "start it again");
  Gateway& gateway = gateway_for("publish a port");
  if (request.size() > 1) return ok({gateway.publish(Publication::parse(request[1])).text()});
  Message reply = ok({});
  for (const Publication& publication : gateway.published()) reply.push_back(publication.text());
  return reply;
}

void LiveServer::tell_news(Peer& peer) const {
  std::erase_if(peer.told, [&](const Refusal& refusal) {
    if (gateway_->still_holds(refusal)) return false;
    send_message(peer.socket.get(), {"allowed", refusal.target}, give_up_soon());
    return true;
  });
  for (Refusal& refusal : gateway_->ledger().refusals_after(peer.known)) {
    ++peer.known;
    if (!gateway_->still_holds(refusal)) continue;
    send_message(peer.socket.get(), {"refused", refusal.target, refusal.reason, refusal.remedy}, give_up_soon());
    peer.told.push_back(std::move(refusal));
  }
}

Gateway& LiveServer::gateway_for(std::string_view action) const {
  if (gateway_ != nullptr) return *gateway_;
  if (plan_.network == Network::host) {
    throw Error(fmt::format("there is no need to {}: this run has the host's own network", action));
  }
  throw Error(
      fmt::format("cannot {}: with --isolation {} a run has no network of its own", action, name_of(plan_.isolation)),
      "start it with --isolation namespace, or with --net host");
}

}  // namespace stage::sandbox
