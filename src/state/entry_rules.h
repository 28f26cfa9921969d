#pragma once

#include <optional>
#include <string>

#include "state/lower.h"
#include "state/state.h"

// The rules that bring one entry to normal form (see normal_form.h). Only this folder uses them.
namespace stage::layer {

// The attributes that count as a change of the stage's. Times do not.
constexpr uint8_t kOwnChange = kOwnMode | kOwnOwner | kOwnXattrs;

// Where an entry of the state is, in the view and in the workspace.
struct EntryPlace {
  NodeId directory;
  std::string name;
  std::string view_path;
  // The workspace path that the view would show here if the entry were not there.
  std::string workspace_path;

  // True if the entry lies under a directory that the stage has moved.
  bool is_in_moved_directory() const { return workspace_path != view_path; }
};

// Both return the steps that bring the entry to normal form. If the steps remove an entry, its Unlink comes first.
// Without `is_thorough`, an entry that already shows the same as the workspace is left alone.
Transaction steps_for_file(const State& state, const Lower& lower, bool is_thorough, const EntryPlace& place,
                           const Record& file);
Transaction steps_for_directory(const State& state, const Lower& lower, bool is_thorough, const EntryPlace& place,
                                const Record& directory);
// False if steps_for_file() would return no steps, whatever the workspace holds.
bool may_have_steps(const State& state, const EntryPlace& place, const Record& file);

size_t count_names(const State& state, NodeId file);
// A record to replace `old`, which borrows from `workspace_path`. It keeps the former paths of `old`, so that
// the same policy rules apply to it.
Record successor_of(const Record& old, const std::string& workspace_path, const Version& live);

}  // namespace stage::layer
