#pragma once

#include <cstdint>
#include <string_view>

#include "state/record.h"

// Extended attributes as values, and the POSIX ACLs among them. The kernel enforces an ACL; keeping it in step with
// the mode, and inheritance, are the file system's work.
namespace stage::layer {

constexpr std::string_view kAccessAcl = "system.posix_acl_access";
constexpr std::string_view kDefaultAcl = "system.posix_acl_default";
constexpr std::string_view kCapabilities = "security.capability";

// Throws the Errno that ext4 gives for a name that it cannot store.
void require_known_namespace(std::string_view name);
const std::string* find_xattr(const Xattrs& xattrs, std::string_view name);
void put_xattr(Xattrs& xattrs, std::string_view name, std::string_view value);
bool erase_xattr(Xattrs& xattrs, std::string_view name);

// After the access ACL was set: gives the mode its permissions, and drops an ACL that says no more than the mode.
void derive_mode_from_acl(Record& record);
// After a chmod.
void derive_acl_from_mode(Record& record);
// For a new node with the mode that was asked for: applies the parent's default ACL if it has one, else the umask.
void inherit_permissions(Record& record, const Xattrs& parent, uint32_t umask);

}  // namespace stage::layer
