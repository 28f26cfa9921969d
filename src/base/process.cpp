#include "base/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <sstream>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

namespace stage {
namespace {

constexpr const char* kSystemPath = "/usr/bin:/bin";

std::optional<std::string> find_in(const std::string& directories, const std::string& name) {
  std::istringstream path(directories);
  for (std::string directory; std::getline(path, directory, ':');) {
    std::string candidate = join(directory, name);
    if (directory.starts_with('/') && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_on_path(const std::string& name) {
  return find_in(environment_variable("PATH").value_or(kSystemPath), name);
}

std::optional<std::string> find_program(const std::string& name) {
  const auto found = find_on_path(name);
  return found ? found : find_in(kSystemPath, name);
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

ProgramResult run_program(const std::vector<std::string>& command) {
  const auto program = find_program(command.at(0));
  if (!program) throw_system_error("run", command[0], ENOENT);
  const auto require = [&](int failure) {
    if (failure != 0) throw_system_error("run", command[0], failure);
  };

  auto [reader, writer] = make_pipe();
  posix_spawn_file_actions_t actions;
  require(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, &posix_spawn_file_actions_destroy);
  require(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
  require(posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO));
  require(posix_spawn_file_actions_adddup2(&actions, writer.get(), STDERR_FILENO));

  pid_t child = 0;
  require(posix_spawn(&child, program->c_str(), &actions, nullptr, pointers_to(command).data(), environ));
  writer.reset();

  ProgramResult result{.output = read_to_end(reader.get())};
  int status = 0;
  check(retry_interrupted([&] { return waitpid(child, &status, 0); }), "wait for", command[0]);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

int run_in_terminal(const std::vector<std::string>& command) {
  const auto program = find_program(command.at(0));
  if (!program) throw_system_error("run", command[0], ENOENT);
  const std::vector<char*> arguments = pointers_to(command);
  const pid_t child = check(fork(), "run", command[0]);
  if (child == 0) {
    execv(program->c_str(), arguments.data());
    _exit(static_cast<int>(ExitCode::not_executable));
  }
  const auto interrupt = std::signal(SIGINT, SIG_IGN);
  const auto quit = std::signal(SIGQUIT, SIG_IGN);
  int status = 0;
  const pid_t ended = retry_interrupted([&] { return waitpid(child, &status, 0); });
  const int reason = errno;
  if (std::signal(SIGINT, interrupt) == SIG_ERR || std::signal(SIGQUIT, quit) == SIG_ERR)
    throw_system_error("restore a signal");
  if (ended < 0) throw_system_error("wait for", command[0], reason);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace stage
