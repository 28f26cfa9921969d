#include "stager/apply/commit/scratch.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace stage::stager {
namespace {

[[noreturn]] void throw_in_use(const std::string& directory) {
  throw Error(fmt::format("an apply or undo with another state directory keeps files in {}", printable(directory)),
              "let it end; if it was killed, run any stage command as that user and with that STAGE_HOME\n"
              "if that state is gone, save the files that you need from the directory, then remove it");
}

}  // namespace

Scratch::Scratch(const Roots& roots, const std::string& own, std::vector<Place>& places)
    : roots_(roots), places_(places) {
  open_[0] = open_at(AT_FDCWD, own, O_RDONLY | O_DIRECTORY);
  by_mount_[mount_of(open_[0].get())] = 0;
}

// The device is part of the key, since rename(2) cannot leave a btrfs subvolume either.
Scratch::Mount Scratch::mount_of(int directory) {
  struct statx status {};
  check(statx(directory, "", AT_EMPTY_PATH, STATX_MNT_ID, &status), "examine a directory");
  return {status.stx_mnt_id, makedev(status.stx_dev_major, status.stx_dev_minor)};
}

uint32_t Scratch::choose(const Place& place, const std::function<void()>& record) {
  const std::string_view parent = parent_of(place.path);
  const bool is_like_last = last_ && last_->first.volume == place.volume &&
                            (last_->first.path == parent || (!missing_.empty() && is_within(parent, missing_)));
  if (is_like_last) return last_->second;
  std::string_view near = parent;
  layer::SharedFd directory;
  std::string_view missing;
  while (!(directory = roots_[place.volume].directory(near))) missing = std::exchange(near, parent_of(near));
  const Mount mount = mount_of(directory->get());
  if (!by_mount_.contains(mount)) by_mount_[mount] = create({place.volume, std::string(near)}, mount, record);
  last_ = {{place.volume, std::string(parent)}, by_mount_[mount]};
  missing_ = missing;
  return last_->second;
}

uint32_t Scratch::create(const Place& near, Mount mount, const std::function<void()>& record) {
  // We use the highest writable directory on that mount, which the plan is least likely to remove.
  const layer::Workspace& root = roots_[near.volume];
  std::string_view highest = near.path;
  for (std::string_view path = near.path; !path.empty();) {
    path = parent_of(path);
    const layer::SharedFd directory = root.directory(path);
    if (!directory || mount_of(directory->get()) != mount) break;
    if (faccessat(directory->get(), ".", W_OK, AT_EACCESS) == 0) highest = path;
  }
  const Place place{near.volume, std::string(highest)};
  const layer::SharedFd parent = root.directory(place.path);
  if (!parent) throw ConcurrentChange(shown_path(place));
  // A scratch directory that the plan lists is later deleted with its contents. One that already exists is someone
  // else's, so it must never be listed.
  const std::string name = roots_.stage().scratch_name();
  if (root.stat(parent->get(), Name(name))) throw_in_use(join(root.root(), join(place.path, name)));
  places_.push_back(place);
  record();

  const layer::Version untouched = root.stat(parent->get());
  if (mkdirat(parent->get(), name.c_str(), S_IRWXU) != 0) {
    places_.pop_back();
    throw_system_error("write in", shown_path(place));
  }
  give_times(parent->get(), untouched.attributes, shown_path(place));
  const auto scratch = static_cast<uint32_t>(places_.size());
  write_all(open_at(directory(scratch), ".gitignore", O_WRONLY | O_CREAT).get(), "*\n");
  return scratch;
}

int Scratch::directory(uint32_t scratch) const {
  Fd& fd = open_[scratch];
  if (fd) return fd.get();
  const Place& place = places_.at(scratch - 1);
  if (const layer::SharedFd parent = roots_[place.volume].directory(place.path)) {
    fd = try_open_at(parent->get(), roots_.stage().scratch_name(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (!fd && errno != ENOENT) throw_system_error("open the scratch directory in", shown_path(place));
  }
  return fd.get();
}

void Scratch::sync() const {
  for (uint32_t scratch = 0; scratch <= places_.size(); ++scratch) {
    if (directory(scratch) >= 0) check(syncfs(directory(scratch)), "save the files to disk");
  }
}

void Scratch::remove() {
  for (uint32_t scratch = 1; scratch <= places_.size(); ++scratch) {
    const Place& place = places_[scratch - 1];
    const layer::SharedFd parent = roots_[place.volume].directory(place.path);
    if (!parent || directory(scratch) < 0) continue;
    const layer::Version untouched = roots_[place.volume].stat(parent->get());
    remove_tree(proc_path(parent->get(), roots_.stage().scratch_name()));
    give_times(parent->get(), untouched.attributes, shown_path(place));
    open_.erase(scratch);
  }
}

}  // namespace stage::stager
