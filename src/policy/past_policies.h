#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/hash.h"
#include "policy/policy.h"
#include "store/catalogue.h"

// The rules that a stage was mounted with in the past, as its catalogue records them.
namespace stage::policy {

using Policies = std::vector<Rules>;

// Each distinct policy of the mount `mount_id`, or of all mounts if that is empty, in the order of first use.
Policies policies_of(store::Catalogue& catalogue, const std::string& mount_id);
// Tests whether a path falls under one of the `allow` rules among `ids`, which must be sorted. Null if there are none.
std::function<bool(const std::string&)> exceptions_among(const std::vector<std::string>& ids, const Policies& policies);
// The pattern of each rule id. An id that meant different patterns in different mounts gets "a or b".
StringMap<std::string> patterns_of(const Policies& policies);

}  // namespace stage::policy
