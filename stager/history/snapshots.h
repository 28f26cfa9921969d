#pragma once

#include <map>
#include <optional>

#include "layer/snapshot.h"

namespace stage::stager {

// The volumes of a stage at one mark, or as they are now. Each is read when it is first asked for.
class Snapshots {
 public:
  Snapshots(store::Stage stage, std::optional<uint32_t> mark, layer::Snapshot::Amendment amend = {})
      : stage_(std::move(stage)), mark_(mark), amend_(std::move(amend)) {}

  const layer::Snapshot& operator[](store::Volume volume) {
    return read_.try_emplace(volume, stage_, volume, mark_, amend_).first->second;
  }
  // Sets a volume to a state that is not stored. It lies over `base`, or over the live workspace if that is null.
  void put(store::Volume volume, layer::State state, std::shared_ptr<const layer::PinnedBase> base) {
    read_.try_emplace(volume, stage_, volume, std::move(state), std::move(base));
  }

 private:
  store::Stage stage_;
  std::optional<uint32_t> mark_;
  layer::Snapshot::Amendment amend_;
  std::map<store::Volume, layer::Snapshot> read_;
};

}  // namespace stage::stager
