#include "sandbox/acceptor.h"

#include <sys/socket.h>

#include <system_error>
#include <vector>

#include "base/clock.h"

namespace stage::sandbox {
namespace {

// Further connections wait in their listener's backlog.
constexpr long kMostConnections = 1000;
constexpr int kCrowdedPauseMs = 20;
constexpr int64_t kLongestDrainNs = 2'000'000'000;

}  // namespace

Acceptor::Acceptor() : thread_([this] { accept_all(); }) {}

Acceptor::~Acceptor() {
  stop_->raise();
  thread_.join();
}

uint64_t Acceptor::add(Fd listener, Serve serve) {
  const std::lock_guard lock(mutex_);
  listeners_[++added_] = std::make_shared<Listener>(Listener{std::move(listener), std::move(serve)});
  changed_.signal();
  return added_;
}

void Acceptor::remove(uint64_t number) {
  const std::lock_guard lock(mutex_);
  listeners_.erase(number);
  changed_.signal();
}

void Acceptor::drain() {
  const int64_t deadline = monotonic_ns() + kLongestDrainNs;
  for (const auto& [number, listener] : listeners()) {
    while (monotonic_ns() < deadline && accept_one(listener)) continue;
  }
  while (undelivered_.use_count() > 1 && monotonic_ns() < deadline) stop_->wait_for(-1, 0, 1);
}

Acceptor::Listeners Acceptor::listeners() {
  const std::lock_guard lock(mutex_);
  return listeners_;
}

void Acceptor::accept_all() {
  for (;;) {
    changed_.clear();
    const Listeners current = listeners();
    std::vector<pollfd> waits{{stop_->fd(), POLLIN, 0}, {changed_.fd(), POLLIN, 0}};
    for (const auto& [number, listener] : current) waits.push_back({listener->socket.get(), POLLIN, 0});
    bool is_crowded = retry_interrupted([&] { return poll(waits.data(), waits.size(), -1); }) < 0;
    if (waits[0].revents != 0) return;
    auto wait = waits.begin() + 2;
    for (const auto& [number, listener] : current) {
      if ((wait++)->revents != 0 && !accept_one(listener)) is_crowded = true;
    }
    if (is_crowded) stop_->wait_for(-1, 0, kCrowdedPauseMs);
  }
}

// False if no connection was taken. If no thread can be started, the connection is closed, which is how its client
// learns of the failure.
bool Acceptor::accept_one(const std::shared_ptr<const Listener>& listener) {
  if (stop_.use_count() > kMostConnections) return false;
  Client client{.stop = stop_, .undelivered = undelivered_};
  client.socket.reset(accept4(listener->socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!client.socket) return false;
  try {
    std::thread([serve = listener->serve, client = std::move(client)]() mutable {
      try {
        serve(client);
      } catch (const std::exception&) {
        client.socket.reset();
      }
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

}  // namespace stage::sandbox
