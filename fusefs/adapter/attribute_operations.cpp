#include <algorithm>
#include <array>

#include "fusefs/adapter/home_view.h"
#include "fusefs/adapter/operations.h"
#include "layer/acl.h"

namespace stage::fusefs {
namespace {

using observe::Op;
using Use = layer::AssumedOpens::Use;

layer::AttributeChange change_of(const struct stat& wanted, int which) {
  const auto has = [&](int bit) { return (which & bit) != 0; };
  const Time now = Time::now();
  layer::AttributeChange change{.drops_set_id = current_request().drops_set_id};
  if (has(FUSE_SET_ATTR_MODE)) change.mode = wanted.st_mode;
  if (has(FUSE_SET_ATTR_UID)) change.uid = wanted.st_uid;
  if (has(FUSE_SET_ATTR_GID)) change.gid = wanted.st_gid;
  if (has(FUSE_SET_ATTR_SIZE)) change.size = wanted.st_size;
  if (has(FUSE_SET_ATTR_ATIME)) change.atime = has(FUSE_SET_ATTR_ATIME_NOW) ? now : Time::from(wanted.st_atim);
  if (has(FUSE_SET_ATTR_MTIME)) change.mtime = has(FUSE_SET_ATTR_MTIME_NOW) ? now : Time::from(wanted.st_mtim);
  return change;
}

bool is_in_group(fuse_req_t request, gid_t group) {
  if (fuse_req_ctx(request)->uid == 0 || fuse_req_ctx(request)->gid == group) return true;
  std::array<gid_t, 256> groups{};
  const int count = fuse_req_getgroups(request, groups.size(), groups.data());
  auto* const end = groups.begin() + std::clamp<int>(count, 0, groups.size());
  return std::find(groups.begin(), end, group) != end;
}

}  // namespace

void Operations::getattr(fuse_req_t request, Node& node) {
  serve(request, {{Op::getattr, Access::looks, gate_.of(node), node.directory != nullptr}}, [&] {
    layer::Stat stat = layer_.stat(node);
    prepare_for_opens(node, layer::AssumedOpens::Interest::examined, stat);
    return stat;
  });
}

void Operations::setattr(fuse_req_t request, Node& node, struct stat* wanted, int which, fuse_file_info* info) {
  const Subject subject = gate_.of(node, true);
  serve(request, {{Op::setattr, info != nullptr ? Access::writes : Access::changes, subject}}, [&] {
    const layer::AttributeChange change = change_of(*wanted, which);
    if (change.size) require_no_tokens(node, subject);
    if (change.size) assume_open(info != nullptr ? Use::writes : Use::truncates, node);
    if (home_ != nullptr && home_->through().change_attributes(node, change, info != nullptr ? info->fh : 0))
      return layer_.stat(node);
    return layer_.change_attributes(node, change);
  });
}

void Operations::readlink(fuse_req_t request, Node& node) {
  serve(request, {{Op::readlink, Access::looks, gate_.of(node)}}, [&] { return Text{layer_.read_link(node)}; });
}

void Operations::statfs(fuse_req_t request) {
  serve(request, {}, [&] { return layer_.file_system_status(); });
}

void Operations::getxattr(fuse_req_t request, Node& node, const char* name, size_t size) {
  // The kernel reads a directory's ACL to let a caller pass through.
  const bool passing = node.directory && name == layer::kAccessAcl;
  serve(request, {{Op::getxattr, Access::looks, gate_.of(node), passing}}, [&] {
    const layer::Xattrs xattrs = layer_.xattrs(node);
    const std::string* value = layer::find_xattr(xattrs, name);
    if (value == nullptr) layer::require_known_namespace(name);
    return Sized{value != nullptr ? std::optional(*value) : std::nullopt, size};
  });
}

void Operations::listxattr(fuse_req_t request, Node& node, size_t size) {
  serve(request, {{Op::listxattr, Access::looks, gate_.of(node)}}, [&] {
    std::string names;
    for (const auto& [name, value] : layer_.xattrs(node)) {
      if (!name.starts_with("trusted.") || fuse_req_ctx(request)->uid == 0) names.append(name).push_back('\0');
    }
    return Sized{std::move(names), size};
  });
}

void Operations::setxattr(fuse_req_t request, Node& node, const char* name, std::string_view value, int flags) {
  serve(request, {{Op::setxattr, Access::changes, gate_.of(node, true)}}, [&] {
    const layer::Attributes attributes = layer_.stat(node).attributes;
    const bool drops_setgid =
        name == layer::kAccessAcl && (attributes.mode & S_ISGID) != 0 && !is_in_group(request, attributes.gid);
    layer_.set_xattr(node, name, value, flags, drops_setgid);
    return Status{};
  });
}

void Operations::removexattr(fuse_req_t request, Node& node, const char* name) {
  serve(request, {{Op::removexattr, Access::changes, gate_.of(node, true)}}, [&] {
    layer_.remove_xattr(node, name);
    return Status{};
  });
}

}  // namespace stage::fusefs
