#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/apply/git_report.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/review/status_home.h"
#include "cli/verb.h"
#include "stager/changes/summary.h"
#include "stager/history/activity.h"
#include "stager/history/only_copies.h"
#include "stager/history/remove.h"
#include "stager/land/landed_work.h"

namespace stage::cli {
namespace {

using stager::OnlyCopy;

constexpr size_t kMostCopiesListed = 20;

std::string describe(const OnlyCopy& copy) {
  const bool is_displaced = copy.kind == OnlyCopy::Kind::displaced;
  if (copy.is_git) return is_displaced ? "commits that an apply took away" : "discarded commits or staged files";
  if (!is_displaced) return "discarded work";
  return "your version from before an apply" + (copy.file.empty() ? "" : ", kept as " + shell_quoted(copy.file));
}

Error refusal_for(const std::vector<OnlyCopy>& copies, const Context& context, const store::Stage& stage,
                  const std::string& forced) {
  std::string lines;
  for (size_t at = 0; at < std::min(copies.size(), kMostCopiesListed); ++at) {
    lines += fmt::format("{}: {}\n", printable(copies[at].path), describe(copies[at]));
  }
  if (copies.size() > kMostCopiesListed) lines += "and more\n";
  const uint64_t undos = std::ranges::max(copies, {}, &OnlyCopy::undos).undos;
  return Error(fmt::format("the undo history of stage '{}' holds the only copy of what follows; nothing was removed",
                           stage.name()),
               fmt::format("{}get it back{}: {}\n{}", lines, undos > 1 ? fmt::format(", with {} runs of", undos) : "",
                           context.command_on(stage.name(), "undo"), forced));
}

// Returns the paths that go with a stage whose work has all landed, though git never had them.
std::vector<std::string> require_nothing_lost(Context& context, const store::Stage& stage) {
  const std::string forced = "remove it even so: " + context.command("rm --force " + stage.name());
  size_t changes = 0;
  std::vector<OnlyCopy> copies;
  std::optional<std::vector<std::string>> leftovers;
  try {
    changes = stager::count_changes(stage).changes;
    if (changes > 0) leftovers = stager::leftovers_if_landed(stage);
    if (leftovers) changes = 0;
    if (changes == 0) copies = stager::find_only_copies(stage, kMostCopiesListed);
  } catch (const Error& error) {
    throw Error(fmt::format("stage '{}' may have changes, and was not removed: {}", stage.name(), error.what()),
                forced);
  }
  if (!copies.empty()) throw refusal_for(copies, context, stage, forced);
  if (changes == 0) return leftovers.value_or(std::vector<std::string>());
  throw Error(fmt::format("stage '{}' has {}; nothing was removed", stage.name(), count_of(changes, "change")),
              fmt::format("see what it holds: {}\n{}", context.command_on(stage.name(), "status"), forced));
}

class Remove : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("NAME", names_, "The stages");
    arguments.flag("-f,--force", force_, "Even if changes, or what only `undo` could bring back, are then lost");
    arguments.flag("--clean", clean_, "All stages that hold nothing and are not in use");
    arguments.option("--older-than", "AGE", older_than_, "With --clean: only those idle for so long, such as 7d");
  }

  int run(Context& context) override {
    if (clean_ ? !names_.empty() || force_ : names_.empty() || older_than_) {
      throw Error("rm takes either names, with or without --force, or --clean, with or without --older-than",
                  "see the stages: " + context.command("list"), ExitCode::usage);
    }
    if (clean_) return remove_clean(context);
    std::vector<store::Stage> stages;
    for (const std::string& name : names_) stages.push_back(context.existing_sibling(name));
    int code = 0;
    for (const store::Stage& stage : stages) {
      try {
        if (stage.exists()) remove(context, stage);
      } catch (const Error& error) {
        if (stages.size() == 1) throw;
        code = fail(error, StageChoice());
      }
    }
    return code;
  }

 private:
  int remove_clean(Context& context) const {
    const auto age_ms = older_than_ ? parse_duration_ms(*older_than_) : 0;
    if (!age_ms) {
      throw Error(fmt::format("'{}' is not an age", printable(*older_than_)), "for example: 12h, 7d", ExitCode::usage);
    }
    size_t kept = 0;
    for (const store::Stage& stage : store::stages_of(context.workspace(), context.stage().home())) {
      const bool is_candidate = [&] {
        const stager::Activity activity = stager::activity_of(stage);
        return activity.summary && activity.count.changes == 0 && !activity.holds_something() &&
               !exists(stage.file(stager::kThrowawayFile)) &&
               (!older_than_ || activity.updated_ms <= Time::now().unix_ms() - *age_ms);
      }();
      try {
        if (is_candidate) remove(context, stage);
      } catch (const Error& error) {
        say(fmt::format("kept stage '{}': {}", stage.name(), error.what()));
      }
      kept += stage.exists() ? 1 : 0;
    }
    say(fmt::format("{} left", count_of(kept, "stage is", "stages are")));
    return 0;
  }

  void remove(Context& context, const store::Stage& stage) const {
    std::vector<std::string> leftovers;
    std::vector<std::string> in_home;
    stager::remove_stage(stage, [&] {
      if (!force_) leftovers = require_nothing_lost(context, stage);
      in_home = force_ ? what_goes_in_home(stage)
                       : require_nothing_lost_in_home(
                             context, stage, "remove it even so: " + context.command("rm --force " + stage.name()));
    });
    say(fmt::format("removed stage '{}'", stage.name()));
    if (!in_home.empty()) {
      say("what it had changed under $HOME went with it:",
          first_lines(in_home.size(), [&](size_t at) { return in_home[at]; }));
    }
    if (!leftovers.empty()) {
      say("its commits had all landed; its changes to these, which git does not track, went with it:",
          path_lines(leftovers));
    }
    const auto rescued = stager::rescued_directory(stage);
    if (rescued && store::stages_of(stage.workspace(), stage.home()).empty()) {
      say(fmt::format("kept {}, which holds files that an interrupted apply set aside", printable(*rescued)),
          "once you have what you need: rm -r " + shell_quoted(*rescued));
    }
  }

  std::vector<std::string> names_;
  bool clean_ = false;
  std::optional<std::string> older_than_;
  bool force_ = false;
};

const Registration<Remove> rm_verb("rm", Group::manage, "Remove stages");

}  // namespace
}  // namespace stage::cli
