#pragma once

#include "base/json_writer.h"
#include "stager/changes/changes.h"

namespace stage::stager {

// Into the object that is open: the keys of one change.
void write_change_keys(JsonWriter& json, const Change& change);
// An array of changes.
void write_changes(JsonWriter& json, const Changes& changes);
// Into the object that is open: `state`, `target`, `upper`, `changed_files` and `whiteouts`.
void write_stage_keys(JsonWriter& json, const store::Stage& stage, const Changes& changes,
                      bool has_other_changes = false);

}  // namespace stage::stager
