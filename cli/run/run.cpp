#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/apply/git_report.h"
#include "cli/output.h"
#include "cli/run/also_flags.h"
#include "cli/run/introduction.h"
#include "cli/run/otlp_flags.h"
#include "cli/run/sandbox_flags.h"
#include "cli/run/summary.h"
#include "cli/view/opening.h"
#include "cli/view/view_flags.h"
#include "stager/bundle/bundle_file.h"
#include "stager/pin/pin.h"
#include "stager/run/aftermath.h"
#include "stager/run/also.h"
#include "stager/run/opening.h"
#include "stager/run/session.h"
#include "stager/run/throwaway.h"

namespace stage::cli {
namespace {

// Makes the stage for --rm: a fork of the stage that -s names, or else an empty one.
void make_throwaway(Context& context, const BaseFlags& base, std::optional<run::Throwaway>& throwaway) {
  const store::Stage& chosen = context.stage();
  run::require_usable_workspace(chosen);
  if (context.options().name && chosen.exists()) {
    base.require_agreement(context);
    throwaway.emplace(run::unused_sibling(chosen, "rm"), chosen, std::nullopt, say);
  } else {
    throwaway.emplace(run::unused_sibling(chosen, "rm"), base.request(context), say);
  }
}

class Run : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("CMD", command_, "The command and its arguments (else $SHELL)");
    base_.declare(arguments);
    declare_sandbox_flags(arguments, sandbox_);
    also_.declare(arguments);
    arguments.option("--bundle", "FILE", bundle_path_, "Write the run's bundle there too");
    otlp_.declare(arguments);
    arguments.flag("--rm", throwaway_, "Use a stage that is removed afterwards");
    arguments.flag("--join", join_, "Share the stage with a run or a mount that is using it");
    arguments.flag("-q,--quiet", quiet_, "Print nothing but warnings and errors");
    view_.declare(arguments);
  }

  int run(Context& context) override {
    also_.resolve(context);
    if (!throwaway_) base_.choose_stage(context);
    const bool is_shell = command_.empty();
    if (is_shell) command_ = {environment_variable("SHELL").value_or("/bin/sh")};
    if (bundle_path_) bundle_file_.emplace(context.absolute(*bundle_path_));
    if (throwaway_ && join_)
      throw Error("--rm makes a stage of its own, so it cannot go with --join", "drop one of them");
    const run::Invoker invoker = invoker_of(context);
    run::Profile profile = run::profile_for(sandbox_, command_, invoker);
    control::ViewOptions view = view_.load(context);
    run::RunRequest request =
        run::make_request(sandbox_, invoker, command_, std::move(profile), std::move(view), also_.load(context, view_));
    if (const auto& base = request.profile->base) base_.use_default(base->value, base->origin());
    request.may_join = join_ || context.options().name;

    otlp_.prepare();

    std::optional<run::Throwaway> throwaway;
    std::string notice;
    if (throwaway_) {
      make_throwaway(context, base_, throwaway);
    } else if (const bool created = create_stage(context, base_); !quiet_) {
      notice = opening_notice(context, created);
    }
    const store::Stage& stage = throwaway ? throwaway->stage() : context.stage();
    const auto other_throwaways = run::open_also_stages(stage, request.also, throwaway_, say);
    request.on_start = [&](const store::Run& run) { otlp_.start(stage, run); };
    bundle::RunRecord record = run::run_in_sandbox(stage, request, [&] {
      if (!notice.empty()) say(notice);
      introduce(request, "", quiet_);
      // The shell's prompt looks like the one outside, so the user must be told where they are.
      if (!quiet_ && is_shell && isatty(STDIN_FILENO) == 1) {
        say(fmt::format("starting a shell in stage '{}'; `exit` ends the run", stage.name()));
      }
    });
    if (const auto file = std::exchange(bundle_file_, std::nullopt)) {
      run::complete_bundle(record, stage);
      file->write(record.bundle);
    }
    otlp_.finish(record.run, throwaway ? "" : context.command("report --format otlp"));
    for (const std::string& warning : record.warnings) say("warning: " + warning);
    if (record.failure) throw Error(*record.failure);
    const CommandFor command_for = [&](const std::string& verb) { return context.command(verb); };
    if (!record.dispatched()) {
      say_unexecutable(request, record, stage);
    } else if (!quiet_) {
      if (!throwaway) record.holdings = run::holdings_after(record, stage);
      const bool has_commits = !throwaway && record.changes && record.changes->commits > 0;
      const bool is_pinned = has_commits && stager::base_of(stage);
      say_summary(request, record, throwaway ? nullptr : command_for, is_pinned);
      if (has_commits && !is_pinned) tell_of_drift(context);
    }
    if (!quiet_ || throwaway) say_work_elsewhere(record, context, stage, throwaway_);
    say_what_was_hidden(request, record, stage);
    return record.outcome->exit_code();
  }

  int fail(const Error& error, const StageChoice& choice) override {
    say(fmt::format("fatal: {}", error.what()), error.remedy().text(choice));
    try {
      if (bundle_file_) bundle_file_->write(run::bundle_of_refusal(command_, error));
    } catch (const Error& another) {
      say(another.what());
    }
    return static_cast<int>(ExitCode::fatal);
  }

 private:
  std::vector<std::string> command_;
  BaseFlags base_;
  run::SandboxOptions sandbox_;
  AlsoFlags also_;
  ViewFlags view_;
  OtlpFlags otlp_;
  std::optional<std::string> bundle_path_;
  std::optional<bundle::BundleFile> bundle_file_;  // until it has been written
  bool throwaway_ = false;
  bool join_ = false;
  bool quiet_ = false;
};

const Registration<Run> run_verb("run", Group::work, "Run a command in a sandbox, with its changes staged");

}  // namespace
}  // namespace stage::cli
