#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "policy/policy.h"
#include "tests/fuzz/fuzz.h"

namespace stage::fuzz {
namespace {

using policy::Class;

// Each line is a path if it starts with "=", and otherwise a pattern after a byte that picks its class.
struct Input {
  explicit Input(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view line = bytes.substr(0, bytes.find('\n'));
      bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
      if (!line.empty()) read(static_cast<unsigned char>(line[0]), std::string(line.substr(1)));
    }
  }

  void read(unsigned kind, const std::string& text) {
    if (kind != '=') {
      const auto rule_class = static_cast<Class>(1 + kind % static_cast<unsigned>(Class::guard));
      is_accepted([&] { policy::add_rule(rules, rule_class, text, "fuzz"); });
    } else if (text.find('\0') == std::string::npos) {
      paths.push_back(normalize("/" + text).substr(1));
    }
  }

  policy::Rules rules;
  std::vector<std::string> paths;
};

// Every rule by itself, for comparison with the one automaton that all of them share.
std::vector<uint32_t> matching_alone(const policy::Rules& rules, Class rule_class, const std::string& path) {
  std::vector<uint32_t> matching;
  for (uint32_t index = 0; index < rules.size(); ++index) {
    if (rules[index].rule_class != rule_class) continue;
    const policy::Matcher alone({rules[index]});
    if (alone.walk(path, false).verdict.winner == rule_class) matching.push_back(index);
  }
  return matching;
}

void match(const Input& input) {
  const policy::Matcher matcher(policy::decode_rules(policy::encode_rules(input.rules)));
  const policy::Guards guards(input.rules);
  for (const std::string& path : input.paths) {
    policy::Verdict verdict = matcher.walk(path, false).verdict;
    expect(matcher.walk(lower_case(path), false).verdict.winner == verdict.winner, "letter case does not matter");
    expect(!guards.holds(path, true) || guards.holds(join(path, "x"), false), "a guard covers what is under it");
    if (verdict.winner == Class::none || &path != &input.paths.front()) continue;
    std::sort(verdict.rules.begin(), verdict.rules.end());
    expect(verdict.rules == matching_alone(input.rules, verdict.winner, path), "rules do not affect one another");
  }
}

}  // namespace
}  // namespace stage::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace stage;
  fuzz::match(fuzz::Input(fuzz::bytes_of(data, size)));
  return 0;
}
