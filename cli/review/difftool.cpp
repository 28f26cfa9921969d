#include <fmt/core.h>

#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/output.h"
#include "cli/review/range_flags.h"
#include "stager/review/tool_trees.h"

namespace stage::cli {
namespace {

class Difftool : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("-d,--dir-diff", on_directories_, "Start the tool once, on two directories of the changed files");
    arguments.option("-t,--tool", "TOOL", tool_, "Instead of git's diff.tool");
    range_.declare(arguments);
  }

  int run(Context& context) override {
    context.stage_to_read();
    stager::ComparisonRequest request = range_.request(context);
    const auto review_mark = range_.begin_review(context, request, stager::ReviewMark::own);
    // The user's edits are merged later, with what was shown as the base. A mark keeps that state, even if the agent
    // goes on writing.
    if (!request.to && context.stage().exists()) request.to = stager::mark_for_tool(context.stage());
    stager::Comparison comparison(context.stage(), request);
    warn_of_damage(context, comparison);
    ExitCode code = ExitCode::done;
    if (comparison.deltas().empty()) {
      say("no file differs");
      context.tell_of_other_stages();
    } else {
      code = show(context, comparison, request, review_mark);
    }
    range_.finish_review(context);
    tell_of_omissions(context, comparison);
    return static_cast<int>(code);
  }

 private:
  ExitCode show(Context& context, stager::Comparison& comparison, const stager::ComparisonRequest& request,
                std::optional<uint32_t> review_mark) const {
    const std::string left = request.against ? "against" : request.from ? "before" : "workspace";
    stager::ToolTrees trees(comparison.deltas(), left, "stage");
    comparison.omissions().unreadable += trees.unreadable();
    std::optional<Error> failure;
    try {
      stager::run_difftool(context.workspace(), trees, tool_, on_directories_);
    } catch (const Error& error) {
      failure = error;  // The user may have saved something before the tool failed.
    }
    const ExitCode code = take_fixes(context, trees, comparison.right(), failure ? std::nullopt : review_mark);
    if (failure) throw Error(*failure);
    return code;
  }

  static ExitCode take_fixes(Context& context, stager::ToolTrees& trees, const layer::Snapshot& shown,
                             std::optional<uint32_t> review_mark) {
    const std::string where = "your versions are in " + shell_quoted(trees.right());
    stager::KeptFixes outcome;
    try {
      const std::vector<stager::Fix> fixes = trees.read_fixes();
      if (!fixes.empty()) outcome = stager::keep_fixes(shown, fixes, review_mark);
    } catch (const Error& error) {
      trees.keep();
      throw Error(fmt::format("your edits may not be in the stage: {}", error.what()), where);
    }
    if (!outcome.kept.empty()) say("kept your edits in the stage:", path_lines(outcome.kept));
    if (!outcome.merged.empty()) {
      say("merged your edits with what the stage has changed meanwhile; both count as new since the review:",
          path_lines(outcome.merged));
    }
    if (const auto missing = trees.missing(); !missing.empty()) {
      say("what you deleted in the tool is still staged:",
          path_lines(missing) + "drop a change: " + context.command("discard PATH"));
    }
    if (outcome.clashing.empty()) return ExitCode::done;
    trees.keep();
    say("your edits to these do not merge with what the stage has now, and were not taken:",
        path_lines(outcome.clashing) + where + "\nmake them again: " + context.command("edit PATH"));
    return ExitCode::conflict;
  }

  RangeFlags range_;
  std::optional<std::string> tool_;
  bool on_directories_ = false;
};

const Registration<Difftool> difftool_verb("difftool", Group::review, "Review and fix the changes in git's difftool");

}  // namespace
}  // namespace stage::cli
