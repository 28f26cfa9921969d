#pragma once

#include "base/json_writer.h"
#include "stager/changes/changes.h"

namespace stage::stager {

// Writes the keys of one change into the JSON object that is open.
void write_change_keys(JsonWriter& json, const Change& change);
// Writes a JSON array with an object for each change.
void write_changes(JsonWriter& json, const Changes& changes);
// Writes `state`, `target`, `upper`, `changed_files` and `whiteouts` into the JSON object that is open.
void write_stage_keys(JsonWriter& json, const store::Stage& stage, const Changes& changes,
                      bool has_other_changes = false);

}  // namespace stage::stager
