#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "stager/diff/archive.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

class Export : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("-o,--output", "FILE.tar", output_, "Where to write the archive; - for standard output");
    arguments.option("--at", "REF", at_, "As the files were at this checkpoint");
    arguments.rest("PATH", paths_, "Only the changes at or under these paths");
  }

  int run(Context& context) override {
    if (!output_ || output_->empty() || (output_ == "-" && isatty(STDOUT_FILENO) == 1)) {
      throw Error("the archive needs a file or a pipe to go to", "name one: " + context.command("export -o FILE.tar"),
                  ExitCode::usage);
    }
    const store::Stage& stage = context.stage_to_show();
    const layer::Snapshot snapshot(stage, store::Volume::workspace, stager::resolve_optional_ref(stage, at_));
    warn_of_damage(context, snapshot);
    const stager::Changes changes =
        stager::select_changes(stager::find_real_changes(snapshot), context.workspace_paths(paths_));

    size_t left_out = 0;
    const auto write = [&](const stager::Sink& sink) { left_out = stager::write_archive(snapshot, changes, sink); };
    output_ == "-" ? write(print) : write_output_file(context.absolute(*output_), /*durable=*/false, write);
    if (left_out > 0)
      say(fmt::format("left out {} that tar cannot hold: deletions or sockets", count_of(left_out, "change")));
    return 0;
  }

 private:
  std::optional<std::string> output_;
  std::optional<std::string> at_;
  std::vector<std::string> paths_;
};

const Registration<Export> export_verb("export", Group::review, "Write the added and changed files as a tar archive");

}  // namespace
}  // namespace stage::cli
