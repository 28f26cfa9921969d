#include "stager/run/also.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "control/editor.h"
#include "home/home_paths.h"
#include "stager/changes/summary.h"
#include "stager/git/head_history.h"
#include "stager/history/home_layer.h"
#include "stager/run/opening.h"

namespace stage::run {

void prepare_also_directory(const store::Stage& main, const std::string& directory) {
  if (!exists(directory) && stager::has_directory_in_home(main, directory)) make_directories(directory);
  if (!exists(directory + "/."))
    throw Error(fmt::format("--also {} is no directory", printable(directory)), "name one", ExitCode::usage);
}

std::list<Throwaway> open_also_stages(const store::Stage& main, const std::vector<Also>& others, bool is_throwaway,
                                      const Say& say) {
  std::list<Throwaway> throwaways;
  for (const Also& also : others) {
    const store::Stage other(also.directory, main.name(), main.home());
    require_usable_workspace(other);
    if (is_throwaway) {
      throwaways.emplace_back(other, std::nullopt, say);
      continue;
    }
    other.create();
    stager::note_head(other);
    if (const size_t moved = stager::move_out_of_home(main, other); moved > 0) {
      say(fmt::format("moved {} from the layer over $HOME into stage '{}' of {}", count_of(moved, "change"),
                      other.name(), home::shown_in_home(other.workspace())),
          "");
    }
  }
  return throwaways;
}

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
