#include "stager/apply/discard.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/apply/hunk_prompt.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"

namespace stage::cli {
namespace {

class Discard : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("PATH", paths_, "Drop only the changes here");
    arguments.flag("-p,--patch", patch_, "Choose hunk by hunk");
  }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_read();
    stager::Chooser chooser;
    if (patch_) chooser = HunkPrompt("Discard", /*may_edit=*/false, context.wants_color(STDOUT_FILENO));
    const auto [discarded, rewritten] = discard(stage, context.workspace_paths(paths_), chooser, terminal_feedback());
    if (discarded > 0) say("discarded " + count_of(discarded, "change"), "take it back: " + context.command("undo"));
    if (!rewritten.empty()) {
      say("this was written in the view meanwhile, and stays staged:",
          first_lines(rewritten.size(), [paths = &rewritten](size_t index) { return printable((*paths)[index]); }));
    } else if (discarded == 0) {
      say("nothing to discard");
    }
    return 0;
  }

 private:
  std::vector<std::string> paths_;
  bool patch_ = false;
};

const Registration<Discard> registration("discard", Group::apply, "Drop changes");

}  // namespace
}  // namespace stage::cli
