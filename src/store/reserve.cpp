#include "store/reserve.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "store/cache.h"

namespace stage::store {
namespace {

constexpr off_t kReserve = 64 << 10;
constexpr uint64_t kLittleRoom = 1 << 20;

bool is_nearly_full(const Stage& stage) {
  struct statvfs disk {};
  return statvfs(stage.directory().c_str(), &disk) == 0 && disk.f_blocks > 0 &&
         disk.f_bavail * disk.f_frsize < kLittleRoom;
}

}  // namespace

void set_room_aside(const Stage& stage) {
  const std::string path = stage.file("reserve");
  if (exists(path) || is_nearly_full(stage)) return;
  const Fd file = try_open_at(AT_FDCWD, path, O_WRONLY | O_CREAT);
  // A failure is ignored, since the stage works without a reserve.
  if (file && fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, kReserve) != 0) unlink(path.c_str());
}

void use_reserve_if_full(const Stage& stage) {
  if (!is_nearly_full(stage)) return;
  remove_tree(stage.file("reserve"));
  remove_tree(cache_directory(stage));
}

}  // namespace stage::store
