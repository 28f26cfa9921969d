#include "stager/history/listed_stage.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "control/glance.h"
#include "stager/history/holdings.h"
#include "store/stand_in.h"

namespace stage::stager {

ListedStage examine_stage(const store::Stage& stage) {
  ListedStage listed{stage};
  try {
    const control::Glance glance = control::glance_at(stage);
    listed.mount_point = glance.mount_point;
    if (glance.problem) listed.problem = glance.problem->what();
    std::optional<store::StandIn> stand_in;
    if (!exists(stage.workspace())) {
      stand_in.emplace(stage.workspace());
      listed.problem = fmt::format("its workspace, {}, is gone", printable(stage.workspace()));
    }
    listed.activity = activity_of(stage);
    if (!listed.activity.problem.empty()) listed.problem = listed.activity.problem;
    listed.bytes = size_of_stage(stage);
  } catch (const Error& error) {
    listed.problem = error.what();
  }
  return listed;
}

}  // namespace stage::stager
