#include "fusefs/adapter/connection.h"

#include <fmt/core.h>
#include <linux/fuse.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

namespace stage::fusefs {
namespace {

// FUSE_INIT flags that the oldest kernel headers which we build with do not define.
constexpr uint64_t kHasExpireOnly = 1ULL << 35;
constexpr uint64_t kDirectIoAllowsMmap = 1ULL << 36;

constexpr uint64_t kAlwaysWanted = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_DONT_MASK | FUSE_DO_READDIRPLUS |
                                   FUSE_PARALLEL_DIROPS | FUSE_POSIX_ACL | FUSE_MAX_PAGES | FUSE_HANDLE_KILLPRIV_V2 |
                                   FUSE_INIT_EXT | kDirectIoAllowsMmap;
constexpr uint64_t kOpensAreOptional = FUSE_NO_OPEN_SUPPORT | FUSE_NO_OPENDIR_SUPPORT;
constexpr uint16_t kBackgroundRequests = 64;

thread_local RawRequest t_request;
// While FUSE_INIT is being answered, the flags that write_to_kernel() must put into libfuse's reply. Otherwise null.
thread_local const uint64_t* t_agreed_flags = nullptr;

template <typename T>
T body_of(const char* request, size_t size) {
  T body{};
  std::memcpy(&body, request + sizeof(fuse_in_header), std::min(sizeof body, size - sizeof(fuse_in_header)));
  return body;
}

ssize_t write_to_kernel(int fd, iovec* parts, int count, void* /*user_data*/) {
  if (t_agreed_flags != nullptr && count == 2 && parts[1].iov_len >= sizeof(fuse_init_out)) {
    auto* answer = static_cast<fuse_init_out*>(parts[1].iov_base);
    answer->flags = static_cast<uint32_t>(*t_agreed_flags);
    answer->flags2 = static_cast<uint32_t>(*t_agreed_flags >> 32);
    answer->max_background = answer->congestion_threshold = kBackgroundRequests;
    answer->max_write = std::min<uint32_t>(answer->max_write, Connection::kLargestTransfer);
    answer->max_pages = static_cast<uint16_t>(Connection::kLargestTransfer / sysconf(_SC_PAGESIZE));
  }
  return writev(fd, parts, count);
}

ssize_t read_from_kernel(int fd, void* buffer, size_t size, void* /*user_data*/) {
  return read(fd, buffer, size);
}

std::string mount_options(const MountSettings& settings) {
  std::string options = "default_permissions,noatime,subtype=stage,fsname=";
  for (const char byte : settings.source) {
    if (byte == ',' || byte == '\\') options += '\\';
    options += byte;
  }
  return options + (settings.read_only ? ",ro" : "") + (settings.allow_other ? ",allow_other" : "");
}

fuse_session* new_session(const MountSettings& settings, const fuse_lowlevel_ops& operations, void* user_data) {
  const std::vector<std::string> words{"stage", "-o", mount_options(settings)};
  std::vector<char*> pointers = pointers_to(words);
  fuse_args arguments = FUSE_ARGS_INIT(static_cast<int>(words.size()), pointers.data());
  fuse_session* session = fuse_session_new(&arguments, &operations, sizeof operations, user_data);
  fuse_opt_free_args(&arguments);
  if (session == nullptr) throw Error("libfuse refused to start a session");
  return session;
}

void end_session(fuse_session* session) {
  // libfuse frees its copy of the mount point only in fuse_session_unmount(), but we must not unmount here. That
  // function skips the unmount if its descriptor polls as broken, so we give it a pipe with no reader.
  if (fuse_session_fd(session) >= 0) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) {
      const Fd writer(ends[1]);
      Fd(ends[0]).reset();
      if (dup3(writer.get(), fuse_session_fd(session), O_CLOEXEC) >= 0) fuse_session_unmount(session);
    }
  }
  fuse_session_destroy(session);
}

}  // namespace

const RawRequest& current_request() {
  return t_request;
}

