#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"
#include "policy/policy.h"
#include "store/catalogue.h"

// What the verbs that read observations share.
namespace stage::cli {

// With all that the stage's server, if it has one, has counted so far.
store::Catalogue current_catalogue(Context& context, store::Book book = store::Book::workspace);
// What --run selects: a mount's id, or "" for all.
std::string mount_of_run(store::Catalogue& catalogue, const std::optional<std::string>& run);
// Each distinct policy of the mounts that `mount_id` selects, in the order of first use.
std::vector<policy::Rules> policies_of(store::Catalogue& catalogue, const std::string& mount_id);

}  // namespace stage::cli
