#include "stager/run/inputs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::run {
namespace {

constexpr size_t kChunk = 1 << 20;

// A file is read from its start, so that each fork of a race gets all of it.
void copy_contents(int from, int to) {
  const bool is_file = S_ISREG(stat_of(from).st_mode);
  std::string buffer(kChunk, '\0');
  for (off_t offset = 0;;) {
    const auto read_some = [&] {
      return is_file ? pread(from, buffer.data(), buffer.size(), offset) : read(from, buffer.data(), buffer.size());
    };
    const ssize_t count = check(retry_interrupted(read_some), "read");
    if (count == 0) return;
    write_all(to, {buffer.data(), static_cast<size_t>(count)});
    offset += count;
  }
}

void write_input(const Input& input, const std::string& view) {
  Fd directory = open_at(AT_FDCWD, view, O_PATH | O_DIRECTORY);
  for (const Name name : components_of(parent_of(input.name))) {
    const std::string text(name);
    if (mkdirat(directory.get(), text.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) throw_system_error("create", text);
    directory = open_at(directory.get(), text, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  }
  const bool is_program = (stat_of(input.file.get()).st_mode & S_IXUSR) != 0;
  const Fd file =
      open_at(directory.get(), std::string(name_of(input.name)), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK,
              is_program ? ACCESSPERMS : DEFFILEMODE);
  copy_contents(input.file.get(), file.get());
}

}  // namespace

Input open_input(const std::string& argument, const std::function<std::string(const std::string&)>& absolute) {
  const auto refuse = [&](std::string_view reason) {
    return Error(fmt::format("--put {} is refused: {}", printable(argument), reason),
                 "write NAME=FILE, where NAME is relative to the workspace and holds no '..'", ExitCode::usage);
  };
  const size_t equals = argument.find('=');
  if (equals == std::string::npos || equals + 1 == argument.size()) throw refuse("it names no FILE");
  const std::string_view typed = std::string_view(argument).substr(0, equals);
  const std::vector<Name> names = components_of(typed);
  if (typed.starts_with('/') || std::find(names.begin(), names.end(), "..") != names.end()) {
    throw refuse("NAME could lead out of the workspace");
  }
  Input input{.name = normalize(join("/", typed)).substr(1)};
  if (input.name.empty() || typed.ends_with('/')) throw refuse("NAME is not the name of a file");
  input.file = try_open_at(AT_FDCWD, absolute(argument.substr(equals + 1)), O_RDONLY);
  if (!input.file) throw refuse("cannot read FILE: " + errno_text(errno));
  if (S_ISDIR(stat_of(input.file.get()).st_mode)) throw refuse("FILE is a directory");
  return input;
}

void put_input(const Input& input, const std::string& view) {
  try {
    write_input(input, view);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot put {} into the view: {}", printable(input.name), errno_text(error.cause())),
                "NAME must lead through no symlink, and the policy and --mode must allow writing it");
  }
}

}  // namespace stage::run
