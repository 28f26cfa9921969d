#include "stager/run/live_run.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/waiting.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/layout.h"
#include "sandbox/system_files.h"
#include "store/presence.h"

namespace stage::run {
namespace {

using sandbox::Place;

constexpr std::string_view kSocketEnding = ".live";
constexpr size_t kLargestAnswer = 16 << 20;

// The directory that holds the runs' sockets and their /tmp. The server creates it, and removes it when it ends.
std::string temporary_directory(const store::Stage& stage) {
  return stage.file("tmp");
}

void lend_ssh_agent(sandbox::Plan& plan, sandbox::Environment& environment) {
  plan.lent_ssh_agent = join(plan.run_files, "ssh");
  const bool has_mounts = plan.isolation == sandbox::Isolation::namespaces;
  const std::string path = has_mounts ? join(sandbox::kOwnDirectory, "ssh-agent.sock") : plan.lent_ssh_agent;
  if (path.size() >= sizeof(sockaddr_un::sun_path)) {
    throw Error(fmt::format("the ssh agent cannot be lent at {}, which is too long for a socket", printable(path)),
                "use --isolation namespace, a shorter name for the stage, or a shorter STAGE_HOME");
  }
  put_place(plan.places, {path, Place::Kind::writable, plan.lent_ssh_agent, false});
  environment.inject("SSH_AUTH_SOCK", path);
}

pid_t peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

}  // namespace

void prepare_live_run(sandbox::Plan& plan, sandbox::Environment& environment, const store::Stage& stage,
                      const std::string& home, const std::string& run_id) {
  plan.run_files = join(temporary_directory(stage), run_id);
  plan.live_socket = plan.run_files + std::string(kSocketEnding);
  plan.is_watched = plan.is_watched || store::is_watcher_waiting(stage);
  make_directories(plan.run_files);
  int count = 0;
  for (const sandbox::SystemFile& file : sandbox::system_files_for(plan, home)) {
    const std::string source = join(plan.run_files, std::to_string(++count));
    write_all(open_at(AT_FDCWD, source, O_WRONLY | O_CREAT | O_EXCL, 0644).get(), file.content);
    put_place(plan.places, {file.path, Place::Kind::readable, source, false});
  }
  if (plan.openings.ssh_agent) lend_ssh_agent(plan, environment);
}

std::vector<LiveRun> LiveRun::all_of(const store::Stage& stage) {
  std::vector<LiveRun> runs;
  const std::string directory = temporary_directory(stage);
  for (const DirectoryEntry& entry : list_directory(directory)) {
    if (!entry.name.ends_with(kSocketEnding)) continue;
    runs.push_back({entry.name.substr(0, entry.name.size() - kSocketEnding.size()), join(directory, entry.name)});
  }
  std::sort(runs.begin(), runs.end(), [](const LiveRun& a, const LiveRun& b) { return a.id_ < b.id_; });
  return runs;
}

std::vector<std::string> LiveRun::command() const {
  return ask({"describe"}).first;
}

std::vector<std::string> LiveRun::allow(const std::vector<std::string>& patterns) const {
  Message request{"allow"};
  request.insert(request.end(), patterns.begin(), patterns.end());
  return ask(request).first;
}

std::vector<sandbox::Publication> LiveRun::publish(const std::optional<sandbox::Publication>& wanted) const {
  std::vector<sandbox::Publication> published;
  for (const std::string& text : ask(wanted ? Message{"publish", wanted->text()} : Message{"publish"}).first) {
    published.push_back(sandbox::Publication::parse(text));
  }
  return published;
}

Fd LiveRun::begin_exec() const {
  return ask({"exec"}).second;
}

Fd LiveRun::begin_watch() const {
  Fd connection = connect_to(socket_);
  if (connection) send_message(connection.get(), {"watch"});
  return connection;
}

std::pair<Message, Fd> LiveRun::ask(const Message& request) const {
  Fd connection = connect_to(socket_);
  std::optional<Message> answer;
  if (connection) {
    send_message(connection.get(), request);
    answer = receive_message(
        connection.get(), kLargestAnswer, [watcher = StopWatcher(), pid = peer_of(connection.get())]() mutable {
          if (!watcher.stays_stopped(pid)) return;
          throw Error(fmt::format("{} is stopped, so its sandbox cannot be reached", describe_process(pid)),
                      "let it go on with `fg` or `bg` in its terminal", ExitCode::error, kStalled);
        });
  }
  if (!answer) throw Error(fmt::format("run {} has ended", id_), "start another: stage run");
  if (answer->front() != "ok")
    throw Error(answer->at(1), answer->at(2), static_cast<ExitCode>(std::stoi(answer->at(3))));
  return {Message(answer->begin() + 1, answer->end()), std::move(connection)};
}

}  // namespace stage::run
