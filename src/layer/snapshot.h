#pragma once

#include <functional>
#include <optional>
#include <string>

#include "data/data_store.h"
#include "data/workspace.h"
#include "state/state.h"
#include "store/stage.h"

namespace stage::layer {

// The steps that bring each record marked `growing` up to the latest complete version in its file's map.
Transaction measure_growing_files(const State& state, const DataStore& data);

// A read-only copy of one volume of a stage, as it is now or as it was at a mark. It needs no server, and takes no lock
// except a lease on the data. Its state has been brought up to date with the workspace by catch_up(). Unless it is
// taken at a mark, a server may still be changing its files.
class Snapshot {
 public:
  // Lets the caller change the state as it was stored, before catch_up() runs on it.
  using Amendment = std::function<void(State& stored, const Snapshot& snapshot)>;

  // Throws Error if there is no such mark in the workspace volume; in another volume that gives an empty state.
  explicit Snapshot(const store::Stage& stage, store::Volume volume = store::Volume::workspace,
                    std::optional<uint32_t> mark = std::nullopt, const Amendment& amend = {});
  // A snapshot of a state that is not stored. It lies over the pinned `base`, or over the live workspace if that is
  // null.
  Snapshot(const store::Stage& stage, store::Volume volume, State state, std::shared_ptr<const PinnedBase> base);

  const store::Stage& stage() const { return stage_; }
  store::Volume volume() const { return volume_; }
  const State& state() const { return state_; }
  // The stage's base, which may be pinned.
  const Workspace& workspace() const { return workspace_; }
  const DataStore& data() const { return data_; }
  // Set if part of the journal could not be read: a sentence that names the damage. The state holds the rest.
  const std::optional<std::string>& damage() const { return damage_; }
  // True if the last changes are left out, since a power cut came before their data reached the disk.
  bool has_lost_changes() const { return has_lost_changes_; }

  void for_each_entry(const std::function<void(const std::string& path, const Record& record)>& visit) const {
    layer::for_each_entry(state_, visit);
  }

  // The attributes and xattrs that the view shows for a record. Those that it has not set are read from its origin now.
  Attributes attributes(const Record& record) const;
  Xattrs xattrs(const Record& record) const;
  // The bytes of a regular file. Returns nothing if it borrows from an origin that is lost. Throws Error if its data is
  // damaged.
  std::optional<Content> content(const Record& record) const;

 private:
  store::Stage stage_;
  store::Volume volume_;
  Workspace workspace_;
  DataStore data_;
  Fd lease_;
  State state_;
  std::optional<std::string> damage_;
  bool has_lost_changes_ = false;
};

}  // namespace stage::layer
