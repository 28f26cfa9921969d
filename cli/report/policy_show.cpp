#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/report/shown_rules.h"

namespace stage::cli {
namespace {

class PolicyShow : public Verb {
 public:
  void declare(Arguments& arguments) override {
    flags_.declare(arguments);
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    policy::Rules rules = rules_to_show(context, flags_);
    const auto place = [](const policy::Rule& rule) {
      return std::find(policy::kClasses.begin(), policy::kClasses.end(), rule.rule_class);
    };
    std::stable_sort(rules.begin(), rules.end(), [&](const auto& a, const auto& b) { return place(a) < place(b); });
    json_ ? print_json(rules) : print_table(rules);
    return 0;
  }

 private:
  static void print_json(const policy::Rules& rules) {
    JsonWriter json = json_output();
    json.begin_object().key("rules").begin_array();
    for (const policy::Rule& rule : rules) write_rule(json, rule);
    json.end_array().end_object();
  }

  static void print_table(const policy::Rules& rules) {
    if (rules.empty()) return say("no rules are in force");
    std::vector<std::vector<std::string>> rows{{"RULE", "PATTERN", "FROM"}};
    for (const policy::Rule& rule : rules) {
      rows.push_back({rule.id, printable(rule.pattern), printable(origin_of(rule))});
      if (policy::is_git_rule(rule))
        rows.back().back() += ": all but objects, refs, logs, the index and HEAD; core.hooksPath";
    }
    print(columns(rows));
  }

  PolicyFlags flags_;
  bool json_ = false;
};

const Registration<PolicyShow> registration("policy show", Group::observe,
                                            "List the rules in force and where each came from");

}  // namespace
}  // namespace stage::cli
