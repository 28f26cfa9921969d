#include <algorithm>
#include <climits>
#include <cstdio>
#include <vector>

#include "fusefs/adapter/home_view.h"
#include "fusefs/adapter/operations.h"
#include "layer/database_files.h"

namespace stage::fusefs {
namespace {

using observe::Op;
using Interest = layer::AssumedOpens::Interest;

// The least that one entry of a listing takes.
constexpr size_t kSmallestEntry = 160;

layer::RenameMode rename_mode(unsigned flags) {
  if (flags == 0) return layer::RenameMode::replace;
  if (flags == RENAME_NOREPLACE) return layer::RenameMode::no_replace;
  if (flags == RENAME_EXCHANGE) return layer::RenameMode::exchange;
  throw Errno(EINVAL);
}

// One direction of a rename: what the rules make of `mover` taking the name that `target` is about.
struct RenameCheck {
  RenameCheck() = default;
  RenameCheck(Gate& gate, const Entry& mover, const Subject& target) {
    if (mover.found.node == nullptr) return;
    former_paths = gate.paths_to_remember(*mover.found.node, mover.subject, target);
    if (mover.is_directory()) landing = gate.land(mover, target);
  }

  std::vector<std::string> former_paths;
  Gate::Landing landing;
};

// Gives `subject` the strictest of its own verdict and the others. Moving a file to a name under a rule, by itself or
// with its directory, is judged like creating that name.
Subject strictest(Subject subject, std::initializer_list<const policy::Verdict*> others) {
  for (const policy::Verdict* other : others) {
    if (other != nullptr && strictness(*other) > strictness(*subject.verdict)) subject.verdict = other;
  }
  return subject;
}

}  // namespace

// True for a name that may be a database's journal or log, and so must be looked up each time.
bool Operations::prepare_database(Node& directory, Name sidecar) {
  const auto name = is_read_only_ ? std::nullopt : layer::database_of(sidecar);
  if (!name) return false;
  Entry database = gate_.look_up(directory, Name(*name));
  if (database.found.node == nullptr || database.subject.is_denied()) return true;
  assumed_->before_transaction(*database.found.node);
  // The copy may be of a later version than the kernel has pages of.
  prepare_for_opens(*database.found.node, Interest::examined, database.found.stat);
  return true;
}

Entry Operations::look_up_for_kernel(Node& directory, Name name) {
  constexpr int kMostTries = 4;
  if (assumed_ == nullptr) return gate_.look_up(directory, name);
  const bool is_followed = name.size() <= NAME_MAX && needs_each_lookup(directory, name);
  if (is_followed && !gate_.is_denied(directory, name, false)) assumed_->before_lookup(directory, name);
  const bool is_sidecar = name.size() <= NAME_MAX && prepare_database(directory, name);
  for (int tries = 1;; ++tries) {
    Entry entry = gate_.look_up(directory, name);
    entry.is_uncached = (is_followed || is_sidecar) && !entry.is_directory();
    if (entry.found.node == nullptr || entry.subject.is_denied()) return entry;
    if (prepare_for_opens(*entry.found.node, Interest::looked_up, entry.found.stat) || tries == kMostTries)
      return entry;
  }
}

void Operations::lookup(fuse_req_t request, Node& directory, Name name) {
  Entry entry = look_up_for_kernel(directory, name);
  serve(request, {{Op::lookup, Access::looks, entry.subject, entry.is_directory()}}, [&] { return std::move(entry); });
}

void Operations::forget(fuse_req_t request, Node& node, uint64_t references) {
  layer_.forget(node, references);
  fuse_reply_none(request);
}

void Operations::forget_many(fuse_req_t request, size_t count, fuse_forget_data* nodes) {
  for (const fuse_forget_data& entry : std::span(nodes, count)) layer_.forget(node(entry.ino), entry.nlookup);
  fuse_reply_none(request);
}

layer::NewNode Operations::by_caller(fuse_req_t request, layer::NewNode what) {
  const fuse_ctx& caller = *fuse_req_ctx(request);
  what.umask = caller.umask;
  what.uid = caller.uid;
  what.gid = caller.gid;
  return what;
}

layer::Found Operations::make_node(Node& directory, Name name, const layer::NewNode& what) {
  const auto real = home_ != nullptr ? home_->through().make(directory, name, what) : std::nullopt;
  return real ? *real : layer_.make(directory, name, what);
}

void Operations::make(fuse_req_t request, Op op, Node& directory, Name name, const layer::NewNode& what) {
  const Subject subject = gate_.of(directory, name, S_ISDIR(what.mode));
  serve(request, {{op, Access::changes, subject}},
        [&] { return gate_.adopt(make_node(directory, name, by_caller(request, what)), subject); });
}

void Operations::mknod(fuse_req_t request, Node& directory, Name name, mode_t mode, dev_t device) {
  make(request, Op::mknod, directory, name, {.mode = mode, .rdev = static_cast<uint32_t>(device)});
}

void Operations::mkdir(fuse_req_t request, Node& directory, Name name, mode_t mode) {
  make(request, Op::mkdir, directory, name, {.mode = S_IFDIR | mode});
}

void Operations::symlink(fuse_req_t request, Node& directory, Name name, std::string_view target) {
  make(request, Op::symlink, directory, name, {.mode = S_IFLNK | ACCESSPERMS, .target = target});
}

void Operations::link(fuse_req_t request, Node& node, Node& directory, Name name) {
  const Subject source = gate_.of(node);
  const Subject target = gate_.of(directory, name, false);
  serve(request, {{Op::link, Access::changes, strictest(target, {source.verdict})}}, [&] {
    require_no_tokens(node, source);
    const auto former_paths = gate_.paths_to_remember(node, source, target);
    const auto real =
        home_ != nullptr && former_paths.empty() ? home_->through().link(node, directory, name) : std::nullopt;
    Entry entry = gate_.adopt(real ? *real : layer_.link(node, directory, name, former_paths), target);
    entry.is_uncached = needs_each_lookup(directory, name);
    return entry;
  });
}

void Operations::unlink(fuse_req_t request, Node& directory, Name name) {
  const Entry entry = gate_.look_up(directory, name, true);
  serve(request, {{Op::unlink, Access::changes, entry.subject}}, [&] {
    if (home_ == nullptr || !home_->through().remove(directory, name, false)) layer_.unlink(directory, name);
    if (home_ != nullptr) home_->removed(directory, name);
    // The node may live on under its other hard links. Drop its label, or later opens would be counted under the name
    // that is gone.
    if (entry.found.has_other_paths) Gate::unlabel(*entry.found.node);
    return Status{};
  });
}

void Operations::rmdir(fuse_req_t request, Node& directory, Name name) {
  const Entry entry = gate_.look_up(directory, name, true);
  serve(request, {{Op::rmdir, Access::changes, entry.subject}}, [&] {
    if (home_ == nullptr || !home_->through().remove(directory, name, true)) layer_.remove_directory(directory, name);
    return Status{};
  });
}

void Operations::rename(fuse_req_t request, Node& from, Name name, Node& to, Name new_name, unsigned flags) {
  const layer::RenameMode mode = rename_mode(flags);
  const bool exchanges = mode == layer::RenameMode::exchange;
  const Entry mover = gate_.look_up(from, name, true);
  const Entry other = gate_.look_up(to, new_name, true);
  const Subject there = gate_.of(to, new_name, mover.is_directory());
  const Subject here = gate_.of(from, name, other.is_directory());
  const RenameCheck out(gate_, mover, there);
  const RenameCheck back = exchanges ? RenameCheck(gate_, other, here) : RenameCheck();

  const Subject source = strictest(mover.subject, {exchanges ? here.verdict : nullptr, back.landing.strictest});
  const Subject target = strictest(other.subject, {there.verdict, out.landing.strictest});
  serve(request, {{Op::rename_from, Access::changes, source}, {Op::rename_to, Access::changes, target}}, [&] {
    const layer::RenameEnd old_end{from, name, out.former_paths};
    const layer::RenameEnd new_end{to, new_name, back.former_paths};
    if (mover.found.node != nullptr) require_no_tokens(*mover.found.node, mover.subject);
    if (home_ == nullptr || !home_->through().rename(old_end, new_end, mode)) layer_.rename(old_end, new_end, mode);
    if (home_ != nullptr && !mover.is_directory()) home_->renamed_to(to, new_name);
    if (mover.is_directory() || other.is_directory() || source.verdict != target.verdict) gate_.end_era();
    for (const Entry* entry : {&mover, &other}) {
      if (entry->found.node != nullptr && (entry == &mover || exchanges)) Gate::unlabel(*entry->found.node);
    }
    // The kernel keeps a renamed entry cached, with the timeout that the old name had. If each lookup of the new name
    // must reach us, expire it.
    if (there.verdict->watched || (needs_each_lookup(to, new_name) && !needs_each_lookup(from, name)))
      layer_.expire_name(to, new_name);
    if (exchanges && here.verdict->watched) layer_.expire_name(from, name);
    for (const RenameCheck* check : {&out, &back}) {
      for (const auto& [directory, inner] : check->landing.watched)
        layer_.expire_name(*directory.found.node, Name(inner));
    }
    return Status{};
  });
}

void Operations::opendir(fuse_req_t request, Node& directory, fuse_file_info* info) {
  if (assumed_ != nullptr) return Replies::send(request, Status{ENOSYS});
  serve(request, {{Op::opendir, Access::looks, gate_.of(directory)}}, [&] {
    info->keep_cache = layer_.open_directory(directory) && caches_;
    info->cache_readdir = caches_;
    return Handle{info};
  });
}

void Operations::readdir(fuse_req_t request, Node& directory, size_t size, off_t cookie) {
  std::string buffer(size, '\0');
  size_t used = 0;
  std::vector<uint64_t> subdirectories;
  const auto add = [&](const std::string& name, const fuse_entry_param& description, uint64_t next) {
    const size_t room = size - used;
    const size_t needed =
        fuse_add_direntry_plus(request, &buffer[used], room, name.c_str(), &description, static_cast<off_t>(next));
    if (needed <= room) used += needed;
    return needed <= room;
  };
  const auto add_dot = [&](const std::string& name, uint64_t inode, uint64_t next) {
    fuse_entry_param description{};
    description.attr.st_ino = inode;
    description.attr.st_mode = S_IFDIR;
    add(name, description, next);
  };
  const auto add_entry = [&](const layer::Listing::Entry& listed) {
    Entry entry = gate_.look_up(directory, Name(listed.name));
    if (entry.subject.is_denied() && !is_exempt({Op::readdir, Access::looks, entry.subject})) return true;
    if (entry.failure != 0 && entry.failure != EACCES) throw Errno(entry.failure);
    if (entry.found.node == nullptr && entry.failure == 0) return true;
    fuse_entry_param description = replies_.describe(entry);
    // With inode number 0 the kernel lists the name but caches nothing about it. That is needed for a name under a
    // rule, and is cheaper for a node that the kernel already has.
    if (!caches_ || entry.subject.verdict->watched || entry.found.was_known) description.ino = 0;
    if (description.ino != 0 && assumed_ != nullptr &&
        (needs_each_lookup(directory, Name(listed.name)) ||
         !prepare_for_opens(*entry.found.node, Interest::listed, entry.found.stat)))
      description.ino = 0;
    // The directory is readable but not searchable (mode r--).
    if (entry.found.node == nullptr) description.attr.st_ino = listed.cookie;
    if (!add(listed.name, description, listed.cookie)) return false;
    if (description.ino != 0) entry.give_to_kernel();
    if (entry.is_directory()) subdirectories.push_back(entry.found.stat.inode);
    return true;
  };

  serve(request, {{Op::readdir, Access::looks, gate_.of(directory)}}, [&] {
    if (ahead_ != nullptr) ahead_->before_listing(directory);
    try {
      for (auto after = static_cast<uint64_t>(cookie); size - used >= kSmallestEntry;) {
        const layer::Listing part = layer_.list(directory, after, (size - used) / kSmallestEntry);
        if (after < 1) add_dot(".", part.inode, 1);
        if (after < 2) add_dot("..", part.parent_inode, 2);
        if (part.entries.empty() || !std::all_of(part.entries.begin(), part.entries.end(), add_entry)) break;
        after = part.entries.back().cookie;
      }
    } catch (...) {
      // The entries so far hold references that are meant for the kernel, so they must be sent. The kernel will then
      // ask for the rest, and gets the error at that request.
      if (used == 0) throw;
    }
    if (ahead_ != nullptr) ahead_->after_listing(directory, subdirectories, used == 0);
    if (used == 0 && assumed_ != nullptr) assumed_->end_listing(directory);
    return Bytes{{buffer.data(), used}};
  });
}

void Operations::releasedir(fuse_req_t request, Node& directory) {
  serve(request, {}, [&] {
    layer_.close_directory(directory);
    return Status{};
  });
}

}  // namespace stage::fusefs
