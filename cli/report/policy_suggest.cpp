#include <algorithm>

#include "cli/json.h"
#include "cli/report/observed.h"
#include "cli/verb.h"
#include "observe/queries.h"
#include "policy/sources.h"
#include "stager/review/suggested_policy.h"

namespace stage::cli {
namespace {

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
    print_policy(stager::suggest_policy(context.stage(), catalogue, observations));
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
