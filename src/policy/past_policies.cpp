#include "policy/past_policies.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <set>
#include <string_view>

namespace stage::policy {

Policies policies_of(store::Catalogue& catalogue, const std::string& mount_id) {
  Policies policies;
  for (const store::Policy& each : catalogue.policies(mount_id)) policies.push_back(decode_rules(each.encoded_rules));
  return policies;
}

std::function<bool(const std::string&)> exceptions_among(const std::vector<std::string>& ids,
                                                         const Policies& policies) {
  Rules exceptions;
  for (const Rules& rules : policies) {
    std::copy_if(rules.begin(), rules.end(), std::back_inserter(exceptions), [&](const Rule& rule) {
      return rule.rule_class == Class::allow && std::binary_search(ids.begin(), ids.end(), rule.id);
    });
  }
  if (exceptions.empty()) return {};
  return [matcher = std::make_shared<Matcher>(exceptions)](const std::string& path) {
    return matcher->walk(path, true).verdict.winner == Class::allow;
  };
}

StringMap<std::string> patterns_of(const Policies& policies) {
  StringMap<std::string> patterns;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Rules& rules : policies) {
    for (const Rule& rule : rules) {
      std::string& text = patterns[rule.id];
      if (seen.emplace(rule.id, rule.pattern).second) text.append(text.empty() ? "" : " or ").append(rule.pattern);
    }
  }
  return patterns;
}

}  // namespace stage::policy
