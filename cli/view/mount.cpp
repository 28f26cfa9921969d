#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/view/opening.h"
#include "cli/view/view_flags.h"
#include "control/mounts.h"
#include "stager/git/view/companion.h"
#include "stager/history/holdings.h"

namespace stage::cli {
namespace {

std::string mount_point_for(Context& context, const std::string& typed) {
  // A mount point may not exist yet, or hold a view whose server has died; its parent can be resolved either way.
  std::string path = context.absolute(typed);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  path = resolve_what_exists(path);
  if (is_within(path, context.workspace())) {
    throw Error(fmt::format("cannot mount at {}: it is inside the workspace; nothing was mounted", printable(path)),
                "name a directory outside it, or none to let stage pick one; `stage run` shows the view at the "
                "workspace's own path",
                ExitCode::usage);
  }
  return path;
}

class Mount : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("DIR", directory_, "An empty directory outside the workspace (else one is picked)");
    arguments.flag("--foreground", foreground_, "Serve from this process until the view is unmounted");
    base_.declare(arguments);
    view_.declare(arguments);
  }

  int run(Context& context) override {
    base_.choose_stage(context);
    const store::Stage& stage = context.stage();
    const fusefs::ServerOptions options{.mount_point = directory_ ? mount_point_for(context, *directory_) : "",
                                        .view = view_.load(context),
                                        .make_companion = stager::make_git_companion,
                                        .measure = stager::size_for_quota};
    if (const auto obstacle = control::fuse_obstacle()) throw Error(*obstacle);
    const bool created = create_stage(context, base_);
    if (const auto shared = created || foreground_ ? std::nullopt : run::share_view_of_run(stage, options)) {
      warn_of_outside_git(context);
      print(*shared + "\n");
      return 0;
    }
    const std::string notice = opening_notice(context, created);

    bool mounted = false;
    const auto announce = [&] {
      mounted = true;
      if (!notice.empty()) say(notice);
      warn_of_outside_git(context);
      print((directory_ ? options.mount_point : stage.view(store::Volume::workspace)) + "\n");
      flush_results();
    };
    try {
      if (foreground_) {
        fusefs::serve(stage, options, announce);
      } else {
        fusefs::start_server(stage, options);
        announce();
      }
    } catch (const Error& error) {
      // Remove the stage that we made for nothing, unless EBUSY shows that another mount has just begun to use it.
      if (created && !mounted && error.cause() != EBUSY) remove_tree(stage.directory());
      throw;
    }
    return 0;
  }

 private:
  std::optional<std::string> directory_;
  bool foreground_ = false;
  BaseFlags base_;
  ViewFlags view_;
};

const Registration<Mount> mount_verb("mount", Group::work, "Mount the view and print its path");

}  // namespace
}  // namespace stage::cli
