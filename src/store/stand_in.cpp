#include "store/stand_in.h"

#include <algorithm>
#include <vector>

namespace stage::store {
namespace {

std::vector<const StandIn*>& living_stand_ins() {
  static std::vector<const StandIn*> all;
  return all;
}

}  // namespace

StandIn::StandIn(std::string workspace) : workspace_(std::move(workspace)) {
  living_stand_ins().push_back(this);
}

StandIn::~StandIn() {
  std::erase(living_stand_ins(), this);
}

std::optional<std::string> StandIn::of(const std::string& workspace) {
  for (const StandIn* each : living_stand_ins()) {
    if (each->workspace_ == workspace) return each->directory_.path();
  }
  return std::nullopt;
}

}  // namespace stage::store
