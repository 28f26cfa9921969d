#include "cli/view/visit.h"

#include "cli/view/opening.h"
#include "cli/view/view_flags.h"
#include "stager/git/view/companion.h"
#include "stager/history/holdings.h"

namespace stage::cli {

Visit::Visit(Context& context, control::Stay stay) {
  // Each round is lost only to another command that starts or ends the server at that moment.
  constexpr int kMostRounds = 50;
  const store::Stage& stage = context.stage_to_read();
  for (int round = 1;; ++round) {
    client_ = stage.exists() ? control::Client::connect(stage) : std::nullopt;
    if (client_ && client_->visit(stay)) return;
    client_.reset();
    const control::ViewOptions view = ViewFlags().load(context);
    create_stage(context, BaseFlags());
    try {
      fusefs::start_server(stage, {.view = view,
                                   .for_runs = true,
                                   .make_companion = stager::make_git_companion,
                                   .measure = stager::size_for_quota,
                                   .is_users_first = true});
    } catch (const Error& error) {
      if (error.cause() != EBUSY || round >= kMostRounds) throw;
    }
  }
}

}  // namespace stage::cli
