#pragma once

#include <functional>
#include <optional>
#include <string>

#include "state/record.h"
#include "store/stage.h"

namespace stage::stager {

struct Forked {
  uint32_t mark = 0;      // the last mark that both stages share; 0 if the source was damaged or did not exist
  bool salvaged = false;  // the source's journal is damaged, and the fork holds what was readable
};

// Makes `target`, a sibling of `source` that must not exist, start as `source` is now or was at a mark. It copies no
// file data, and is durable on return. It takes the source's Editor, so the caller holds none. `fill` is as for
// Stage::create.
Forked fork_stage(const store::Stage& source, const store::Stage& target, std::optional<uint32_t> mark = std::nullopt,
                  const std::function<void(const std::string& directory)>& fill = {});

// The mark after which no journal of the stage has changed, if there is one.
std::optional<layer::Mark> final_mark(const store::Stage& stage);

}  // namespace stage::stager
