#include "fusefs/adapter/replies.h"

namespace stage::fusefs {
namespace {

// How long the kernel may cache a reply, in seconds: without limit where inotify reports changes, and briefly
// elsewhere.
constexpr double kForGood = 1e8;
constexpr double kBriefly = 0.5;

}  // namespace

struct stat to_kernel(const layer::Stat& stat) {
  const layer::Attributes& attributes = stat.attributes;
  struct stat status {};
  status.st_ino = stat.inode;
  status.st_mode = attributes.mode;
  status.st_nlink = attributes.links;
  status.st_uid = attributes.uid;
  status.st_gid = attributes.gid;
  status.st_rdev = attributes.rdev;
  status.st_size = static_cast<off_t>(attributes.size);
  status.st_blocks = static_cast<blkcnt_t>(attributes.blocks);
  status.st_blksize = 4096;
  status.st_atim = attributes.atime.to_timespec();
  status.st_mtim = attributes.mtime.to_timespec();
  status.st_ctim = attributes.ctime.to_timespec();
  return status;
}

double Replies::timeout(bool lasting) const {
  if (!caches_) return 0;
  return lasting ? kForGood : kBriefly;
}

fuse_entry_param Replies::describe(const Entry& entry) const {
  const layer::Found& found = entry.found;
  const bool name_lasting = found.name_lasting && (names_expire_ || !entry.is_directory());
  return {
      .ino = found.node != nullptr ? handle_of(*found.node) : 0,
      .attr = to_kernel(found.stat),
      .attr_timeout = timeout(found.stat.lasting),
      .entry_timeout = entry.subject.verdict->watched || entry.is_uncached ? 0 : timeout(name_lasting),
  };
}

void Replies::send(fuse_req_t request, Entry& entry) const {
  if (entry.failure != 0) return send(request, Status{entry.failure});
  const fuse_entry_param description = describe(entry);
  if (fuse_reply_entry(request, &description) == 0) entry.give_to_kernel();
}

void Replies::send(fuse_req_t request, Created& created) const {
  const fuse_entry_param description = describe(created.entry);
  if (fuse_reply_create(request, &description, created.info) == 0) created.entry.give_to_kernel();
}

void Replies::send(fuse_req_t request, const layer::Stat& stat) const {
  const struct stat status = to_kernel(stat);
  fuse_reply_attr(request, &status, timeout(stat.lasting));
}

void Replies::send(fuse_req_t request, const Sized& sized) {
  if (const int error = error_in(sized); error != 0) return send(request, Status{error});
  if (sized.room != 0) return send(request, Bytes{*sized.bytes});
  fuse_reply_xattr(request, sized.bytes->size());
}

}  // namespace stage::fusefs
