#pragma once

#include <string>
#include <vector>

#include "stager/apply/plan/resolve.h"
#include "stager/apply/plan/targets.h"

// A SQLite database and its sidecars are applied, discarded and in conflict as one. See layer/database_files.h.
namespace stage::stager {

// The targets among the files of the database that `path` belongs to. Empty if it belongs to none.
std::vector<Target*> database_targets(Targets& targets, std::string_view path);

// In place of resolve(). False, with nothing done, for a target that is no file of a database.
bool resolve_with_database(Target& target, Targets& targets, OnConflict on_conflict);

// Has the files of a database that are no change leave the stage with those that are, or stay with them.
void settle_idle_with_databases(Targets& targets);

}  // namespace stage::stager
