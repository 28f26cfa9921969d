#include "stager/changes/changes_json.h"

#include <algorithm>

namespace stage::stager {
namespace {

std::string_view type_name(uint32_t type) {
  if (S_ISREG(type)) return "file";
  if (S_ISDIR(type)) return "directory";
  return S_ISLNK(type) ? "symlink" : "other";
}

}  // namespace

void write_change_keys(JsonWriter& json, const Change& change) {
  json.path("path", change.path).field("kind", name_of(change.kind));
  if (change.kind == Kind::renamed) json.path("old_path", change.old_path);
  if (change.old_type() != 0) json.field("old_type", type_name(change.old_type()));
  if (change.record != nullptr) {
    json.field("new_type", type_name(change.new_type())).field("mode", change.attributes.mode & ~S_IFMT);
    if (S_ISREG(change.new_type()) || S_ISLNK(change.new_type())) json.field("size_bytes", change.attributes.size);
  }
  if (change.ignored) json.field("ignored", true);
  if (change.guarded) json.field("guarded", true);
  if (!change.guard_reason.empty()) json.field("guard_reason", change.guard_reason);
  if (!change.conflict.empty()) json.field("conflict", true).field("conflict_reason", change.conflict);
}

void write_changes(JsonWriter& json, const Changes& changes) {
  json.begin_array();
  for (const Change& change : changes) {
    json.begin_object(JsonWriter::Layout::one_line);
    write_change_keys(json, change);
    json.end_object();
  }
  json.end_array();
}

void write_stage_keys(JsonWriter& json, const store::Stage& stage, const Changes& changes, bool has_other_changes) {
  const auto is_deleted = [](const Change& change) { return change.kind == Kind::deleted; };
  json.field("state", changes.empty() && !has_other_changes ? "clean" : "staged")
      .path("target", stage.workspace())
      .path("upper", stage.directory())
      .field("changed_files", count_entries(changes))
      .field("whiteouts", std::count_if(changes.begin(), changes.end(), is_deleted));
}

}  // namespace stage::stager
