#include "data/pinned_file.h"

#include <unistd.h>

#include "base/error.h"

namespace stage::layer {

// The PinnedFile is stored in the deleter of the SharedFd, so that it travels with every copy of that pointer and of()
// can find it.
struct PinnedFile::Owner {
  std::unique_ptr<PinnedFile> file;
  void operator()(const Fd* /*fd*/) { file.reset(); }
};

SharedFd PinnedFile::share(Fd fd, const PinnedEntry& entry, std::function<Fd()> open_source) {
  auto file = std::make_unique<PinnedFile>();
  file->fd_ = std::move(fd);
  file->version_ = entry.version;
  file->stamp_ = entry.stamp;
  file->is_source_ = !open_source;
  file->open_source_ = std::move(open_source);
  const Fd* shared = &file->fd_;
  return {shared, Owner{std::move(file)}};
}

PinnedFile* PinnedFile::of(const SharedFd& fd) {
  const Owner* owner = std::get_deleter<Owner>(fd);
  return owner != nullptr ? owner->file.get() : nullptr;
}

bool PinnedFile::has_stamp(int fd, uint64_t stamp) {
  const struct stat status = stat_of(fd);
  return stamp_of(status.st_ino, status.st_size, Time::from(status.st_mtim), Time::from(status.st_ctim)) == stamp;
}

// The kernel moves a file's ctime before it changes a byte, so an unchanged stamp proves that the read was good. If
// another thread has switched the descriptor meanwhile, the stamp differs too, and the read is repeated.
bool PinnedFile::is_still_recorded() {
  if (has_stamp(fd_.get(), stamp_)) return true;
  const std::lock_guard lock(mutex_);
  if (!is_source_) check(dup3(open_source_().get(), fd_.get(), O_CLOEXEC), "turn to a file of the pinned base");
  is_source_ = true;
  return false;
}

}  // namespace stage::layer
