#pragma once

#include <functional>
#include <optional>
#include <string>

#include "data/data_store.h"
#include "data/workspace.h"
#include "state/state.h"
#include "store/stage.h"

namespace stage::layer {

// Visits each entry with its path in the view, a directory before what it holds.
void for_each_entry(const State& state,
                    const std::function<void(const std::string& path, const Record& record)>& visit);

// The steps that stage everything under each moved directory as a file that has moved by itself, with a record, an
// entry and a claim. Afterwards only directories in their own place borrow, unless one could not be read. Moving is
// lazy only until the next mark, so no checkpoint depends on a workspace directory that an apply may move.
Transaction expand_moved_directories(const State& state, const Workspace& workspace);

// The steps that give each growing record the size and mtime of its file.
Transaction measure_growing_files(const State& state, const DataStore& data);

// One volume of a stage as it is now or was at a mark, for reading. It needs no server and takes no lock but a lease
// on the data. Moved directories are expanded. Only at a mark are the bytes sure to hold still.
class Snapshot {
 public:
  // Throws Error if there is no such mark in the workspace volume; in another volume that gives an empty state.
  explicit Snapshot(const store::Stage& stage, store::Volume volume = store::Volume::workspace,
                    std::optional<uint32_t> mark = std::nullopt);

  const store::Stage& stage() const { return stage_; }
  store::Volume volume() const { return volume_; }
  const State& state() const { return state_; }
  const Workspace& workspace() const { return workspace_; }
  const DataStore& data() const { return data_; }
  // Set if part of the journal could not be read: a sentence that names the damage. The state holds the rest.
  const std::optional<std::string>& damage() const { return damage_; }

  // Hollow entries whose origin is gone are left out, as they are in the view.
  void for_each_entry(const std::function<void(const std::string& path, const Record& record)>& visit) const;

  // As the view shows them, with what is live taken from the origin.
  Attributes attributes(const Record& record) const;
  Xattrs xattrs(const Record& record) const;
  // Of a regular file. Nothing if it borrows from an origin that is lost; throws Error if its data is damaged.
  std::optional<Content> content(const Record& record) const;

 private:
  store::Stage stage_;
  store::Volume volume_;
  Workspace workspace_;
  DataStore data_;
  Fd lease_;
  State state_;
  std::optional<std::string> damage_;
};

}  // namespace stage::layer
