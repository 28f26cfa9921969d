#include "cli/report/shown_rules.h"

#include "cli/output.h"
#include "control/glance.h"
#include "policy/kept_guards.h"

namespace stage::cli {

policy::Rules rules_to_show(Context& context, const PolicyFlags& flags) {
  policy::Rules rules = flags.load(context);
  if (flags.given() || !context.stage().exists()) return rules;
  const control::Glance glance = control::glance_at(context.stage());
  if (glance.problem) say(std::string("warning: the view may have other rules: ") + glance.problem->what());
  if (glance.server) {
    policy::Rules mounted = glance.server->view.rules;
    if (mounted != rules) say("these are the rules of the mounted view; policy files are read again at the next mount");
    rules = std::move(mounted);
  }
  policy::add_kept_guards(rules, context.stage());
  return rules;
}

void write_rule(JsonWriter& json, const policy::Rule& rule) {
  json.begin_object(JsonWriter::Layout::one_line).field("id", rule.id).field("class", name_of(rule.rule_class));
  json.path("pattern", rule.pattern).path("source", rule.source);
  json.field("line", rule.line != 0 ? std::optional(rule.line) : std::nullopt).end_object();
}

}  // namespace stage::cli
