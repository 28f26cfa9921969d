#include "cli/json.h"
#include "cli/report/observed.h"
#include "cli/verb.h"
#include "layer/workspace.h"
#include "observe/queries.h"
#include "policy/sources.h"
#include "policy/suggestion.h"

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
    policy::Suggestion suggestion(policy::decode_rules(observations.mounts().back().encoded_rules));
    observations.for_each_path([&](const std::string& path, auto ops) {
      if (const auto use = use_of(ops)) suggestion.note(path, *use);
    });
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

const Registration<PolicySuggest> registration("policy suggest", Group::observe,
                                               "Print the tightest policy for what was observed");

}  // namespace
}  // namespace stage::cli
