#include "data/blob_reader.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>

#include "base/error.h"
#include "base/process.h"

namespace stage::layer {
namespace {

constexpr uint64_t kChunk = 1 << 16;

// Waits until `bytes` is full. False if git has ended.
bool receive(int socket, std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = retry_interrupted([&] { return recv(socket, bytes.data(), bytes.size(), 0); });
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

std::string receive_line(int socket) {
  std::string line;
  std::array<char, 128> seen{};
  while (!line.ends_with('\n')) {
    const ssize_t count = retry_interrupted([&] { return recv(socket, seen.data(), seen.size(), MSG_PEEK); });
    if (count <= 0) break;
    const auto size = std::min<size_t>(count, std::find(seen.begin(), seen.begin() + count, '\n') - seen.begin() + 1);
    if (!receive(socket, {seen.data(), size})) break;
    line.append(seen.data(), size);
  }
  return line;
}

}  // namespace

bool BlobReader::copy(std::string_view id, uint64_t size, int file) {
  const std::lock_guard lock(mutex_);
  try {
    // The second try is for a git that was killed since the last blob.
    for (int tries = 0; tries < 2; ++tries) {
      if (child_ == 0) start();
      if (ask(id, size, file)) return true;
      stop();
    }
  } catch (...) {
    stop();  // Git's answer is only partly read, so this process cannot be asked again.
    throw;
  }
  return false;
}

bool BlobReader::ask(std::string_view id, uint64_t size, int file) {
  const std::string question = fmt::format("{}\n", id);
  const auto sent =
      retry_interrupted([&] { return send(socket_.get(), question.data(), question.size(), MSG_NOSIGNAL); });
  if (sent != std::ssize(question) || receive_line(socket_.get()) != fmt::format("{} blob {}\n", id, size))
    return false;
  std::string buffer;
  // A newline follows the bytes.
  for (uint64_t at = 0; at <= size; at += buffer.size()) {
    buffer.resize(std::min(size + 1 - at, kChunk));
    if (!receive(socket_.get(), buffer)) return false;
    write_at(file, std::string_view(buffer).substr(0, size - at), at);
  }
  return true;
}

void BlobReader::start() {
  const auto git = find_program("git");
  if (!git) throw Error("git is not installed, or not on PATH", "install git, then try again", ExitCode::error, EIO);
  const std::vector<std::string> command{*git, "cat-file", "--batch"};
  const std::vector<std::string> environment{"GIT_DIR=" + repository_, "GIT_OBJECT_DIRECTORY=" + objects_,
                                             "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1"};
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "connect to git");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);

  const auto require = [&](int failure) {
    if (failure != 0) throw_system_error("run", *git, failure);
  };
  posix_spawn_file_actions_t actions;
  require(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, &posix_spawn_file_actions_destroy);
  require(posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO));
  require(posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO));
  require(posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0));
  require(posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1));
  require(posix_spawn_file_actions_addchdir_np(&actions, "/"));
  require(posix_spawn(&child_, git->c_str(), &actions, nullptr, pointers_to(command).data(),
                      pointers_to(environment).data()));
  socket_ = std::move(ours);
}

// If we are killed, git exits at the end of its input. Here it can be killed at once, since it only reads.
void BlobReader::stop() {
  socket_.reset();
  const pid_t child = std::exchange(child_, 0);
  if (child != 0 && kill(child, SIGKILL) == 0) retry_interrupted([&] { return waitpid(child, nullptr, 0); });
}

}  // namespace stage::layer
