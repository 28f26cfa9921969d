#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/path.h"

namespace stage {

void write_output_file(const std::string& typed, bool durable, const FileWriter& write) {
  const auto write_to = [&](const Fd& file) {
    if (!file) throw_system_error("write", typed);
    write([&](std::string_view bytes) { write_all(file.get(), bytes); });
  };
  if (struct stat status{}; stat(typed.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return write_to(try_open_at(AT_FDCWD, typed, O_WRONLY));
  const std::string path = real_path(typed).value_or(typed);
  const std::string draft = join(parent_of(path), fmt::format(".stage-output-{:x}", random64()));
  try {
    const Fd file = try_open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
    write_to(file);
    if (durable) check(fsync(file.get()), "write", typed);
    check(rename(draft.c_str(), path.c_str()), "write", typed);
  } catch (...) {
    unlink(draft.c_str());  // If this fails too, the first failure is still the one to report.
    throw;
  }
  if (!durable) return;
  // A directory that we may write but not read cannot be synced.
  if (const Fd directory = try_open_at(AT_FDCWD, std::string(parent_of(path)), O_RDONLY); directory) {
    if (fsync(directory.get()) != 0 && errno != EINVAL) throw_system_error("write", typed);
  }
}

}  // namespace stage
