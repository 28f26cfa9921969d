#include "stager/undo/undo.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/apply/git_report.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

class Undo : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--keep-times", keep_times_, "Give the files that come back their old times");
  }

  int run(Context& context) override {
    const auto report = stager::undo(context.stage_to_read(), keep_times_, terminal_feedback());
    if (!report) {
      say("nothing to undo");
      return 0;
    }
    if (report->edits.empty()) {
      const bool restages = report->action == stager::Action::apply || report->action == stager::Action::discard;
      say(fmt::format("undid {}{}{}", report->what, restages ? ", now staged again" : "",
                      moves_in_words(report->git, false)),
          report->earlier > 0 ? "take back the one before: " + context.command("undo") : "");
      tell_git_notes(report->git, context, false);
      require_none_lost(report->lost);
      return 0;
    }
    const std::string edits = first_lines(report->edits.size(), [&](size_t index) {
      return printable(report->edits[index].path) + " " + report->edits[index].what;
    });
    const bool in_git = std::ranges::any_of(report->edits, stager::is_in_git, &stager::LaterEdit::path);
    const std::string remedy =
        (report->action == stager::Action::restore || report->action == stager::Action::sync)
            ? "go back, with a checkpoint of those: " + context.command("restore " + stager::ref_of(report->before))
        : report->action == stager::Action::land
            ? "put the branch back as it landed, or move or delete it with git itself"
        : in_git && report->action == stager::Action::apply
            ? "git has been used since, so leave its files alone and go back with git itself: see git reflog"
            : "save those elsewhere and put the files back as they were, then undo again";
    throw Error(fmt::format("to undo {} would lose later edits; nothing was changed", report->what), edits + remedy,
                ExitCode::conflict);
  }

 private:
  static void require_none_lost(const std::vector<stager::LostFile>& lost) {
    if (lost.empty()) return;
    throw Error(fmt::format("{} could not be put back, and stayed as applied", count_of(lost.size(), "file")),
                first_lines(lost.size(), [&](size_t index) {
                  const stager::LostFile& file = lost[index];
                  return fmt::format("the undo history's copy of {} is {}", printable(stager::shown_path(file.place)),
                                     file.remains.empty() ? "missing" : "damaged: " + printable(file.remains));
                }));
  }

  bool keep_times_ = false;
};

const Registration<Undo> undo_verb("undo", Group::apply, "Take back the last apply, land, discard or restore");

}  // namespace
}  // namespace stage::cli
