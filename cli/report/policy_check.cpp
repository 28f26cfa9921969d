#include <fmt/core.h>

#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/report/shown_rules.h"
#include "stager/changes/path_verdicts.h"

namespace stage::cli {
namespace {

using stager::PathVerdict;

void print_verdicts_as_json(const std::vector<PathVerdict>& findings, const policy::Rules& rules) {
  JsonWriter json = json_output();
  json.begin_object().key("paths").begin_array();
  for (const auto& [path, verdict, guarding] : findings) {
    json.begin_object().path("path", path).field("verdict", name_of(verdict.winner));
    json.field("readonly", verdict.readonly).field("guarded", !guarding.rules.empty());
    if (!guarding.reason.empty()) json.field("guard_reason", guarding.reason);
    json.key("rules").begin_array();
    for (const uint32_t rule : verdict.rules) write_rule(json, rules[rule]);
    for (const uint32_t rule : guarding.rules) write_rule(json, rules[rule]);
    json.end_array().end_object();
  }
  json.end_array().end_object();
}

// Prints a line for each rule. Every line repeats the path, so that grep works.
void print_verdicts(const std::vector<PathVerdict>& findings, const policy::Rules& rules) {
  std::vector<std::vector<std::string>> rows;
  for (const PathVerdict& finding : findings) {
    const std::string path = finding.path.empty() ? "." : printable(finding.path);
    const auto add_row = [&](uint32_t index) {
      const policy::Rule& rule = rules[index];
      const bool also_readonly = rule.rule_class == policy::Class::ask && finding.verdict.readonly;
      rows.push_back({path, fmt::format("{}{}", name_of(rule.rule_class), also_readonly ? ", readonly" : ""), rule.id,
                      printable(rule.pattern), printable(origin_of(rule))});
      if (rule.rule_class == policy::Class::guard && !finding.guarding.reason.empty()) {
        rows.back().back() += ": " + printable(finding.guarding.reason);
      }
    };
    std::for_each(finding.verdict.rules.begin(), finding.verdict.rules.end(), add_row);
    std::for_each(finding.guarding.rules.begin(), finding.guarding.rules.end(), add_row);
    if (finding.verdict.rules.empty() && finding.guarding.rules.empty()) rows.push_back({path, "allowed", "no rule"});
  }
  print(columns(rows));
}

class PolicyCheck : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("PATH", paths_, "The paths, which need not exist; end a directory's with a slash");
    flags_.declare(arguments);
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    if (paths_.empty()) throw Error("a PATH is missing", "for example: stage policy check .env", ExitCode::usage);
    const policy::Rules rules = rules_to_show(context, flags_);
    stager::PathChecker checker(context.stage(), rules);
    std::vector<PathVerdict> findings;
    findings.reserve(paths_.size());
    for (const std::string& path : paths_) {
      findings.push_back(checker.check(context.workspace_path(path), path.ends_with('/')));
    }
    (json_ ? print_verdicts_as_json : print_verdicts)(findings, rules);
    return 0;
  }

 private:
  std::vector<std::string> paths_;
  PolicyFlags flags_;
  bool json_ = false;
};

const Registration<PolicyCheck> policy_check_verb("policy check", Group::observe,
                                                  "Give the verdict for a path, and the rule behind it");

}  // namespace
}  // namespace stage::cli
