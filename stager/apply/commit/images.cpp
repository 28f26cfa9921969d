#include "stager/apply/commit/images.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace stage::stager {
namespace {

// Checks the result of changing an xattr. Outside the "user." namespace that may need a privilege which the view did
// not require, so a refusal there is ignored.
void check_xattr(int result, const std::string& name, const std::string& shown) {
  if (result == 0 || errno == ENODATA) return;
  const bool refused = errno == EPERM || errno == EACCES || errno == ENOTSUP;
  if (name.starts_with("user.") || !refused) throw_system_error("set the xattrs of", shown);
}

void give_xattrs(const std::string& entry, const layer::Xattrs& wanted, const layer::Xattrs& had,
                 const std::string& shown) {
  for (const auto& xattr : had) {
    if (std::ranges::count(wanted, xattr.first, &layer::Xattrs::value_type::first) != 0) continue;
    check_xattr(removexattr(entry.c_str(), xattr.first.c_str()), xattr.first, shown);
  }
  for (const auto& [name, value] : wanted) {
    check_xattr(setxattr(entry.c_str(), name.c_str(), value.data(), value.size(), 0), name, shown);
  }
}

// Returns false if we lack the privilege.
bool give_owner(int entry, uint32_t uid, uint32_t gid, const std::string& shown) {
  if (fchownat(entry, "", uid, gid, AT_EMPTY_PATH) == 0) return true;
  if (errno != EPERM && errno != EINVAL) throw_system_error("set the owner of", shown);
  return false;
}

}  // namespace

ConcurrentChange::ConcurrentChange()
    : Error("the view is being written to; nothing was changed", "try again once it is quiet", ExitCode::conflict) {}

ConcurrentChange::ConcurrentChange(const std::string& path)
    : Error(fmt::format("{} changed in the workspace just now; nothing was changed", printable(path)),
            "try again once it is saved", ExitCode::conflict) {}

const layer::Workspace& Roots::operator[](store::Volume volume) const {
  auto& root = volume == store::Volume::git ? git_ : workspace_;
  if (!root) root.emplace(stage_, volume);
  return *root;
}

void Roots::forget_directories() const {
  if (workspace_) workspace_->forget_directories();
  if (git_) git_->forget_directories();
}

Image image_at(const layer::Workspace& workspace, const std::string& path, const layer::Version& version) {
  return {version, workspace.xattrs(path), S_ISLNK(version.attributes.mode) ? workspace.read_link(path) : ""};
}

Fd create_entry(int directory, const std::string& name, const Image& image, const std::string& shown) {
  const uint32_t mode = image.attributes().mode;
  if (S_ISREG(mode)) {
    Fd file = try_open_at(directory, name, O_WRONLY | O_CREAT | O_EXCL, mode & ACCESSPERMS);
    check(file.get(), "write", shown);
    return file;
  }
  check(S_ISLNK(mode) ? symlinkat(image.target.c_str(), directory, name.c_str())
                      : mknodat(directory, name.c_str(), mode & (S_IFMT | ACCESSPERMS), image.attributes().rdev),
        "create", shown);
  return open_at(directory, name, O_PATH | O_NOFOLLOW);
}

Fd open_entry(int directory, const std::string& name) {
  Fd entry = try_open_at(directory, name.empty() ? "." : name, O_PATH | O_NOFOLLOW);
  if (!entry && errno != ENOENT) throw_system_error("open", name);
  return entry;
}

void give_attributes(int entry, const Image& wanted, const layer::Xattrs& had, bool with_times,
                     const std::string& shown) {
  const layer::Attributes& attributes = wanted.attributes();
  const struct stat now = stat_of(entry);
  uint32_t mode = attributes.mode & ALLPERMS;
  bool sets_mode = (now.st_mode & ALLPERMS) != mode;
  const auto give_mode = [&](uint32_t bits) {
    if (!S_ISLNK(now.st_mode)) check(chmod(proc_path(entry).c_str(), bits), "set the mode of", shown);
  };

  if (now.st_uid != attributes.uid || now.st_gid != attributes.gid) {
    if (!give_owner(entry, attributes.uid, attributes.gid, shown)) {
      give_owner(entry, now.st_uid, attributes.gid, shown);
      // The set-id bits were meant for an owner that we could not set.
      if (!S_ISDIR(now.st_mode)) mode &= ~(S_ISUID | S_ISGID);
    }
    sets_mode = true;
  }
  if (!layer::same_xattrs(wanted.xattrs, had)) {
    if ((now.st_mode & S_IWUSR) == 0) give_mode((now.st_mode & ALLPERMS) | S_IWUSR);
    give_xattrs(proc_path(entry), wanted.xattrs, had, shown);
    sets_mode = true;
  }
  if (sets_mode) give_mode(mode);
  if (with_times) give_times(entry, attributes, shown);
}

void give_times(int entry, const layer::Attributes& wanted, const std::string& shown) {
  const std::array<timespec, 2> times{wanted.atime.to_timespec(), wanted.mtime.to_timespec()};
  int result = utimensat(entry, "", times.data(), AT_EMPTY_PATH);
  // AT_EMPTY_PATH came with Linux 5.8.
  if (result != 0 && errno == EINVAL) result = utimensat(AT_FDCWD, proc_path(entry).c_str(), times.data(), 0);
  if (result != 0 && errno != EPERM) throw_system_error("set the times of", shown);
}

}  // namespace stage::stager
