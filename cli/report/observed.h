#pragma once

#include <optional>
#include <string>

#include "cli/context.h"
#include "store/catalogue.h"

// What the verbs that read observations share.
namespace stage::cli {

// Opens the catalogue, after asking the stage's server, if it has one, to save all that it has counted so far.
store::Catalogue current_catalogue(Context& context, store::Book book = store::Book::workspace);
// What --run selects: a mount's id, or "" for all.
std::string mount_of_run(store::Catalogue& catalogue, const std::optional<std::string>& run);
}  // namespace stage::cli
