#include "policy/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "base/text.h"

namespace stage::policy {
namespace {

constexpr size_t kMostRulesInFile = 10'000;
constexpr size_t kLongestQuotedValue = 60;
constexpr const char* kExample = R"(a policy looks like this: { "deny": ["secrets"], "readonly": ["migrations"] })";

constexpr std::array<std::string_view, 16> kFirstGuards{kGitDirectoryPattern,
                                                        "**/.stage.json",
                                                        "**/.gitmodules",
                                                        "**/.envrc",
                                                        "**/.husky",
                                                        "**/.pre-commit-config.yaml",
                                                        "**/.mcp.json",
                                                        "**/.claude",
                                                        "**/.codex",
                                                        "**/.gemini",
                                                        "**/.cursor",
                                                        "**/.vscode",
                                                        "**/.idea",
                                                        "**/.devcontainer",
                                                        "**/.cargo/config.toml",
                                                        "**/.github/workflows"};

void add_all(Rules& rules, Class rule_class, std::initializer_list<std::string_view> patterns) {
  for (const std::string_view pattern : patterns) {
    add_rule(rules, rule_class, std::string(pattern), std::string(kDefaultSource));
  }
}

// Returns the class that a key names, or Class::none for a key that carries no rules: "context" from a bundle's
// `access_policy`, or "$schema" for editors.
Class class_of(const JsonValue& member, const std::string& path) {
  for (const Class rule_class : kClasses) {
    if (member.has_key(name_of(rule_class))) return rule_class;
  }
  if (member.has_key("context") || member.has_key("$schema")) return Class::none;
  throw json_error(path, member.line,
                   fmt::format("unknown key '{}'", printable(member.key.substr(0, kLongestQuotedValue))),
                   "the keys are deny, ask, readonly, warn, allow and guard");
}

}  // namespace

void add_defaults(Rules& rules) {
  add_all(rules, Class::deny,
          {"**/.ssh", "**/.gnupg", "**/id_rsa", "**/id_dsa", "**/id_ecdsa", "**/id_ecdsa_sk", "**/id_ed25519",
           "**/id_ed25519_sk"});
  add_all(rules, Class::warn,
          {"**/.env", "**/.env.*", "**/*.pem", "**/*.key", "**/*.pub", "**/*.p12", "**/*.pfx", "**/.aws/credentials",
           "**/.netrc", "**/.npmrc"});
  for (const std::string_view pattern : kFirstGuards) {
    add_rule(rules, Class::guard, std::string(pattern), std::string(kDefaultSource));
  }
}

bool is_tool_guard(const Rule& rule) {
  return is_default_guard(rule) && std::ranges::find(kFirstGuards, rule.pattern) == kFirstGuards.end();
}

bool is_default_guard(const Rule& rule) {
  return rule.rule_class == Class::guard && rule.source == kDefaultSource;
}

bool has_default_guards(const Rules& rules) {
  return std::any_of(rules.begin(), rules.end(), is_default_guard);
}

int add_policy_file(Rules& rules, const JsonValue& document, const std::string& path, Trust trust) {
  if (document.kind != JsonValue::Kind::object) {
    throw json_error(path, document.line, "a policy must be a JSON object", kExample);
  }
  size_t count = 0;
  int ignored_line = 0;
  for (const JsonValue& member : document.items) {
    const Class rule_class = class_of(member, path);
    if (rule_class == Class::none) continue;
    if (member.kind != JsonValue::Kind::array) {
      throw json_error(path, member.line, fmt::format("'{}' must be a list of patterns", name_of(rule_class)),
                       kExample);
    }
    for (const JsonValue& item : member.items) {
      if (item.kind != JsonValue::Kind::string)
        throw json_error(path, item.line, "a pattern must be a string", kExample);
      if (++count > kMostRulesInFile) {
        throw json_error(path, item.line, "the file has more rules than the limit of 10,000",
                         "cover many paths with one directory or wildcard");
      }
      if (rule_class != Class::allow || trust == Trust::full) {
        add_rule(rules, rule_class, item.text, path, item.line);
      } else {
        ignored_line = member.line;
      }
    }
  }
  return ignored_line;
}

}  // namespace stage::policy
