#include "fusefs/server/control_server.h"

#include <sys/socket.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "control/patience.h"

namespace stage::fusefs {

// Serves one connection. Each handle() returns the answer to send, or nothing if it has handed the socket to another
// owner.
class ControlServer::Conversation {
 public:
  Conversation(ControlServer& server, Peer& peer)
      : server_(server), mounted_(server.mounted_), peer_(peer), socket_(peer.socket.get()) {}
  Conversation(const Conversation&) = delete;
  ~Conversation() {
    try {
      end_sharing();
    } catch (const std::exception& error) {
      log::warn(error.what());
    }
    if (leave()) server_.end_();
  }

  void run() {
    while (const auto message = receive_message(socket_)) {
      Answer answer;
      try {
        control::Request request = control::decode_request(*message);
        if (!pauses_.empty() && !std::holds_alternative<control::request::Commit>(request) &&
            !std::holds_alternative<control::request::Pause>(request)) {
          throw Error("a pause must end with a commit");
        }
        answer = std::visit([this](auto& which) { return handle(which); }, request);
      } catch (const Error& error) {
        answer = control::failure(error);
      } catch (const std::exception& error) {
        answer = control::failure(Error(error.what()));
      }
      if (!answer) return;
      send_message(socket_, *answer);
    }
  }

 private:
  using Answer = std::optional<Message>;

  Answer handle(control::request::Info& /*request*/) { return control::success(control::encode_info(server_.info())); }

  Answer handle(control::request::Flush& /*request*/) {
    mounted_.flush_counters();
    return control::success();
  }

  Answer handle(control::request::Unmount& request) {
    if (!request.force) {
      if (const uint32_t runs = server_.info().runs; runs > 0) {
        throw Error("the view is in use by " + count_of(runs, "run"), {}, ExitCode::error, EBUSY);
      }
    }
    // The unmount makes the server end. The lock holds that back until this connection is on the list of those that
    // wait for the end.
    const std::lock_guard no_end_yet(server_.unmounting_);
    if (!request.force) mounted_.unmount_if_idle();
    server_.wait_for_end(peer_);
    return std::nullopt;
  }

  Answer handle(control::request::Attach& /*request*/) {
    if (!run_ && !server_.attach()) {
      run_ = control::peer_of(socket_);
      mount_id_ = mounted_.begin_run(*run_);
    }
    control::ServerInfo info = server_.info();
    info.ending = !run_;
    if (run_) info.mount_id = mount_id_;
    return control::success(control::encode_info(info));
  }

  Answer handle(control::request::Visit& request) {
    if (!is_visiting_) is_visiting_ = !server_.visit(request.stay);
    return control::success({is_visiting_ ? "stays" : "ending"});
  }

  // True if the server is ending.
  bool leave() {
    bool is_ending = std::exchange(is_visiting_, false) && server_.leave(server_.visits_);
    const auto run = std::exchange(run_, std::nullopt);
    if (!run) return is_ending;
    is_ending = server_.leave(server_.runs_);
    try {
      if (!is_ending) mounted_.end_run(*run);
    } catch (const Error& error) {
      log::warn(error.what());
    }
    return is_ending;
  }

  Answer handle(control::request::Detach& /*request*/) {
    if (!leave()) return control::success({"continues"});
    server_.wait_for_end(peer_);
    return std::nullopt;
  }

  Answer handle(control::request::MountVolume& request) {
    return control::success({mounted_.mount_volume(request.volume, request.root, request.rules)});
  }

  Answer handle(control::request::Share& request) {
    end_sharing();
    if (request.sharing.empty()) return control::success();
    ucred run{};
    socklen_t size = sizeof run;
    check(getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &run, &size), "identify the run");
    mounted_.begin_sharing(run.pid, request.sharing);
    sharer_ = run.pid;
    return control::success();
  }

  void end_sharing() {
    if (sharer_) mounted_.end_sharing(*std::exchange(sharer_, std::nullopt));
  }

  Answer handle(control::request::TemporaryDirectory& /*request*/) {
    make_directories(server_.temporary_directory_);
    return control::success({server_.temporary_directory_});
  }

  Answer handle(control::request::Watch& /*request*/) {
    send_message(socket_, control::success());
    mounted_.watchers().add(server_.take_socket(peer_));
    return std::nullopt;
  }

  Answer handle(control::request::Mark& request) {
    return control::success(control::encode_mark(mounted_.mark(request.kind, request.label)));
  }

  Answer handle(control::request::Pause& request) {
    // Volumes must be paused in the same order in which a checkpoint locks them, or the two could deadlock.
    if (!pauses_.empty() && request.volume <= pauses_.back().first) throw Error("that volume cannot be paused now");
    pauses_.emplace_back(request.volume, mounted_.pause(request.volume));
    return control::success();
  }

  Answer handle(control::request::Commit& request) {
    if (pauses_.empty()) throw Error("a commit needs a pause");
    auto [volume, pause] = std::move(pauses_.back());
    pauses_.pop_back();
    mounted_.commit(volume, std::move(pause), std::move(request.steps), request.moved_paths);
    return control::success();
  }

