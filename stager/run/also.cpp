#include "stager/run/also.h"

#include "control/editor.h"
#include "stager/changes/summary.h"

namespace stage::run {

AlsoRun::AlsoRun(const store::Stage& main, const RunRequest& request, const Also& also)
    : stage_(also.directory, main.name(), main.home()),
      attachment_(
          attach(stage_, {.environment = request.environment, .view = also.view, .may_join = request.may_join})) {}

void AlsoRun::finish(bundle::RunRecord& record) {
  bundle::RunRecord own{.run = record.run, .outcome = record.outcome, .failure = record.failure};
  own.run.mount_id = attachment_.server.mount_id;
  own.run.mark = control::Editor(stage_).mark(layer::MarkKind::run, own.run.id).id;
  own.conclude();
  if (!attachment_.client.detach()) control::Editor(stage_).sync();
  record.also.push_back({stage_.workspace(), stager::count_changes(stage_).changes});
  if (auto problem = store::try_catalogue(stage_, [&](store::Catalogue& catalogue) { catalogue.save_run(own.run); }))
    throw Error(*problem);
}

}  // namespace stage::run