Connection::Connection(const MountSettings& settings, const fuse_lowlevel_ops& operations, void* user_data)
    : session_(new_session(settings, operations, user_data), &end_session) {
  if (fuse_session_mount(session(), settings.mount_point.c_str()) != 0) {
    throw Error(fmt::format("cannot mount the view at {}", printable(settings.mount_point)),
                settings.allow_other && geteuid() != 0
                    ? "--allow-other needs the line user_allow_other in /etc/fuse.conf"
                    : "see what this machine lacks: stage doctor");
  }
  try {
    shake_hands(settings);
  } catch (...) {
    fuse_session_unmount(session());
    throw;
  }
}

Connection::~Connection() = default;

int Connection::fd() const {
  return fuse_session_fd(session());
}

void Connection::shake_hands(const MountSettings& settings) {
  const fuse_custom_io io{.writev = write_to_kernel, .read = read_from_kernel};
  if (const int failure = fuse_session_custom_io(session(), &io, fd()); failure != 0) {
    throw_system_error("set up libfuse", {}, -failure);
  }
  std::vector<char> request(FUSE_MIN_READ_BUFFER);
  const auto receive = [&] { return read(fd(), request.data(), request.size()); };
  const auto size = static_cast<size_t>(check(retry_interrupted(receive), "hear from the kernel"));
  const auto init = body_of<fuse_init_in>(request.data(), size);
  const uint64_t offered = init.flags | ((init.flags & FUSE_INIT_EXT) != 0 ? uint64_t{init.flags2} << 32 : 0);
  const bool skips_opens = !settings.needs_opens && (offered & kOpensAreOptional) == kOpensAreOptional;
  // FUSE_ATOMIC_O_TRUNC makes O_TRUNC part of the open request. If the kernel sends no opens, we would never hear of
  // the truncation, so then it must come as a setattr.
  const uint64_t agreed =
      offered & (kAlwaysWanted | (settings.caches ? FUSE_CACHE_SYMLINKS : 0) | (skips_opens ? 0 : FUSE_ATOMIC_O_TRUNC));
  features_ = {.expires_names = (offered & kHasExpireOnly) != 0,
               .coherent_direct = (agreed & kDirectIoAllowsMmap) != 0,
               .skips_opens = skips_opens,
               .agreed = agreed};

  t_agreed_flags = &agreed;
  process(request.data(), size);
  t_agreed_flags = nullptr;
  check(fcntl(fd(), F_SETFL, O_NONBLOCK), "set up /dev/fuse");
}

void Connection::process(char* request, size_t size) {
  auto* header = reinterpret_cast<fuse_in_header*>(request);
  t_request = {.bytes = {request, size}};
  if (header->opcode == FUSE_WRITE) {
    const uint32_t flags = body_of<fuse_write_in>(request, size).write_flags;
    t_request.drops_set_id = (flags & FUSE_WRITE_KILL_SUIDGID) != 0;
    t_request.from_page_cache = (flags & FUSE_WRITE_CACHE) != 0;
  } else if (header->opcode == FUSE_SETATTR) {
    t_request.drops_set_id = (body_of<fuse_setattr_in>(request, size).valid & FATTR_KILL_SUIDGID) != 0;
  } else if (header->opcode == FUSE_OPEN) {
    t_request.drops_set_id = (body_of<fuse_open_in>(request, size).open_flags & FUSE_OPEN_KILL_SUIDGID) != 0;
  } else if (header->opcode == FUSE_TMPFILE) {
    header->opcode = FUSE_CREATE;
  }
  const fuse_buf buffer{.size = size, .mem = request};
  fuse_session_process_buf(session(), &buffer);
}

void Connection::reply_error(uint64_t unique, int error) const {
  const fuse_out_header answer{.len = sizeof answer, .error = -error, .unique = unique};
  // ENOENT means that the request has already been answered, or that the connection has ended.
  if (write(fd(), &answer, sizeof answer) < 0 && errno != ENOENT)
    log::warn("cannot answer the kernel: " + errno_text(errno));
}

}  // namespace stage::fusefs
