#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/apply/feedback.h"
#include "cli/context.h"
#include "cli/history/rm_refusals.h"
#include "cli/output.h"
#include "cli/verb.h"
#include "stager/history/only_copies.h"
#include "stager/history/remove.h"
#include "stager/land/losses.h"

namespace stage::cli {
namespace {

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
        code = fail(error, {.workspace = context.choice().workspace});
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
      const bool is_candidate = stager::is_unused(stage, older_than_ ? age_ms : std::nullopt);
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
      in_home = force_ ? what_goes_in_home(stage) : require_nothing_lost_in_home(context, stage);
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