  Answer handle(control::request::NamelessFiles& /*request*/) {
    return control::success({layer::encode(mounted_.layers().nameless_files())});
  }

  Answer handle(control::request::Sync& /*request*/) {
    mounted_.layers().sync();
    return control::success();
  }

  Answer handle(control::request::Compact& /*request*/) {
    mounted_.compact();
    return control::success();
  }

  ControlServer& server_;
  MountedStage& mounted_;
  Peer& peer_;
  const int socket_;
  std::optional<pid_t> run_;  // its process, while it is attached
  std::string mount_id_;
  bool is_visiting_ = false;
  std::optional<pid_t> sharer_;
  std::vector<std::pair<store::Volume, std::unique_ptr<layer::Layer::Pause>>> pauses_;
};

ControlServer::ControlServer(Fd listener, MountedStage& mounted, std::string temporary_directory, bool outlives_runs,
                             std::function<void()> end)
    : listener_(std::move(listener)),
      mounted_(mounted),
      temporary_directory_(std::move(temporary_directory)),
      outlives_runs_(outlives_runs),
      end_(std::move(end)),
      lingering_(std::chrono::milliseconds(500),
                 [this] {
                   if (end_unless_wanted()) end_();
                   return false;
                 }),
      acceptor_([this] { accept_connections(); }) {}

void ControlServer::accept_connections() {
  for (;;) {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    const int reason = errno;
    std::unique_lock lock(mutex_);
    if (stopped_) return;
    peers_.remove_if([](Peer& peer) {
      if (peer.done) peer.thread.join();
      return peer.done;
    });
    if (!socket) {
      lock.unlock();
      log::warn("cannot accept a connection: " + errno_text(reason));
      std::this_thread::sleep_for(std::chrono::milliseconds(100));  // Descriptors may come free.
      continue;
    }
    Peer& peer = peers_.emplace_back(Peer{std::move(socket)});
    try {
      peer.thread = std::thread([this, &peer] { converse(peer); });
    } catch (const std::system_error& error) {
      log::warn(error.what());
      peers_.pop_back();
    }
  }
}

void ControlServer::converse(Peer& peer) {
  try {
    Conversation(*this, peer).run();
  } catch (const Error& error) {
    if (error.cause() != EPIPE && error.cause() != ECONNRESET) log::warn(error.what());
  }
  const std::lock_guard lock(mutex_);
  peer.socket.reset();
  peer.done = true;
}

control::ServerInfo ControlServer::info() {
  control::ServerInfo info = mounted_.info();
  info.watchers = mounted_.watchers().count();
  const std::lock_guard lock(mutex_);
  info.runs = runs_;
  info.ending = ending_;
  info.stays = stays_;
  return info;
}

bool ControlServer::attach() {
  const std::lock_guard lock(mutex_);
  if (!ending_) ++runs_;
  return ending_;
}

bool ControlServer::visit(control::Stay stay) {
  const std::lock_guard lock(mutex_);
  if (ending_) return true;
  ++visits_;
  stays_ = stays_ || stay == control::Stay::until_unmount;
  return false;
}

bool ControlServer::leave(uint32_t& count) {
  {
    const std::lock_guard lock(mutex_);
    --count;
  }
  return end_unless_wanted();
}

bool ControlServer::end_unless_wanted() {
  const std::lock_guard lock(mutex_);
  if (ending_ || runs_ > 0 || !mounted_.info().for_runs) return ending_;
  if (outlives_runs_ && (visits_ > 0 || stays_)) return false;
  last_user_ = outlives_runs_ ? mounted_.find_user(last_user_) : 0;
  if (last_user_ != 0) lingering_.poke();
  return ending_ = last_user_ == 0;
}

Fd ControlServer::take_socket(Peer& peer) {
  const std::lock_guard lock(mutex_);
  return std::move(peer.socket);
}

void ControlServer::wait_for_end(Peer& peer) {
  {
    const std::lock_guard lock(mutex_);
    waiting_for_end_.push_back(std::move(peer.socket));
    ending_ = true;
  }
  end_();
}

void ControlServer::begin_ending() {
  const std::scoped_lock lock(unmounting_, mutex_);
  ending_ = true;
}

void ControlServer::end_if_unused() {
  if (end_unless_wanted()) end_();
}

void ControlServer::stop() {
  lingering_.stop();
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopped_, true)) return;
    // Only the reading side is shut down, so that an answer which is being sent still arrives.
    for (const Peer& peer : peers_) {
      if (peer.socket) shutdown(peer.socket.get(), SHUT_RD);
    }
  }
  if (shutdown(listener_.get(), SHUT_RDWR) != 0) log::error("cannot close the control socket: " + errno_text(errno));
  acceptor_.join();
  for (Peer& peer : peers_) peer.thread.join();
  peers_.clear();
}

void ControlServer::announce_end(const Message& answer) {
  for (const Fd& socket : std::exchange(waiting_for_end_, {})) {
    try {
      send_message(socket.get(), answer);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it did not wait
    }
  }
}

}  // namespace stage::fusefs
