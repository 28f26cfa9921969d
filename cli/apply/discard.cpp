#include "stager/apply/discard.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/apply/hunk_prompt.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/review/status_home.h"
#include "cli/verb.h"
#include "stager/history/home_layer.h"

namespace stage::cli {
namespace {

class Discard : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("PATH", paths_, "Drop only the changes here");
    arguments.flag("-p,--patch", patch_, "Choose hunk by hunk");
    arguments.flag("--home", home_, "Drop what is staged over the home directory, for good");
  }

  int run(Context& context) override {
    if (home_) return discard_in_home(context);
    const store::Stage& stage = context.stage_to_read();
    stager::Chooser chooser;
    if (patch_) chooser = HunkPrompt("Discard", /*may_edit=*/false, context.wants_color(STDOUT_FILENO));
    const auto [discarded, rewritten] = discard(stage, context.workspace_paths(paths_), chooser, terminal_feedback());
    if (discarded > 0) say_undoable(context, "discarded " + count_of(discarded, "change"));
    if (!rewritten.empty()) {
      say("this was written in the view meanwhile, and stays staged:", path_lines(rewritten));
    } else if (discarded == 0) {
      say("nothing to discard");
      context.tell_of_other_stages();
    }
    return 0;
  }

 private:
  int discard_in_home(Context& context) const {
    if (patch_) throw Error("--home cannot go with --patch", "name paths instead", ExitCode::usage);
    const store::Stage& stage = context.stage_to_read();
    const std::vector<stager::HomeWork> before = stager::find_home_work(stage);
    const size_t discarded = stager::discard_in_home(stage, home_paths(context, paths_));
    const std::vector<stager::HomeWork> after = stager::find_home_work(stage);
    std::string places;
    for (stager::HomeWork work : before) {
      const auto left = std::ranges::find(after, work.path, &stager::HomeWork::path);
      if (left != after.end()) work.changes -= std::min(work.changes, left->changes);
      if (work.changes > 0) places += (places.empty() ? "among them: " : ", ") + describe(work);
    }
    say(discarded == 0 ? "nothing to discard" : "discarded " + count_of(discarded, "change") + " under $HOME, for good",
        places);
    return 0;
  }

  std::vector<std::string> paths_;
  bool home_ = false;
  bool patch_ = false;
};

const Registration<Discard> discard_verb("discard", Group::apply, "Drop changes");

}  // namespace
}  // namespace stage::cli
