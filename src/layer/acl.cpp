#include "layer/acl.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"

namespace stage::layer {
namespace {

constexpr size_t kHeader = sizeof(posix_acl_xattr_header);
constexpr size_t kEntry = sizeof(posix_acl_xattr_entry);
constexpr size_t kEntriesOfAMode = 3;

auto position_of(auto& xattrs, std::string_view name) {
  return std::lower_bound(xattrs.begin(), xattrs.end(), name,
                          [](const auto& xattr, auto key) { return xattr.first < key; });
}

// Calls `visit(permissions, shift)` on the entries that mirror the mode: owner, mask (else group) and others.
template <typename Visit>
void for_each_mirrored_entry(std::string& acl, Visit visit) {
  std::array<size_t, kEntriesOfAMode> offsets{};  // in the order of their bits in the mode: others, group, owner
  posix_acl_xattr_entry entry{};
  for (size_t at = kHeader; at + kEntry <= acl.size(); at += kEntry) {
    std::memcpy(&entry, &acl[at], kEntry);
    if (entry.e_tag == ACL_OTHER) offsets[0] = at;
    // A mask comes after the group's entry, and so wins.
    if (entry.e_tag == ACL_GROUP_OBJ || entry.e_tag == ACL_MASK) offsets[1] = at;
    if (entry.e_tag == ACL_USER_OBJ) offsets[2] = at;
  }
  for (unsigned place = 0; place < offsets.size(); ++place) {
    if (offsets[place] == 0) continue;
    std::memcpy(&entry, &acl[offsets[place]], kEntry);
    visit(entry.e_perm, 3 * place);
    std::memcpy(&acl[offsets[place]], &entry, kEntry);
  }
}

std::string* access_acl(Record& record) {
  return const_cast<std::string*>(find_xattr(record.xattrs, kAccessAcl));
}

}  // namespace

void require_known_namespace(std::string_view name) {
  for (const std::string_view prefix : {"user.", "trusted.", "security."}) {
    if (name == prefix) throw Errno(EINVAL);
    if (name.starts_with(prefix)) return;
  }
  if (name != kAccessAcl && name != kDefaultAcl) throw Errno(EOPNOTSUPP);
}

const std::string* find_xattr(const Xattrs& xattrs, std::string_view name) {
  const auto found = position_of(xattrs, name);
  return found != xattrs.end() && found->first == name ? &found->second : nullptr;
}

void put_xattr(Xattrs& xattrs, std::string_view name, std::string_view value) {
  erase_xattr(xattrs, name);
  xattrs.emplace(position_of(xattrs, name), name, value);
}

bool erase_xattr(Xattrs& xattrs, std::string_view name) {
  if (find_xattr(xattrs, name) == nullptr) return false;
  xattrs.erase(position_of(xattrs, name));
  return true;
}

void derive_mode_from_acl(Record& record) {
  std::string* acl = access_acl(record);
  if (acl == nullptr) return;
  uint32_t& mode = record.attributes.mode;
  for_each_mirrored_entry(*acl, [&](uint16_t permissions, unsigned shift) {
    mode = (mode & ~(7U << shift)) | (permissions & 7U) << shift;
  });
  record.own |= kOwnMode;
  if (acl->size() <= kHeader + kEntriesOfAMode * kEntry) erase_xattr(record.xattrs, kAccessAcl);
}

void derive_acl_from_mode(Record& record) {
  std::string* acl = access_acl(record);
  if (acl == nullptr) return;
  for_each_mirrored_entry(
      *acl, [&](uint16_t& permissions, unsigned shift) { permissions = record.attributes.mode >> shift & 7; });
  record.own |= kOwnXattrs;
}

void inherit_permissions(Record& record, const Xattrs& parent, uint32_t umask) {
  if (S_ISLNK(record.attributes.mode)) return;
  const std::string* inherited = find_xattr(parent, kDefaultAcl);
  if (inherited == nullptr) {
    record.attributes.mode &= ~(umask & ACCESSPERMS);
    return;
  }
  if (record.is_directory()) put_xattr(record.xattrs, kDefaultAcl, *inherited);
  std::string acl = *inherited;
  for_each_mirrored_entry(
      acl, [&](uint16_t& permissions, unsigned shift) { permissions &= record.attributes.mode >> shift & 7; });
  put_xattr(record.xattrs, kAccessAcl, acl);
  derive_mode_from_acl(record);
}

}  // namespace stage::layer
