#include <fmt/core.h>

#include "base/process.h"
#include "base/text.h"
#include "cli/editor.h"
#include "cli/verb.h"
#include "cli/view/opening.h"

namespace stage::cli {
namespace {

class Edit : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.rest("PATH", paths_, "Files as the stage has them"); }

  int run(Context& context) override {
    if (paths_.empty())
      throw Error("name a file to edit", "see those that changed: " + context.command("status"), ExitCode::usage);
    const std::vector<std::string> paths = context.workspace_paths(paths_);
    run::Visit visit = visit_view(context, control::Stay::while_connected);
    const std::string& view = visit.mount_point();
    const std::string editor = editor_command();
    // The editor's working directory is the view. That keeps the view mounted if the editor goes into the background,
    // as `code` does.
    std::vector<std::string> command{"sh", "-c", "cd \"$1\" && shift && " + editor + " \"$@\"", editor, view};
    for (const std::string& path : paths) command.push_back(run::file_in_view(view, path));
    const int status = run_in_terminal(command);
    visit.end();
    if (status == 0) return 0;
    throw Error(fmt::format("the editor, {}, exited with {}; what it saved is in the stage", printable(editor), status),
                "name another in $VISUAL or $EDITOR");
  }

 private:
  std::vector<std::string> paths_;
};

const Registration<Edit> edit_verb("edit", Group::review, "Open staged files in your editor");

}  // namespace
}  // namespace stage::cli
