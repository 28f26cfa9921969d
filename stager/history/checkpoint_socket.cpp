#include "stager/history/checkpoint_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>

#include "base/clock.h"
#include "base/error.h"
#include "base/socket.h"
#include "base/waiting.h"
#include "stager/history/checkpoints.h"
#include "stager/history/reviewed.h"

// A request is {"checkpoint" or "step", label}, after which the asker shuts its side down. The answer is
// {"marked", id}, {"unchanged"} or {"failed", message, remedy, exit code}.
namespace stage::stager {
namespace {

constexpr size_t kLargestRequest = 4 * kLongestLabel;
constexpr size_t kLargestReply = 1 << 20;
constexpr int kPatienceForRequestMs = 2000;
constexpr int64_t kPatienceForReplyNs = 30'000'000'000;

Message answer(const store::Stage& stage, int client) {
  try {
    const Message request = receive_message(client, kLargestRequest).value_or(Message{});
    if (request.size() != 2 || (request[0] != "checkpoint" && request[0] != "step")) {
      throw Error("this socket can only checkpoint");
    }
    // A checkpoint labelled "reviewed" would take over the REF of that name. Only the user can say what they have read,
    // so the label is changed.
    const std::string label = request[1] == kReviewedRef ? request[1] + " (says the run)" : request[1];
    const auto mark = request[0] == "step" ? checkpoint_if_changed(stage, label) : checkpoint(stage, label);
    return mark ? Message{"marked", std::to_string(mark->id)} : Message{"unchanged"};
  } catch (const Error& error) {
    return {"failed", error.what(), error.remedy().text(), std::to_string(static_cast<int>(error.code()))};
  }
}

uint32_t number_in_field(const std::string& field) {
  uint32_t number = 0;
  std::from_chars(field.data(), field.data() + field.size(), number);
  return number;
}

// Blocks all signals while it lives, so that a thread which is started meanwhile inherits that mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

 private:
  sigset_t saved_{};
};

}  // namespace

CheckpointServer::CheckpointServer(store::Stage stage, std::string path)
    : stage_(std::move(stage)), path_(std::move(path)), listener_(listen_at(path_)) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { serve(); });
}

CheckpointServer::~CheckpointServer() {
  stop_.raise();
  thread_.join();
  unlink(path_.c_str());  // A failure is harmless, since nothing listens there any more.
}

void CheckpointServer::serve() const {
  while (stop_.wait_for(listener_.get(), POLLIN)) {
    const Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    // The client is not trusted. Nothing is read until it has shut its side down, so it cannot block us past the end of
    // the run.
    if (!client || !stop_.wait_for(client.get(), POLLRDHUP, kPatienceForRequestMs)) continue;
    try {
      send_message(client.get(), answer(stage_, client.get()));
    } catch (const std::exception&) {
      // The client has left, or gets no answer. Either way the run goes on.
    }
  }
}

std::optional<uint32_t> request_checkpoint(const std::string& path, const std::string& label, bool only_if_changed) {
  require_label(label);
  const Fd server = connect_to(path);
  std::optional<Message> reply;
  if (server) {
    send_message(server.get(), {only_if_changed ? "step" : "checkpoint", label});
    check(shutdown(server.get(), SHUT_WR), "ask for a checkpoint");
    // From inside the sandbox we cannot see whether `stage run` is stopped, so the wait has a fixed limit.
    reply = receive_message(server.get(), kLargestReply, [start = monotonic_ns()] {
      if (monotonic_ns() - start < kPatienceForReplyNs) return;
      throw Error("the `stage run` that started this program has not answered; the checkpoint may be made later",
                  "if that is stopped, let it go on", ExitCode::error, kStalled);
    });
  }
  if (reply && reply->front() == "unchanged") return std::nullopt;
  if (reply && reply->size() == 2) return number_in_field(reply->back());
  if (reply && reply->size() == 4)
    throw Error(reply->at(1), reply->at(2), static_cast<ExitCode>(number_in_field(reply->at(3))));
  throw Error("the `stage run` that started this program does not answer; no checkpoint was made",
              "make one from outside the sandbox: stage checkpoint");
}

}  // namespace stage::stager
