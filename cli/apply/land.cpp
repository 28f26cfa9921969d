#include "stager/land/land.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/apply/git_report.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/report/policy_flags.h"
#include "cli/verb.h"
#include "stager/changes/git_report.h"

namespace stage::cli {
namespace {

using stager::LandReport;
using State = LandReport::State;

std::string commit_subject_lines(const std::vector<stager::Commit>& commits) {
  return first_lines(commits.size(), [&](size_t index) {
    return stager::short_id(commits[index].id) + " " + printable(commits[index].subject);
  });
}

class Land : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("BRANCH", options_.branch, "The branch to make or move; by default the stage's own");
    arguments.option("-m,--message", "MESSAGE", options_.message, "First commit what is uncommitted");
    arguments.flag("--rebase", options_.rebases, "Replay the commits on the workspace's HEAD");
    arguments.flag("--sign", options_.signs, "Sign the commits with your own key");
    arguments.flag("--include-guarded", options_.includes_guarded, "Also commits that could run code on the host");
    arguments.flag("-f,--force", options_.forces, "Even if the branch then loses commits");
    arguments.flag("-n,--dry-run", options_.dry_run, "Say what would land, and change nothing");
    arguments.flag("--json", json_, "Print the outcome as JSON");
  }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_read();
    options_.rules = rules_in_force(context);
    const LandReport report = stager::land(stage, options_, terminal_feedback());
    const ExitCode code = report.is_refused() ? ExitCode::conflict : ExitCode::done;
    if (json_) print_json(report, code);
    report.is_refused() ? tell_refusal(report, context) : tell_outcome(report, context);
    return static_cast<int>(code);
  }

 private:
  void print_json(const LandReport& report, ExitCode code) const {
    // In the order of State.
    constexpr std::array kStates{"landed",  "up_to_date", "nothing_to_land", "checked_out", "would_lose_commits",
                                 "guarded", "conflict"};
    const bool would_land = options_.dry_run && report.state == State::landed;
    std::vector<std::string> lost;
    for (const stager::Commit& commit : report.lost) lost.push_back(commit.id);
    JsonWriter json = json_output();
    json.begin_object()
        .field("state", would_land ? "would_land" : kStates.at(static_cast<size_t>(report.state)))
        .field("dry_run", options_.dry_run)
        .field("exit_code", static_cast<int>(code))
        .path("branch", stager::short_ref_name(report.branch.name))
        .field("before", report.branch.before)
        .field("commit", report.state == State::landed ? report.branch.after : report.branch.before)
        .field("commits", report.commits)
        .field("uncommitted_files", report.uncommitted_files)
        .field("lost", lost)
        .field("guarded", report.guarded)
        .field("conflicts", report.conflict ? report.conflict->paths : std::vector<std::string>())
        .field("notes", report.notes)
        .end_object();
  }

  // The same command, with one more argument.
  std::string again(Context& context, const std::string& argument, bool with_branch = true) const {
    std::string words = "land";
    if (options_.branch && with_branch) words += " " + shell_quoted(*options_.branch);
    if (options_.message) words += " -m " + shell_quoted(*options_.message);
    if (options_.rebases) words += " --rebase";
    if (options_.signs) words += " --sign";
    if (options_.includes_guarded) words += " --include-guarded";
    if (options_.forces) words += " --force";
    return context.command(words + " " + argument);
  }

  void tell_refusal(const LandReport& report, Context& context) const {
    const std::string branch = printable(stager::short_ref_name(report.branch.name));
    const std::string elsewhere = "land on another branch: " + again(context, "NAME", false);
    if (report.state == State::checked_out) {
      const bool is_here = report.work_tree == context.workspace();
      say(fmt::format("branch {} is checked out in {}; nothing was landed", branch,
                      is_here ? "the workspace" : printable(report.work_tree)),
          elsewhere + (is_here ? "\nor move it, with its files: " + context.command("apply --rebase") : ""));
    } else if (report.state == State::would_lose_commits) {
      say(fmt::format("branch {} has {} that the stage lacks; nothing was landed", branch,
                      count_of(report.lost.size(), "commit")),
          commit_subject_lines(report.lost) + elsewhere + "\nor give them up: " + again(context, "--force"));
    } else if (report.state == State::guarded) {
      say(guarded_commits_text(report.guarded) + "; nothing was landed",
          path_lines(report.guarded) + "review them: " + context.command("diff --commits") +
              "\nthen land them: " + again(context, "--include-guarded"));
    } else {
      say(conflict_text(*report.conflict) + "; nothing was landed",
          path_lines(report.conflict->paths) + "settle it: " + way_to_settle(context, report.is_pinned));
    }
  }

  void tell_outcome(const LandReport& report, Context& context) const {
    const std::string branch = printable(stager::short_ref_name(report.branch.name));
    if (report.state == State::no_commits) {
      say("nothing to land: the stage has no commits");
      context.tell_of_other_stages();
    } else if (report.state == State::up_to_date) {
      say(fmt::format("nothing to land: branch {} has the stage's commits already", branch));
    } else {
      const std::string moves =
          stager::moves_in_words({{.directory = ".git", .refs = {report.branch}}}, options_.dry_run);
      const std::string extent = count_of(report.commits, options_.signs ? "signed commit" : "commit") + moves;
      say_outcome(context, "land", "landed", extent, options_.dry_run);
      tell_details(report);
    }
    for (const std::string& note : report.notes) say(note);
    if (report.uncommitted_files > 0) {
      say(count_of(report.uncommitted_files, "uncommitted file stays", "uncommitted files stay") + " in the stage",
          "commit and land those too: " + again(context, "-m MESSAGE"));
    }
  }

  void tell_details(const LandReport& report) const {
    if (report.committed_files > 0) {
      say(fmt::format("the last commit has the {} that {} uncommitted", count_of(report.committed_files, "file"),
                      report.committed_files == 1 ? "was" : "were"));
    }
    if (report.dropped > 0) say(dropped_commits_text(report.dropped));
    if (report.replaces_own) {
      say(
          fmt::format("these replace the {} that the stage landed there before; if you have pushed that, push with "
                      "--force-with-lease",
                      count_of(report.lost.size(), "commit")));
    } else if (!report.lost.empty()) {
      say(fmt::format("the branch gives up {}:", count_of(report.lost.size(), "commit")),
          commit_subject_lines(report.lost));
    }
  }

  stager::LandOptions options_;
  bool json_ = false;
};

const Registration<Land> land_verb("land", Group::apply, "Put the stage's commits in the repository as a branch");

}  // namespace
}  // namespace stage::cli
