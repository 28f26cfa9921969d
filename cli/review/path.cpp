#include "cli/output.h"
#include "cli/verb.h"
#include "cli/view/opening.h"

namespace stage::cli {
namespace {

class PathVerb : public Verb {
 public:
  void declare(Arguments& /*arguments*/) override {}

  int run(Context& context) override {
    const run::Visit visit = visit_view(context, control::Stay::until_unmount);
    warn_of_outside_git(context);
    print(visit.mount_point() + "\n");
    return 0;
  }
};

const Registration<PathVerb> path_verb("path", Group::review, "Print the path of the view, mounting it if need be");

}  // namespace
}  // namespace stage::cli
