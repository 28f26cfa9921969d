#include <algorithm>
#include <set>

#include "cli/json.h"
#include "cli/report/observed.h"
#include "cli/verb.h"
#include "layer/snapshot.h"
#include "observe/queries.h"
#include "policy/sources.h"
#include "policy/suggestion.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

using observe::Op;

// Nothing if every request was denied.
std::optional<policy::Use> use_of(std::span<const observe::OpCounters> ops) {
  std::optional<policy::Use> use;
  for (const auto& [op, counters] : ops) {
    if (counters.allowed() == 0) continue;
    if (!use) use.emplace();
    use->exists = use->exists || counters.succeeded > 0;
    use->is_directory = use->is_directory || (op == Op::opendir && counters.succeeded > 0);
    use->written = use->written || counters.effects + counters.uncertain_effects + counters.for_writing > 0;
    use->replaced = use->replaced || op == Op::mkdir || op == Op::rmdir || op == Op::rename_from || op == Op::rename_to;
  }
  return use;
}

bool makes_link(const observe::OpCounters& op) {
  return op.op == Op::link && op.counters.succeeded > 0;
}

// The end of each of the mounts' runs, and the present for one whose end is no checkpoint.
std::set<std::optional<uint32_t>> ends_of_runs(const store::Stage& stage, store::Catalogue& catalogue,
                                               const std::vector<store::Mount>& mounts) {
  const std::vector<layer::Mark> marks = stager::checkpoints_of(stage);
  std::set<std::optional<uint32_t>> ends;
  for (const store::Run& run : catalogue.runs()) {
    if (std::none_of(mounts.begin(), mounts.end(), [&](const auto& mount) { return mount.id == run.mount_id; }))
      continue;
    const bool is_kept = std::any_of(marks.begin(), marks.end(), [&](const auto& mark) { return mark.id == run.mark; });
    ends.insert(is_kept ? run.mark : std::nullopt);
  }
  return ends;
}

// A hard link is counted at its new name only, though `readonly` refuses it at the old one too. But it stages the file
// with a new ctime, also if the new name is gone again.
void note_linked_files(policy::Suggestion& suggestion, const layer::Snapshot& snapshot, int64_t since_ms) {
  const auto is_touched = [&](const layer::Record& record) {
    return !record.is_directory() && record.attributes.ctime.unix_ms() >= since_ms;
  };
  const policy::Use linked{.exists = true, .written = true};
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (is_touched(record)) suggestion.note(path, linked);
  });
}

void print_policy(const policy::Rules& rules) {
  JsonWriter json = json_output();
  json.begin_object();
  for (const policy::Class rule_class : policy::kClasses) {
    json.key(name_of(rule_class)).begin_array();
    for (const policy::Rule& rule : rules) {
      if (rule.rule_class == rule_class) json.value(rule.pattern);
    }
    json.end_array();
  }
  json.end_object();
}

class PolicySuggest : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--run", "ID", run_, "Draw on this run only; `last` is the latest");
    arguments.flag("--json", json_, "Print JSON, as it does anyway");
  }

  int run(Context& context) override {
    store::Catalogue catalogue = current_catalogue(context);
    observe::Observations observations(catalogue, {.mount_id = mount_of_run(catalogue, run_)});
    if (observations.shortfall()) throw Error(*observations.shortfall());
    if (observations.mounts().empty()) {
      throw Error("nothing has been observed, so there is nothing to draw a policy from",
                  "do the work once: " + context.command("run -- CMD"));
    }
    if (observations.mode() == name_of(observe::Mode::light)) {
      throw Error("--observe light does not count opens or reads, so a policy drawn from it could deny what is needed",
                  "do the work once without it, then: " + context.command("policy suggest --run last"));
    }
    policy::Suggestion suggestion(policy::decode_rules(observations.mounts().back().encoded_rules));
    bool has_links = false;
    observations.for_each_path([&](const std::string& path, auto ops) {
      if (const auto use = use_of(ops)) suggestion.note(path, *use);
      has_links = has_links || std::any_of(ops.begin(), ops.end(), makes_link);
    });
    if (has_links) {
      for (const auto end : ends_of_runs(context.stage(), catalogue, observations.mounts())) {
        note_linked_files(suggestion, layer::Snapshot(context.stage(), store::Volume::workspace, end),
                          observations.mounts().front().started_ms);
      }
    }
    const layer::Workspace workspace(context.stage(), store::Volume::workspace);
    print_policy(suggestion.rules([&](const std::string& directory) -> std::vector<DirectoryEntry> {
      try {
        return workspace.list(directory);
      } catch (const Error& error) {
        if (error.cause() != EACCES) throw;
        return {};  // A view cannot read it either.
      }
    }));
    return 0;
  }

 private:
  std::optional<std::string> run_;
  bool json_ = false;
};

const Registration<PolicySuggest> policy_suggest_verb("policy suggest", Group::observe,
                                                      "Print the tightest policy for what was observed");

}  // namespace
}  // namespace stage::cli
