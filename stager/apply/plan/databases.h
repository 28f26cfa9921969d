#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/apply/plan/resolve.h"
#include "stager/apply/plan/targets.h"

// A SQLite database and its sidecars (-wal, -shm and -journal) are applied, discarded and in conflict together. See
// layer/database_files.h.
namespace stage::stager {

// The targets among the files of the database that `path` belongs to. Empty if it belongs to none.
std::vector<const Target*> database_targets(const Targets& targets, std::string_view path);

// The resolution of a target that belongs to a database. Returns nothing if it is to be resolved like any other file.
std::optional<Resolution> resolve_with_database(const Target& target, const Targets& targets, const TargetSet& selected,
                                                OnConflict on_conflict);

// The files of a database that the stage holds unchanged leave the stage with its changed files, or stay with them.
NoOpVerdicts no_ops_of_databases(const Targets& targets, const TargetSet& selected);

}  // namespace stage::stager
