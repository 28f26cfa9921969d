#include "stager/run/home_losses.h"

#include <utility>

namespace stage::run {

HomeLosses home_losses(const store::Stage& stage) {
  HomeLosses losses;
  for (stager::HomeWork& work : stager::find_home_work(stage))
    (work.is_project ? losses.projects : losses.other_work).push_back(std::move(work));
  losses.agent_files = agent_files(stage);
  return losses;
}

}  // namespace stage::run
