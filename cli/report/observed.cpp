#include "cli/report/observed.h"

#include "cli/output.h"
#include "control/glance.h"

namespace stage::cli {

store::Catalogue current_catalogue(Context& context, store::Book book) {
  const store::Stage& stage = context.stage_to_read();
  if (const auto problem = control::glance_at(stage, control::Counters::flushed).problem) {
    say(std::string("warning: the latest counters may be missing: ") + problem->what(), problem->remedy().text());
  }
  return store::Catalogue(stage, book);
}

std::string mount_of_run(store::Catalogue& catalogue, const std::optional<std::string>& run) {
  if (!run) return "";
  const store::Run found = catalogue.find_run(*run);
  if (!found.mount_id.empty()) return found.mount_id;
  throw Error(found.id + " never started, so nothing was observed", "see why: stage bundle " + found.id);
}

}  // namespace stage::cli
