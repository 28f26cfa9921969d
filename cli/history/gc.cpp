#include <fmt/core.h>

#include "base/columns.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/json.h"
#include "cli/verb.h"
#include "stager/history/collect.h"
#include "stager/history/holdings.h"

namespace stage::cli {
namespace {

// The report names only the parts of a stage that take at least this much.
constexpr uint64_t kNotable = 1 << 20;

struct Held {
  store::Stage stage;
  stager::Holdings holdings;
};

void write_held(JsonWriter& json, const Held& held) {
  const stager::Holdings& holdings = held.holdings;
  json.begin_object().field("name", held.stage.name()).path("target", held.stage.workspace());
  json.field("changes_bytes", holdings.changes).field("undo_bytes", holdings.undo);
  json.field("checkpoints_bytes", holdings.checkpoints).field("home_bytes", holdings.home);
  json.field("records_bytes", holdings.records).field("base_bytes", holdings.base).end_object();
}

// `start` is how a command for that stage begins.
std::string held_text(const Held& held, const std::string& start) {
  const stager::Holdings& holdings = held.holdings;
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](uint64_t bytes, const char* holder, const std::string& remedy) {
    if (bytes >= kNotable) rows.push_back({size_text(bytes), holder, remedy});
  };
  add(holdings.undo, "undo", start + "gc --undo");
  add(holdings.checkpoints, "checkpoints", start + "gc --older-than 0s");
  add(holdings.home, "the home layer", start + "gc --home");
  add(holdings.records, "records of runs", start + "gc --older-than 0s");
  add(holdings.base, "its pinned base", "(goes with the last stage that has it)");
  add(holdings.changes, "staged changes", "(apply or discard them first)");
  if (rows.empty()) return {};
  return fmt::format("\nstage '{}' still holds {}:\n{}", held.stage.name(), size_text(holdings.total()),
                     columns(rows, "  ", ">"));
}

class Collect : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--older-than", "AGE", older_than_,
                     "Remove older checkpoints and runs first, as in 7d; with -s, that stage's only");
    arguments.flag("--undo", undo_, "Forget what `undo` could take back");
    arguments.flag("--home", home_, "Empty the layer over $HOME, with its caches and conversations");
    arguments.flag("-f,--force", force_, "With --undo or --home: even if that has the only copy of something");
    arguments.flag("--all", all_, "In every workspace");
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    const stager::CollectOptions options{age_ms(), context.options().name, undo_, home_, force_};
    if (force_ && !undo_ && !home_)
      throw Error("--force goes with --undo or --home", "add one, or drop it", ExitCode::usage);
    if (options.only_stage && !all_) context.existing_stage();
    const std::string& home = context.stage().home();
    stager::Collected collected;
    for (const std::string& workspace : all_ ? store::known_workspaces(home) : std::vector{context.workspace()}) {
      stager::collect_garbage(store::Stage(workspace, context.stage().name(), home), options, collected);
      measure(workspace, home);
    }
    report(context, collected);
    if (collected.lacked_room)
      say("the disk is too full to finish", "free a little space elsewhere, or remove a stage: stage rm NAME");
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

  void measure(const std::string& workspace, const std::string& home) {
    for (const store::Stage& stage : store::stages_of(workspace, home)) {
      try {
        held_.push_back({stage, stager::holdings_of(stage)});
      } catch (const Error& error) {
        if (stage.exists()) say(fmt::format("warning: stage '{}' was not measured: {}", stage.name(), error.what()));
      }
    }
  }

  void report(Context& context, const stager::Collected& collected) const {
    if (json_) {
      JsonWriter json = json_output();
      json.begin_object()
          .field("freed_bytes", collected.bytes)
          .field("removed_checkpoints", collected.checkpoints)
          .field("removed_stages", collected.stages)
          .field("removed_runs", collected.runs)
          .field("removed_undo_entries", collected.undo_entries)
          .field("complete", collected.is_whole);
      json.key("held").begin_array();
      for (const Held& held : held_) write_held(json, held);
      json.end_array().end_object();
      return;
    }
    std::string line = "freed " + size_text(collected.bytes);
    if (collected.checkpoints > 0) line += ", removed " + count_of(collected.checkpoints, "checkpoint");
    if (collected.runs > 0) line += ", removed the records of " + count_of(collected.runs, "run");
    if (collected.undo_entries > 0) line += ", forgot " + count_of(collected.undo_entries, "step") + " of undo";
    if (collected.stages > 0) line += ", removed " + count_of(collected.stages, "abandoned throwaway stage");
    print(line + "\n");
    for (const Held& held : held_) {
      const std::string& name = held.stage.name();
      print(held_text(held, all_ ? fmt::format("stage -C {} -s {} ", shell_quoted(held.stage.workspace()), name)
                                 : context.command_on(name, "")));
    }
  }

  std::optional<std::string> older_than_;
  std::vector<Held> held_;
  bool undo_ = false;
  bool home_ = false;
  bool force_ = false;
  bool all_ = false;
  bool json_ = false;
};

const Registration<Collect> gc_verb("gc", Group::manage, "Free the data that nothing refers to");

}  // namespace
}  // namespace stage::cli
