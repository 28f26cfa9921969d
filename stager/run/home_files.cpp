#include "stager/run/home_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::run {
namespace {

constexpr off_t kLargestFile = 16 << 20;

std::string with_real_parent(const std::string& path) {
  return join(resolve_what_exists(std::string(parent_of(path))), name_of(path));
}

}  // namespace

bool HomeFiles::covers(const std::string& path) const {
  return is_within(parent_of(with_real_parent(path)), home_);
}

HomeFiles::Spot HomeFiles::walk(const std::string& resolved, bool makes_directories) const {
  if (!is_within(parent_of(resolved), home_)) {
    errno = EXDEV;
    return {};
  }
  Fd directory = open_at(AT_FDCWD, view_, O_PATH | O_DIRECTORY);
  for (const Name part : components_of(relative_to(parent_of(resolved), home_))) {
    const std::string name(part);
    if (makes_directories && mkdirat(directory.get(), name.c_str(), S_IRWXU) != 0 && errno != EEXIST) return {};
    directory = try_open_at(directory.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (!directory) return {};
  }
  return {std::move(directory), std::string(name_of(resolved))};
}

// Finds where a file is in the view. If the user's file is a symlink, an agent may have written through it, or may have
// replaced it with a regular file.
HomeFiles::Spot HomeFiles::find(const std::string& path, bool makes_directories) const {
  Spot spot = walk(with_real_parent(path), makes_directories);
  struct stat status {};
  const bool is_link = spot.directory &&
                       fstatat(spot.directory.get(), spot.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                       S_ISLNK(status.st_mode);
  return is_link ? walk(resolve_what_exists(path), false) : std::move(spot);
}

std::optional<HomeFiles::File> HomeFiles::read(const std::string& path) const {
  const Spot spot = find(path, false);
  const Fd file =
      spot.directory ? try_open_at(spot.directory.get(), spot.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK) : Fd();
  if (!file) return std::nullopt;
  const struct stat status = stat_of(file.get());
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  if (status.st_size > kLargestFile) throw Error(fmt::format("{} is too large", printable(path)));
  return File{read_to_end(file.get()), Time::from(status.st_mtim)};
}

void HomeFiles::write(const std::string& path, const std::string& text) const {
  const Spot spot = find(path, true);
  if (!spot.directory) throw_system_error("write", path);
  // Write a temporary file and rename it, since another run of the stage may be reading this one.
  const std::string draft = fmt::format(".{}.{}", spot.name, getpid());
  const int directory = spot.directory.get();
  const Fd file = try_open_at(directory, draft, O_WRONLY | O_CREAT | O_EXCL, text.starts_with("#!") ? 0700 : 0600);
  if (!file) throw_system_error("write", path);
  try {
    write_all(file.get(), text);
    check(renameat(directory, draft.c_str(), directory, spot.name.c_str()), "write", path);
  } catch (const Error&) {
    unlinkat(directory, draft.c_str(), 0);
    throw;
  }
}

void HomeFiles::remove(const std::string& path) const {
  const Spot spot = find(path, false);
  if (spot.directory) check(unlinkat(spot.directory.get(), spot.name.c_str(), 0), "remove", path);
}

}  // namespace stage::run
