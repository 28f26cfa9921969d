#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/report/shown_rules.h"
#include "stager/changes/path_verdicts.h"

namespace stage::cli {
namespace {

class PolicyShow : public Verb {
 public:
  void declare(Arguments& arguments) override {
    flags_.declare(arguments);
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    const policy::Rules in_force = rules_to_show(context, flags_);
    const std::vector<stager::FollowedGuard> followed = stager::follow_guards(context.stage(), in_force);
    policy::Rules rules = in_force;
    const auto place = [](const policy::Rule& rule) {
      return std::find(policy::kClasses.begin(), policy::kClasses.end(), rule.rule_class);
    };
    std::stable_sort(rules.begin(), rules.end(), [&](const auto& a, const auto& b) { return place(a) < place(b); });
    json_ ? print_json(rules, followed) : print_table(rules, followed);
    return 0;
  }

 private:
  static void print_json(const policy::Rules& rules, const std::vector<stager::FollowedGuard>& followed) {
    JsonWriter json = json_output();
    json.begin_object().key("rules").begin_array();
    for (const policy::Rule& rule : rules) write_rule(json, rule);
    json.end_array().key("followed").begin_array();
    for (const auto& [path, rule_id, reason] : followed) {
      json.begin_object(JsonWriter::Layout::one_line).path("path", path).field("rule", rule_id);
      json.field("guard_reason", reason).end_object();
    }
    json.end_array().end_object();
  }

  static void print_table(const policy::Rules& rules, const std::vector<stager::FollowedGuard>& followed) {
    if (rules.empty()) return say("no rules are in force");
    std::vector<std::vector<std::string>> rows{{"RULE", "PATTERN", "FROM"}};
    for (const policy::Rule& rule : rules) {
      rows.push_back({rule.id, printable(rule.pattern), printable(origin_of(rule))});
      if (policy::is_git_rule(rule))
        rows.back().back() += ": all but objects, refs, logs, the index and HEAD; what git runs";
    }
    print(columns(rows));
    if (followed.empty()) return;
    rows = {{"RULE", "ALSO GUARDS", "BECAUSE"}};
    for (const auto& [path, rule_id, reason] : followed) rows.push_back({rule_id, printable(path), printable(reason)});
    print("\n" + columns(rows));
  }

  PolicyFlags flags_;
  bool json_ = false;
};

const Registration<PolicyShow> policy_show_verb("policy show", Group::observe,
                                                "List the rules in force and where each came from");

}  // namespace
}  // namespace stage::cli
