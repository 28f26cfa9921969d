#include <fmt/core.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "stager/history/collect.h"

namespace stage::cli {
namespace {

class Collect : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--older-than", "AGE", older_than_,
                     "Remove older checkpoints first, as in 7d; with -s, that stage's only");
    arguments.flag("--all", all_, "In every workspace");
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    const stager::CollectOptions options{age_ms(), context.options().name};
    if (options.only_stage && !all_) context.existing_stage();
    const std::string& home = context.stage().home();
    stager::Collected collected;
    for (const std::string& workspace : all_ ? store::known_workspaces(home) : std::vector{context.workspace()}) {
      stager::collect_garbage(store::Stage(workspace, context.stage().name(), home), options, collected);
    }
    report(collected);
    if (!collected.is_whole)
      say("another command is reading the stages' data, so that was left alone", "run gc again when it has ended");
    return 0;
  }

 private:
  std::optional<int64_t> age_ms() const {
    if (!older_than_) return std::nullopt;
    if (const auto age = parse_duration_ms(*older_than_)) return age;
    throw Error(fmt::format("--older-than takes an age, not '{}'", printable(*older_than_)),
                "write it as 90s, 30m, 12h, 7d or 2w", ExitCode::usage);
  }

  void report(const stager::Collected& collected) const {
    if (json_) {
      json_output()
          .begin_object()
          .field("freed_bytes", collected.bytes)
          .field("removed_checkpoints", collected.checkpoints)
          .field("removed_stages", collected.stages)
          .field("complete", collected.is_whole)
          .end_object();
      return;
    }
    std::string line = "freed " + size_text(collected.bytes);
    if (collected.checkpoints > 0) line += ", removed " + count_of(collected.checkpoints, "checkpoint");
    if (collected.stages > 0) line += ", removed " + count_of(collected.stages, "abandoned throwaway stage");
    print(line + "\n");
  }

  std::optional<std::string> older_than_;
  bool all_ = false;
  bool json_ = false;
};

const Registration<Collect> registration("gc", Group::manage, "Free the data that nothing refers to");

}  // namespace
}  // namespace stage::cli
