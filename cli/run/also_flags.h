#pragma once

#include <list>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/verb.h"
#include "cli/view/view_flags.h"
#include "stager/run/request.h"

namespace stage::cli {

// The flag --also, which stages more directories in the same run.
class AlsoFlags {
 public:
  void declare(Arguments& arguments);
  // Makes the directories absolute. Call it before `context` has chosen its stage, since that changes the current
  // directory.
  void resolve(const Context& context);
  // The directories, each with the policy of its own workspace.
  std::vector<run::Also> load(Context& context, const ViewFlags& view);

 private:
  std::vector<std::string> arguments_;
  std::list<Context> contexts_;
};

}  // namespace stage::cli
