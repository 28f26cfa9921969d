#include <fmt/core.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/verb.h"
#include "cli/view/visit.h"

namespace stage::cli {
namespace {

class Edit : public Verb {
 public:
  void declare(Arguments& arguments) override { arguments.rest("PATH", paths_, "Files as the stage has them"); }

  int run(Context& context) override {
    if (paths_.empty())
      throw Error("name a file to edit", "see those that changed: " + context.command("status"), ExitCode::usage);
    const std::vector<std::string> paths = context.workspace_paths(paths_);
    Visit visit(context, control::Stay::while_connected);
    const std::string& view = visit.mount_point();
    const std::string editor = environment_variable("VISUAL").value_or(environment_variable("EDITOR").value_or("vi"));
    // The editor stands in the view, so one that goes into the background keeps it mounted.
    std::vector<std::string> command{"sh", "-c", "cd \"$1\" && shift && " + editor + " \"$@\"", editor, view};
    for (const std::string& path : paths) command.push_back(file_in(view, path));
    const int status = run_in_terminal(command);
    visit.end();
    if (status == 0) return 0;
    throw Error(fmt::format("the editor, {}, exited with {}; what it saved is in the stage", printable(editor), status),
                "name another in $VISUAL or $EDITOR");
  }

 private:
  // The agent may have made it a symlink to a real file, which the user would then edit unawares.
  static std::string file_in(const std::string& view, const std::string& path) {
    std::string file = join(view, path);
    const std::string real = resolve_what_exists(file);
    struct stat status {};
    const bool dangles = lstat(real.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
    if (is_within(real, view) && !dangles) return file;
    throw Error(fmt::format("in the stage, {} is behind a symlink that leads out of it, or nowhere", printable(path)),
                Remedy::command("see where to: ", "status"));
  }

  std::vector<std::string> paths_;
};

const Registration<Edit> edit_verb("edit", Group::review, "Open staged files in your editor");

}  // namespace
}  // namespace stage::cli
