#include <doctest/doctest.h>
#include <fnmatch.h>
#include <malloc.h>

#include <random>
#include <set>
#include <thread>

#include "base/error.h"
#include "policy/policy.h"

namespace stage::policy {
namespace {

Rules rules_of(const std::vector<std::pair<Class, std::string>>& patterns) {
  Rules rules;
  for (const auto& [rule_class, pattern] : patterns) add_rule(rules, rule_class, pattern, "test");
  return rules;
}

bool matches(const std::string& pattern, std::string_view path, bool is_directory = false) {
  return Matcher(rules_of({{Class::deny, pattern}})).walk(path, is_directory).verdict.winner == Class::deny;
}

std::string random_name(std::mt19937& random, const std::vector<std::string>& pieces, size_t longest) {
  std::string text;
  for (size_t count = 1 + random() % longest; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

TEST_CASE("a pattern without a slash matches at any depth, and one with a slash from the top") {
  CHECK(matches("key", "a/b/key"));
  CHECK(matches("key/", "a/key/x"));
  CHECK(matches("/key", "key"));
  CHECK(matches("./key", "key"));
  CHECK_FALSE(matches("/key", "a/key"));
  CHECK_FALSE(matches("a/key", "b/a/key"));
  CHECK_FALSE(matches("*", ""));
}

TEST_CASE("two stars cross directories only as a whole name") {
  CHECK(matches("a/**/b", "a/b"));
  CHECK(matches("a/**/b", "a/x/y/b"));
  CHECK(matches("a/**", "a/x/y"));
  CHECK_FALSE(matches("a/**", "a", true));
  CHECK_FALSE(matches("a/x**b", "a/x/b"));
}

TEST_CASE("a trailing slash matches directories and what is in them") {
  CHECK(matches("build/", "build", true));
  CHECK(matches("build/", "build/file"));
  CHECK_FALSE(matches("build/", "build"));
}

TEST_CASE("case is ignored in ASCII letters only") {
  CHECK(matches("Secret*", "sECRETS"));
  CHECK(matches("[A-C]x", "bX"));
  CHECK_FALSE(matches("[!A]", "a"));
  CHECK_FALSE(matches("\xc3\xa9", "\xc3\x89"));
}

TEST_CASE("pattern_for matches the path that it was made from, literally") {
  for (const std::string path : {"a*b/[c]", "x ", "back\\slash", "!a", "#a", "a\nb", "**"}) {
    CHECK(matches(pattern_for(path), path));
    CHECK_FALSE(matches(pattern_for(path), "d/" + path));
  }
  CHECK_FALSE(matches(pattern_for("a*"), "ab"));
}

TEST_CASE("a pattern that could never match is refused") {
  for (const std::string pattern : {"", " ", "/", "[a", "[]", "a\\", "!a", "[z-a]", "[[:foo:]]", "a//b", "../a", "."}) {
    CAPTURE(pattern);
    CHECK_THROWS_AS(matches(pattern, "a"), Error);
  }
  CHECK(matches(std::string(4096, 'a'), std::string(4096, 'A')));
  CHECK_THROWS_AS(matches(std::string(4097, 'a'), "a"), Error);
}

TEST_CASE("the strictest class wins, with all its rules, and allow beats every other") {
  const Matcher matcher(rules_of({{Class::warn, "*.key"},
                                  {Class::readonly, "a"},
                                  {Class::ask, "a/b"},
                                  {Class::deny, "c"},
                                  {Class::deny, "*.c"},
                                  {Class::allow, "c/open"},
                                  {Class::guard, "*"}}));
  const Verdict& asked = matcher.walk("a/b/x.key", false).verdict;
  CHECK((asked.winner == Class::ask && asked.readonly && asked.watched));
  const Verdict& readonly = matcher.walk("a/x.key", false).verdict;
  CHECK((readonly.winner == Class::readonly && readonly.watched));
  CHECK_FALSE(matcher.walk("a/x", false).verdict.watched);
  CHECK(matcher.walk("c/x.c", false).verdict.rules == std::vector<uint32_t>{3, 4});
  const Verdict& allowed = matcher.walk("c/open/x.c", false).verdict;
  CHECK((allowed.rules == std::vector<uint32_t>{5} && !allowed.watched));
  CHECK(matcher.walk("c", true).verdict.exception_below);
  CHECK_FALSE(matcher.walk("c/other", true).verdict.exception_below);
  CHECK(matcher.walk("other", false).verdict.rules.empty());
}

TEST_CASE("many globs at once agree with fnmatch on each, from several threads") {
  std::mt19937 random(1);
  Rules rules;
  while (rules.size() < 200) {
    add_rule(rules, Class::deny, random_name(random, {"a", "b", "C", "x", "*", "?", "[ab]", "[!b]"}, 6), "test");
  }
  const Matcher matcher(rules);
  const auto compare = [&](unsigned seed) {
    std::mt19937 own(seed);
    for (int round = 0; round < 1000; ++round) {
      const std::string name = random_name(own, {"a", "B", "c", "x", "y"}, 8);
      std::vector<uint32_t> wanted;
      for (uint32_t rule = 0; rule < rules.size(); ++rule) {
        if (fnmatch(rules[rule].pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0) wanted.push_back(rule);
      }
      CHECK(matcher.walk(name, false).verdict.rules == wanted);
    }
  };
  const std::jthread other(compare, 2);
  compare(3);
}

TEST_CASE("names that no rule tells apart share a position") {
  const Matcher matcher(rules_of({{Class::deny, "*.key"}, {Class::warn, "src/secret"}}));
  std::set<const Position*> positions;
  for (int number = 0; number < 1000; ++number) {
    for (const char* ending : {".key", ".txt", "/x"})
      positions.insert(&matcher.walk(std::to_string(number) + ending, false));
  }
  CHECK(positions.size() == 2);
}

TEST_CASE("a glob with exponentially many states stays right within bounded memory") {
  const Matcher matcher(rules_of({{Class::deny, "*a" + std::string(40, '?')}}));
  const size_t before = mallinfo2().uordblks;
  std::mt19937 random(4);
  for (int round = 0; round < 3000; ++round) {
    std::string name(200, 'b');
    for (char& letter : name) letter = random() % 2 == 0 ? 'a' : 'b';
    REQUIRE((matcher.walk(name, false).verdict.winner == Class::deny) == (name[159] == 'a'));
  }
  CHECK(mallinfo2().uordblks < before + (48 << 20));
}

TEST_CASE("rules survive their encoding, and a newer one is refused") {
  const Rules rules = rules_of({{Class::deny, "a\xff"}, {Class::guard, "b"}, {Class::deny, "c"}});
  CHECK(rules[2].id == "fs.deny.1");
  CHECK(decode_rules(encode_rules(rules)) == rules);
  CHECK_THROWS_WITH(decode_rules("\x02"), doctest::Contains("format version 2"));
}

}  // namespace
}  // namespace stage::policy
