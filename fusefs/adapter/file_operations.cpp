#include <algorithm>
#include <memory>

#include "fusefs/adapter/home_view.h"
#include "fusefs/adapter/operations.h"

namespace stage::fusefs {
namespace {

using observe::Op;
using Use = layer::AssumedOpens::Use;

// A FUSE file handle holds no pointer, only these flags. The exceptions are OwnRequests::kHandle and the handles of
// WriteThrough.
constexpr uint64_t kWrites = 1;
constexpr uint64_t kBypassesCache = 2;

constexpr size_t kLargestCopy = 1 << 30;

// A buffer for reads that belongs to the calling thread. It starts on a page boundary, from which the kernel copies
// fastest.
std::span<char> transfer_buffer(size_t size) {
  thread_local const std::unique_ptr<char, decltype(&free)> buffer(
      static_cast<char*>(std::aligned_alloc(4096, Connection::kLargestTransfer)), &free);
  if (!buffer) throw std::bad_alloc();
  return {buffer.get(), std::min(size, Connection::kLargestTransfer)};
}

Access::Kind kind_of_open(int flags) {
  if ((flags & O_TRUNC) != 0) return Access::changes;
  if ((flags & O_ACCMODE) == O_RDONLY) return Access::reads;
  return (flags & O_ACCMODE) == O_WRONLY ? Access::opens : Access::updates;
}

}  // namespace

layer::OpenRequest Operations::open_request(int flags) const {
  return {
      .reads = (flags & O_ACCMODE) != O_WRONLY,
      .writes = (flags & O_ACCMODE) != O_RDONLY,
      .truncates = (flags & O_TRUNC) != 0,
      .drops_set_id = current_request().drops_set_id,
      .may_bypass_cache = connection_->features().coherent_direct,
  };
}

void Operations::describe_handle(const layer::Opened& opened, fuse_file_info* info) const {
  info->fh = (opened.writes ? kWrites : 0) | (opened.bypasses_cache ? kBypassesCache : 0);
  info->direct_io = opened.bypasses_cache;
  info->keep_cache = opened.keeps_cache && caches_;
}

bool Operations::open_real_file(Node& node, int flags, fuse_file_info* info) {
  const auto handle = home_ != nullptr ? home_->through().open(node, flags) : std::nullopt;
  if (!handle) return false;
  info->fh = *handle;
  info->direct_io = true;
  return true;
}

void Operations::write_bytes(Node& node, uint64_t handle, std::string_view bytes, const layer::WriteRequest& how) {
  if (WriteThrough::is_own(handle)) return home_->through().write(node, handle, bytes, how);
  // The first write copies the real file, which may have gained a token since the open.
  if (home_ != nullptr) require_no_tokens(node, gate_.of(node));
  layer_.write(node, bytes, how);
}

bool Operations::fill(Node& node, std::string_view bytes) const {
  fuse_bufvec data{.count = 1, .buf = {{.size = bytes.size(), .mem = const_cast<char*>(bytes.data())}}};
  return fuse_lowlevel_notify_store(connection_->session(), handle_of(node), 0, &data, {}) == 0;
}

bool Operations::needs_each_lookup(const Node& directory, Name name) const {
  return assumed_ != nullptr && assumed_->needs_each_lookup(directory, name);
}

// False if the node's name has just come to mean another file.
bool Operations::prepare_for_opens(Node& node, layer::AssumedOpens::Interest interest, layer::Stat& stat) const {
  if (assumed_ == nullptr || node.directory) return true;
  const auto prepared = assumed_->prepare(node, interest, stat);
  // The pages are dropped before we reply, since the caller may be opening the file right now. If the call fails, the
  // kernel has no pages to drop.
  if (prepared.has_stale_pages) fuse_lowlevel_notify_inval_inode(connection_->session(), handle_of(node), 0, 0);
  return prepared.is_current;
}

void Operations::assume_open(Use use, Node& node) const {
  if (assumed_ != nullptr) assumed_->before(use, node);
}

size_t Operations::read_bytes(Node& node, std::span<char> buffer, uint64_t offset) const {
  if (assumed_ == nullptr) return layer_.read(node).content.read(buffer, offset);
  const auto done = assumed_->read(node, buffer, offset);
  if (done.attributes_changed) fuse_lowlevel_notify_inval_inode(connection_->session(), handle_of(node), -1, 0);
  return done.size;
}

void Operations::open(fuse_req_t request, Node& node, fuse_file_info* info) {
  if (assumed_ != nullptr) return Replies::send(request, Status{ENOSYS});
  const Access::Kind kind = kind_of_open(info->flags);
  const Subject subject = gate_.of(node, kind == Access::changes);
  serve(request, {{Op::open, kind, subject}}, [&] {
    if (kind != Access::changes) require_no_tokens(node, subject);
    if (open_real_file(node, info->flags, info)) return Handle{info};
    fuse_session* session = connection_->session();
    layer::OpenRequest wanted = open_request(info->flags);
    if (caches_) wanted.fill = [this, &node](std::string_view bytes) { return fill(node, bytes); };
    const layer::Opened opened = layer_.open(node, wanted);
    // Dropping attributes alone takes no lock in the kernel. If it fails, the kernel has none to drop.
    if (opened.attributes_changed) fuse_lowlevel_notify_inval_inode(session, handle_of(node), -1, 0);
    describe_handle(opened, info);
    return Handle{info, opened.filled};
  });
}

void Operations::create(fuse_req_t request, Node& directory, Name name, mode_t mode, fuse_file_info* info) {
  const bool nameless = name == "/";
  // An O_TMPFILE has no name. Reports show it under one like that in /proc/PID/fd.
  const Name shown = nameless ? Name("#tmpfile") : name;
  const Subject subject = gate_.of(directory, shown, false);
  serve(request, {{Op::create, Access::changes, subject}}, [&] {
    layer::Found found;
    try {
      found = make_node(directory, shown, by_caller(request, {.mode = S_IFREG | mode, .nameless = nameless}));
    } catch (const Errno& refusal) {
      // The user has just made that name in the workspace. ESTALE has the kernel look again, and open it.
      throw Errno(refusal.value == EEXIST && (info->flags & O_EXCL) == 0 ? ESTALE : refusal.value);
    }
    Entry entry = gate_.adopt(found, subject);
    entry.is_uncached = needs_each_lookup(directory, shown);
    const int flags = info->flags & ~O_TRUNC;
    if (assumed_ != nullptr) {
      assume_open(Use::writes, *found.node);
      describe_handle({.keeps_cache = true}, info);
    } else if (!open_real_file(*found.node, flags, info)) {
      describe_handle(layer_.open(*found.node, open_request(flags)), info);
    }
    return Created{std::move(entry), info};
  });
}

void Operations::release(fuse_req_t request, Node& node, fuse_file_info* info) {
  // Under --observe light some kernels still send a release for a file that came from a create. There is nothing to
  // close then.
  if (info->fh == OwnRequests::kHandle || assumed_ != nullptr) return Replies::send(request, Status{});
  serve(request, {}, [&] {
    if (WriteThrough::is_own(info->fh)) {
      home_->through().close(node, info->fh);
      return Status{};
    }
    layer_.close_file(node, {.writes = (info->fh & kWrites) != 0, .bypasses_cache = (info->fh & kBypassesCache) != 0});
    if (home_ != nullptr && (info->fh & kWrites) != 0) home_->closed(node);
    return Status{};
  });
}

void Operations::read(fuse_req_t request, Node& node, size_t size, off_t offset) {
  const Subject subject = gate_.of(node);
  serve(request, {{Op::read, Access::looks, subject}}, [&] {
    require_no_tokens(node, subject);
    const std::span<char> buffer = transfer_buffer(size);
    return Bytes{{buffer.data(), read_bytes(node, buffer, offset)}};
  });
}

void Operations::write(fuse_req_t request, Node& node, std::string_view bytes, off_t offset, fuse_file_info* info) {
  serve(request, {{Op::write, Access::writes, gate_.of(node, true)}}, [&] {
    const RawRequest& raw = current_request();
    const bool appends = (info->flags & O_APPEND) != 0 && !raw.from_page_cache;
    assume_open(appends ? Use::appends : Use::writes, node);
    write_bytes(node, info->fh, bytes, {static_cast<uint64_t>(offset), appends, raw.drops_set_id});
    // For an O_DSYNC file the kernel sends an fsync after the write, but only if the write went through its page cache.
    // After a direct write we must sync by ourselves.
    if ((info->flags & O_DSYNC) == 0) return Written{bytes.size()};
    if (WriteThrough::is_own(info->fh)) {
      home_->through().sync(info->fh);
    } else if ((info->fh & kBypassesCache) != 0) {
      layer_.sync();
    }
    return Written{bytes.size()};
  });
}

void Operations::copy_range(fuse_req_t request, Node& from, off_t from_offset, Node& to, off_t to_offset, size_t size,
                            uint64_t handle) {
  serve(request, {{Op::read, Access::looks, gate_.of(from)}, {Op::write, Access::writes, gate_.of(to, true)}}, [&] {
    require_no_tokens(from, gate_.of(from));
    const size_t wanted = std::min(size, kLargestCopy);
    size_t done = 0;
    try {
      while (done < wanted) {
        const std::span<char> buffer = transfer_buffer(wanted - done);
        const size_t count = read_bytes(from, buffer, from_offset + done);
        if (count == 0) break;
        assume_open(Use::writes, to);
        write_bytes(to, handle, {buffer.data(), count},
                    {.offset = to_offset + done, .drops_set_id = fuse_req_ctx(request)->uid != 0});
        done += count;
      }
    } catch (...) {
      if (done == 0) throw;  // Otherwise a short copy, and the caller's next call meets the error.
    }
    return Written{done};
  });
}

void Operations::fallocate(fuse_req_t request, Node& node, int mode, off_t offset, off_t length, uint64_t handle) {
  serve(request, {{Op::fallocate, Access::writes, gate_.of(node, true)}}, [&] {
    if (WriteThrough::is_own(handle)) throw Errno(EOPNOTSUPP);
    require_no_tokens(node, gate_.of(node));
    assume_open(Use::writes, node);
    layer_.allocate(node, mode, offset, length, fuse_req_ctx(request)->uid != 0);
    return Status{};
  });
}

void Operations::lseek(fuse_req_t request, Node& node, off_t offset, int whence) {
  serve(request, {}, [&] {
    assume_open(Use::reads, node);
    return Offset{layer_.seek(node, offset, whence)};
  });
}

void Operations::fsync(fuse_req_t request, uint64_t handle) {
  serve(request, {}, [&] {
    WriteThrough::is_own(handle) ? home_->through().sync(handle) : layer_.sync();
    return Status{};
  });
}

}  // namespace stage::fusefs
