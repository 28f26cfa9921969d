#include "home/real_home.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"

namespace stage::home {
namespace {

constexpr size_t kLongestStem = 200;

bool is_as(int directory, const std::string& name, const layer::Version& expected) {
  struct stat status {};
  return fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         status.st_ino == expected.identity.inode && Time::from(status.st_mtim) == expected.attributes.mtime &&
         static_cast<uint64_t>(status.st_size) == expected.attributes.size;
}

}  // namespace

Fd open_directory(const std::string& root, std::string_view path, bool makes) {
  Fd directory = open_at(AT_FDCWD, root, O_PATH | O_DIRECTORY);
  for (const Name part : components_of(path)) {
    const std::string name(part);
    if (!is_valid_name(name)) throw_system_error("enter", path, EINVAL);
    if (makes && mkdirat(directory.get(), name.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      throw_system_error("make", join(root, path));
    directory = open_at(directory.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  }
  return directory;
}

// The temporary name starts with the real one, so that a rule which hides a login hides this file too.
NewFile::NewFile(Fd directory, std::string name, const layer::Content& content, mode_t mode)
    : directory_(std::move(directory)),
      name_(std::move(name)),
      draft_(fmt::format("{}.stage-{:016x}", name_.substr(0, kLongestStem), random64())) {
  const Fd file = open_at(directory_.get(), draft_, O_RDWR | O_CREAT | O_EXCL);
  try {
    content.copy_to(file.get());
    check(fchmod(file.get(), (mode & DEFFILEMODE) | S_IRUSR | S_IWUSR), "set the mode of", name_);
    check(fdatasync(file.get()), "save", name_);
  } catch (const Error&) {
    if (unlinkat(directory_.get(), draft_.c_str(), 0) != 0) log::warn("cannot remove " + draft_);
    throw;
  }
}

NewFile::~NewFile() {
  if (unlinkat(directory_.get(), draft_.c_str(), 0) != 0 && errno != ENOENT) log::warn("cannot remove " + draft_);
}

bool NewFile::replace(const std::optional<layer::Version>& expected) {
  const int directory = directory_.get();
  const auto move = [&](unsigned flags) {
    return renameat2(directory, draft_.c_str(), directory, name_.c_str(), flags);
  };
  if (expected && !is_as(directory, name_, *expected)) return false;
  if (move(expected ? RENAME_EXCHANGE : RENAME_NOREPLACE) != 0) {
    if (errno == EEXIST || errno == ENOENT) return false;
    if (errno != EINVAL) throw_system_error("replace", name_);
    check(move(0), "replace", name_);  // NFS supports neither flag.
  } else if (expected && !is_as(directory, draft_, *expected)) {
    check(move(RENAME_EXCHANGE), "put back", name_);  // Someone saved the file just before the exchange.
    return false;
  }
  check(fsync(open_at(directory, ".", O_RDONLY | O_DIRECTORY).get()), "save", name_);
  return true;
}

}  // namespace stage::home
