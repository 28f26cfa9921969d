#include "fusefs/adapter/operations.h"

#include "base/log.h"
#include "fusefs/adapter/home_view.h"

namespace stage::fusefs {
namespace {

using observe::Op;
using observe::Outcome;

bool is_changing(const Access& access) {
  return access.kind >= Access::changes;
}

// The errno with which a `deny` or `readonly` rule refuses the access, or 0.
int refusal_of(const Access& access) {
  const Subject& subject = access.subject;
  if (subject.is_sealed(access.is_directory)) return EACCES;
  return subject.verdict->readonly && access.kind >= Access::opens ? EROFS : 0;
}

bool needs_answer(const Access& access) {
  return access.subject.verdict->winner == policy::Class::ask && access.kind != Access::looks &&
         access.kind != Access::writes;
}

// The operation that --observe light counts an access as, or nothing. That mode reports no opens or reads, even if an
// `ask` or `readonly` rule makes the kernel send them. The exceptions are those that were denied or asked about.
std::optional<Op> light_op_of(const Access& access, Outcome outcome) {
  const bool is_reading = access.op == Op::open || access.op == Op::opendir || access.op == Op::read;
  if (!is_reading || outcome == Outcome::denied) return access.op;
  if (is_changing(access)) return Op::setattr;  // O_TRUNC
  return needs_answer(access) ? std::optional(access.op) : std::nullopt;
}

// The one place where an exception becomes an errno for requests that fail before `serve`.
template <typename Handle>
void dispatch(fuse_req_t request, Handle handle) {
  layer::requesting_thread() = fuse_req_ctx(request)->pid;
  try {
    handle(*static_cast<Operations*>(fuse_req_userdata(request)));
  } catch (...) {
    fuse_reply_err(request, errno_of_exception());
  }
}

fuse_lowlevel_ops make_table() {
  using Ino = fuse_ino_t;
  using Req = fuse_req_t;
  using Info = fuse_file_info*;
  using Str = const char*;
  // There are no handlers for locks, flush, poll and access: the kernel does those by itself.
  fuse_lowlevel_ops table{};
#define STAGE_CALL(call) dispatch(r, [&](Operations& o) { o.call; })
// As STAGE_CALL, but a request that the server's own ViewCaller has caused goes to OwnRequests instead.
#define STAGE_CALL_OR(call, own_call) \
  dispatch(r, [&](Operations& o) { o.own().includes(r) ? o.own().own_call : o.call; })
  // clang-format off
  table.lookup = [](Req r, Ino d, Str n) {
    STAGE_CALL_OR(lookup(r, o.node(d), Name(n)), lookup(r, o.node(d), Name(n)));
  };
  table.forget = [](Req r, Ino i, uint64_t count) { STAGE_CALL(forget(r, o.node(i), count)); };
  table.forget_multi = [](Req r, size_t count, fuse_forget_data* nodes) { STAGE_CALL(forget_many(r, count, nodes)); };
  table.mknod = [](Req r, Ino d, Str n, mode_t m, dev_t device) {
    STAGE_CALL_OR(mknod(r, o.node(d), Name(n), m, device), make(r, o.node(d), Name(n)));
  };
  table.mkdir = [](Req r, Ino d, Str n, mode_t mode) {
    STAGE_CALL_OR(mkdir(r, o.node(d), Name(n), mode), make(r, o.node(d), Name(n)));
  };
  table.symlink = [](Req r, Str target, Ino d, Str n) {
    STAGE_CALL_OR(symlink(r, o.node(d), Name(n), target), make(r, o.node(d), Name(n)));
  };
  table.link = [](Req r, Ino i, Ino d, Str n) { STAGE_CALL(link(r, o.node(i), o.node(d), Name(n))); };
  table.unlink = [](Req r, Ino d, Str n) { STAGE_CALL_OR(unlink(r, o.node(d), Name(n)), remove(r)); };
  table.rmdir = [](Req r, Ino d, Str n) { STAGE_CALL_OR(rmdir(r, o.node(d), Name(n)), remove(r)); };
  table.rename = [](Req r, Ino d, Str n, Ino to, Str new_name, unsigned flags) {
    STAGE_CALL(rename(r, o.node(d), Name(n), o.node(to), Name(new_name), flags));
  };
  table.opendir = [](Req r, Ino d, Info info) { STAGE_CALL(opendir(r, o.node(d), info)); };
  table.readdirplus = [](Req r, Ino d, size_t size, off_t at, Info) { STAGE_CALL(readdir(r, o.node(d), size, at)); };
  table.releasedir = [](Req r, Ino d, Info) { STAGE_CALL(releasedir(r, o.node(d))); };
  table.fsyncdir = [](Req r, Ino, int, Info) { STAGE_CALL(fsync(r, 0)); };

  table.getattr = [](Req r, Ino i, Info) { STAGE_CALL_OR(getattr(r, o.node(i)), getattr(r, o.node(i))); };
  table.setattr = [](Req r, Ino i, struct stat* wanted, int which, Info info) {
    STAGE_CALL_OR(setattr(r, o.node(i), wanted, which, info), setattr(r, o.node(i)));
  };
  table.readlink = [](Req r, Ino i) { STAGE_CALL(readlink(r, o.node(i))); };
  table.statfs = [](Req r, Ino) { STAGE_CALL_OR(statfs(r), statfs(r)); };
  table.getxattr = [](Req r, Ino i, Str name, size_t size) {
    STAGE_CALL_OR(getxattr(r, o.node(i), name, size), getxattr(r, o.node(i), name, size));
  };
  table.listxattr = [](Req r, Ino i, size_t size) { STAGE_CALL(listxattr(r, o.node(i), size)); };
  table.setxattr = [](Req r, Ino i, Str name, Str value, size_t size, int flags) {
    STAGE_CALL(setxattr(r, o.node(i), name, {value, size}, flags));
  };
  table.removexattr = [](Req r, Ino i, Str name) { STAGE_CALL(removexattr(r, o.node(i), name)); };

  table.open = [](Req r, Ino i, Info info) { STAGE_CALL_OR(open(r, o.node(i), info), open(r, info)); };
  table.create = [](Req r, Ino d, Str n, mode_t m, Info info) { STAGE_CALL(create(r, o.node(d), Name(n), m, info)); };
  table.release = [](Req r, Ino i, Info info) { STAGE_CALL(release(r, o.node(i), info)); };
  table.read = [](Req r, Ino i, size_t size, off_t at, Info) { STAGE_CALL(read(r, o.node(i), size, at)); };
  table.write = [](Req r, Ino i, Str bytes, size_t size, off_t at, Info info) {
    STAGE_CALL(write(r, o.node(i), {bytes, size}, at, info));
  };
  table.copy_file_range = [](Req r, Ino from, off_t from_at, Info, Ino to, off_t to_at, Info info, size_t size, int) {
    STAGE_CALL(copy_range(r, o.node(from), from_at, o.node(to), to_at, size, info->fh));
  };
  table.fallocate = [](Req r, Ino i, int mode, off_t at, off_t length, Info info) {
    STAGE_CALL(fallocate(r, o.node(i), mode, at, length, info->fh));
  };
  table.lseek = [](Req r, Ino i, off_t at, int whence, Info) { STAGE_CALL(lseek(r, o.node(i), at, whence)); };
  table.fsync = [](Req r, Ino, int, Info info) { STAGE_CALL(fsync(r, info->fh)); };
  // clang-format on
#undef STAGE_CALL_OR
#undef STAGE_CALL
  return table;
}

}  // namespace

int errno_of_exception() {
  try {
    throw;
  } catch (const Errno& refusal) {
    return refusal.value;
  } catch (const Error& error) {
    const int cause = error.cause();
    if (cause != ENOSPC && cause != EDQUOT && cause != EACCES && cause != ENOENT && cause != EFBIG)
      log::error(error.what());
    // ENOSYS would tell the kernel never to send this kind of request again.
    return cause != 0 && cause != ENOSYS ? cause : EIO;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  } catch (const std::exception& error) {
    log::error(error.what());
    return EIO;
  }
}

Operations::Operations(layer::Layer& layer, const policy::Rules& rules, observe::Recorder* recorder,
                       Questions& questions, bool caches, HomeView* home)
    : layer_(layer),
      recorder_(recorder),
      questions_(questions),
      gate_(layer, rules, recorder, home),
      replies_(caches),
      caches_(caches),
      home_(home) {}

void Operations::connect(const Connection& connection, const MountSettings& settings) {
  connection_ = &connection;
  counts_reads_ = settings.counts_reads;
  is_read_only_ = settings.read_only;
  if (connection.features().skips_opens) assumed_ = &layer_.assume_opens();
  // In the home directory, whether a file may be read also depends on what it holds.
  if (caches_ && home_ == nullptr) ahead_ = &layer_.work_ahead();
  means_ = {[this](Node& node) { return !gate_.of(node).verdict->watched; },
            [this](Node& node, std::string_view bytes) { return fill(node, bytes); }};
  replies_.set_names_expire(connection.features().expires_names);
}

const fuse_lowlevel_ops& Operations::table() {
  static const fuse_lowlevel_ops table = make_table();
  return table;
}

layer::Node& Operations::node(fuse_ino_t handle) const {
  return handle == FUSE_ROOT_ID ? layer_.root()
                                : *reinterpret_cast<Node*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

bool Operations::is_exempt(const Access& access) const {
  if (home_ == nullptr) return false;
  // Read-ahead and writeback come from the kernel with no process id, so we cannot tell whose run they belong to. The
  // file's open has already been checked, which is enough.
  const bool has_handle = access.op == Op::read || access.op == Op::write;
  return has_handle ? home_->is_agent_secret(*access.subject.verdict) : home_->is_own_secret(*access.subject.verdict);
}

void Operations::require_no_tokens(Node& node, const Subject& subject) {
  if (home_ != nullptr && home_->settings().covers(*subject.verdict)) home_->settings().require_no_tokens(node);
}

bool Operations::admit(fuse_req_t request, Accesses accesses) {
  const auto deny = [&](int error) {
    count(request, accesses, Outcome::denied);
    fuse_reply_err(request, error);
    return false;
  };
  for (const Access& access : accesses) {
    // In $HOME a denied name seems absent, since tools warn of a login that they may not read.
    if (const int error = refusal_of(access); error != 0 && !is_exempt(access))
      return deny(home_ != nullptr && access.op == Op::lookup ? ENOENT : error);
  }
  for (const Access& access : accesses) {
    if (!needs_answer(access)) continue;
    const auto allowed =
        questions_.answer({access.subject.path, access.subject.verdict, access.op, fuse_req_ctx(request)->pid});
    if (!allowed.has_value()) {
      fuse_reply_none(request);
      return false;
    }
    if (!*allowed) return deny(EACCES);
  }
  return true;
}

void Operations::count(fuse_req_t request, Accesses accesses, Outcome outcome, uint64_t bytes) {
  if (!kObserves || recorder_ == nullptr) return;
  for (const Access& access : accesses) {
    const auto op = counts_reads_ ? access.op : light_op_of(access, outcome);
    if (!op) continue;
    // Neither an agent's use of its own login nor a read of settings without their tokens is worth an alert.
    const bool was_exempt = home_ != nullptr && outcome != Outcome::denied &&
                            (access.subject.is_denied() || home_->settings().covers(*access.subject.verdict));
    recorder_->count({
        .path = access.subject.path,
        .op = *op,
        .outcome = outcome,
        .changing = is_changing(access),
        .reading = access.kind == Access::reads || access.kind == Access::updates || access.op == Op::readlink,
        .bytes = access.op == Op::read || access.op == Op::write ? bytes : 0,
        .rules = was_exempt ? std::span<const uint32_t>() : std::span(access.subject.verdict->rules),
        .thread = fuse_req_ctx(request)->pid,
        .writing = access.kind == Access::opens || access.kind == Access::updates,
    });
    // The open has put the file's bytes into the kernel's cache, so no read request will follow. Count that read here.
    if (access.op == Op::open && bytes > 0) count(request, {{Op::read, Access::looks, access.subject}}, outcome, bytes);
  }
}

void Operations::refuse(fuse_req_t request, Accesses accesses, int error) {
  // After ESTALE the kernel looks the name up again and repeats the call, which is counted then.
  if (error != ESTALE || accesses.size() != 1 || accesses.begin()->op != Op::open)
    count(request, accesses, Outcome::failed);
  fuse_reply_err(request, error);
}

}  // namespace stage::fusefs
