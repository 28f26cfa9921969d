#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"
#include "policy/pattern.h"
#include "policy/policy.h"

namespace stage::policy {
namespace {

constexpr uint64_t kFormat = 1;
constexpr size_t kLongestQuote = 60;

int next_number(const Rules& rules, Class rule_class) {
  const auto last =
      std::find_if(rules.rbegin(), rules.rend(), [&](const Rule& rule) { return rule.rule_class == rule_class; });
  return last == rules.rend() ? 0 : std::stoi(last->id.substr(last->id.rfind('.') + 1)) + 1;
}

}  // namespace

std::string_view name_of(Class rule_class) {
  constexpr std::array<std::string_view, 7> kNames{"none", "allow", "warn", "readonly", "ask", "deny", "guard"};
  return kNames.at(static_cast<size_t>(rule_class));
}

std::string origin_of(const Rule& rule) {
  return rule.line == 0 ? rule.source : fmt::format("{}:{}", rule.source, rule.line);
}

std::string pattern_for(std::string_view path) {
  std::string pattern = "/";
  for (const char byte : path) {
    if (std::string_view("*?[\\").find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  if (pattern.ends_with(' ')) pattern.insert(pattern.end() - 1, '\\');
  return pattern;
}

void add_rule(Rules& rules, Class rule_class, std::string pattern, std::string source, int line) {
  Rule rule{rule_class, fmt::format("fs.{}.{}", name_of(rule_class), next_number(rules, rule_class)),
            std::move(pattern), std::move(source), line};
  try {
    parse_pattern(rule.pattern);
  } catch (const Error& error) {
    const std::string quote =
        printable(rule.pattern.substr(0, kLongestQuote)) + (rule.pattern.size() > kLongestQuote ? "..." : "");
    throw Error(fmt::format("{}: bad pattern '{}': {}", printable(origin_of(rule)), quote, error.what()),
                error.remedy(), ExitCode::usage);
  }
  rules.push_back(std::move(rule));
}

void fields(auto& io, Is<Rule> auto& v) {
  io(up_to(v.rule_class, Class::guard), v.id, v.pattern, v.source, v.line);
}

std::string encode_rules(const Rules& rules) {
  std::string bytes;
  FieldWriter write(bytes);
  write(kFormat);
  for (const Rule& rule : rules) write(rule);
  return bytes;
}

Rules decode_rules(std::string_view bytes) {
  FieldReader read(bytes);
  uint64_t format = 0;
  read(format);
  if (format > kFormat) {
    throw Error(
        fmt::format("the stage's rules have format version {}, and this release reads up to {}", format, kFormat),
        "use the newer release of stage that wrote them", ExitCode::error, ENOTSUP);
  }
  Rules rules;
  while (!read.at_end()) {
    read(rules.emplace_back());
    if (rules.back().rule_class == Class::none) Decoder::malformed();
  }
  return rules;
}

}  // namespace stage::policy
