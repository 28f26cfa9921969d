#pragma once

#include <list>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/verb.h"
#include "cli/view/view_flags.h"
#include "stager/run/request.h"
#include "stager/run/throwaway.h"

namespace stage::cli {

// --also.
class AlsoFlags {
 public:
  void declare(Arguments& arguments);
  // Before `context` has chosen its stage, which leaves the directory that the user's relative paths start from.
  void resolve(const Context& context);
  // Each with the policy of its own workspace.
  std::vector<run::Also> load(Context& context, const ViewFlags& view);
  // Makes the stages that go with `stage`, and moves into them what its layer over $HOME holds of their workspaces.
  // Those of a throwaway last as long as this object.
  void open_stages(const store::Stage& stage, bool is_throwaway);

 private:
  std::vector<std::string> arguments_;
  std::list<Context> contexts_;
  std::list<run::Throwaway> throwaways_;
};

}  // namespace stage::cli
