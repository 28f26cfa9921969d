#pragma once

#include <optional>
#include <string>

#include "state/lower.h"
#include "state/state.h"

// What normal_form.h makes of one entry. For its own files.
namespace stage::layer {

constexpr uint8_t kOwnChange = kOwnMode | kOwnOwner | kOwnXattrs;

// An entry of the state.
struct Spot {
  NodeId directory;
  std::string name;
  std::string view_path;
  // The workspace path that the view would show here if the entry were not there.
  std::string home;

  // True under a moved directory.
  bool is_carried() const { return home != view_path; }
};

// Each gives the steps that bring the entry to normal form. If they drop an entry, its Unlink comes first. Unless it
// `is_thorough`, what shows the same as the workspace is left alone.
Transaction steps_for_file(const State& state, const Lower& lower, bool is_thorough, const Spot& spot,
                           const Record& file);
Transaction steps_for_directory(const State& state, const Lower& lower, bool is_thorough, const Spot& spot,
                                const Record& directory);
// False if steps_for_file() would give none, whatever the workspace holds.
bool may_have_steps(const State& state, const Spot& spot, const Record& file);

size_t count_names(const State& state, NodeId file);
// A record that borrows from `home` in the place of `old`. Rules still know it by the paths that they knew `old` by.
Record successor_of(const Record& old, const std::string& home, const Version& live);

}  // namespace stage::layer
