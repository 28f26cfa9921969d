#include "stager/history/restore.h"

#include <fmt/core.h>

#include "cli/apply/feedback.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/checkpoints.h"
#include "store/catalogue.h"

namespace stage::cli {
namespace {

class Restore : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.required("REF", ref_, "A checkpoint's label or id"); }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_read();
    const uint32_t target = stager::resolve_ref(stage, ref_);
    const uint32_t before = stager::restore(stage, target);
    const auto failure = store::try_catalogue(stage, [&](store::Catalogue& catalogue) {
      catalogue.add_to_ledger({"restore", fmt::format("{}, from {}", stager::ref_of(target), stager::ref_of(before))});
    });
    say_undoable(context, fmt::format("restored {}; where the stage stood is now {}", stager::ref_of(target),
                                      stager::ref_of(before)));
    if (failure) say(fmt::format("warning: the report will not show this restore: {}", failure->what()));
    return 0;
  }

 private:
  std::string ref_;
};

const Registration<Restore> restore_verb("restore", Group::history, "Go back to a checkpoint");

}  // namespace
}  // namespace stage::cli
