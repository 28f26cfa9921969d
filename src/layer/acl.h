#pragma once

#include <cstdint>
#include <string_view>

#include "state/record.h"

// Editing extended attributes in memory, including POSIX ACLs. The kernel enforces an ACL, but leaves it to the file
// system to keep the ACL in step with the mode and to pass default ACLs on to new files.
namespace stage::layer {

constexpr std::string_view kAccessAcl = "system.posix_acl_access";
constexpr std::string_view kDefaultAcl = "system.posix_acl_default";
constexpr std::string_view kCapabilities = "security.capability";

// Throws the Errno that ext4 gives for a name that it cannot store.
void require_known_namespace(std::string_view name);
const std::string* find_xattr(const Xattrs& xattrs, std::string_view name);
void put_xattr(Xattrs& xattrs, std::string_view name, std::string_view value);
bool erase_xattr(Xattrs& xattrs, std::string_view name);

// Call this after the access ACL was set. It copies the ACL's permissions to the mode, and drops an ACL that says no
// more than the mode.
void derive_mode_from_acl(Record& record);
// Call this after a chmod. It copies the mode's permissions to the access ACL, if there is one.
void derive_acl_from_mode(Record& record);
// Restricts the mode of a new node by its parent's default ACL, or by the umask if the parent has none.
void inherit_permissions(Record& record, const Xattrs& parent, uint32_t umask);

}  // namespace stage::layer
