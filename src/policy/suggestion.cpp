#include "policy/suggestion.h"

#include <dirent.h>

#include <algorithm>

#include "base/text.h"
#include "policy/pattern.h"

namespace stage::policy {
namespace {

// These limits keep the result well within those of a policy file, however JSON escapes the bytes.
constexpr size_t kMostRules = 9000;
constexpr size_t kMostBytes = 400 << 10;

Rules secrets_among(const Rules& rules) {
  Rules secrets;
  std::copy_if(rules.begin(), rules.end(), std::back_inserter(secrets),
               [](const Rule& rule) { return rule.rule_class == Class::warn; });
  return secrets;
}

// Collects rules without duplicates, until a policy file would be full.
class Collector {
 public:
  void add(Class rule_class, const std::string& pattern) {
    const bool fits = rules_.size() < kMostRules && bytes_ < kMostBytes && pattern.size() <= kLongestPattern;
    if (!fits || !is_utf8(pattern) || !known_.emplace(rule_class, pattern).second) return;
    add_rule(rules_, rule_class, pattern, "suggested");
    bytes_ += pattern.size();
  }
  Rules take() { return std::move(rules_); }

 private:
  Rules rules_;
  std::set<std::pair<Class, std::string>> known_;
  size_t bytes_ = 0;
};

}  // namespace

Suggestion::Suggestion(const Rules& rules) : given_(rules), secrets_(secrets_among(rules)), secret_matcher_(secrets_) {}

Suggestion::Directory& Suggestion::directory(std::string_view path) {
  return directories_.try_emplace(lower_case(path), Directory{std::string(path)}).first->second;
}

void Suggestion::note(const std::string& path, const Use& use) {
  // We do not know whether the path was a directory. Assume so: at worst, a deny rule is left out.
  const Verdict& verdict = secret_matcher_.walk(path, true).verdict;
  touched_rules_.insert(verdict.rules.begin(), verdict.rules.end());
  if (verdict.winner == Class::warn) touched_secrets_.insert(lower_case(path));

  if (use.is_directory || use.written) {
    Directory& itself = directory(path);
    itself.exists = itself.exists || use.is_directory;
    itself.holds_writes = itself.holds_writes || use.written;
    itself.replaced = itself.replaced || use.replaced;
  }
  for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
    Directory& outer = directory(above);
    outer.exists = outer.exists || use.exists;
    outer.holds_writes = outer.holds_writes || use.written;
  }
}

// True if nothing was written under the directory, and no directory above it qualifies. Only the highest one gets a
// rule.
bool Suggestion::can_be_readonly(const std::string& key) const {
  const Directory& candidate = directories_.at(key);
  if (key.empty() || !candidate.exists || candidate.holds_writes) return false;
  for (std::string_view above = parent_of(key); !above.empty(); above = parent_of(above)) {
    const Directory& outer = directories_.find(above)->second;
    // Nothing inside .git gets a rule: where git writes depends on hashes, which differ the next time.
    if (!outer.holds_writes || outer.replaced || stage::name_of(above) == ".git") return false;
  }
  return true;
}

void Suggestion::add_untouched_secrets(const std::string& directory, const Position& position, const List& list,
                                       std::vector<std::string>& paths) const {
  for (const DirectoryEntry& entry : list(directory)) {
    const std::string path = join(directory, entry.name);
    const bool is_directory = entry.type == DT_DIR;
    const Position& inner = secret_matcher_.step(position, Name(entry.name), is_directory);
    const auto& rules = inner.verdict.rules;
    if (std::any_of(rules.begin(), rules.end(), [&](uint32_t rule) { return !touched_rules_.contains(rule); }))
      continue;
    const std::string key = lower_case(path);
    const auto below = touched_secrets_.lower_bound(key + "/");
    const bool touched = touched_secrets_.contains(key) || (below != touched_secrets_.end() && is_within(*below, key));
    if (!rules.empty() && !touched) {
      paths.push_back(path);
    } else if (is_directory && entry.name != ".git") {
      add_untouched_secrets(path, inner, list, paths);
    }
  }
}

Rules Suggestion::rules(const List& list) const {
  Collector collector;
  for (const Rule& rule : given_) {
    if (rule.source != kDefaultSource) collector.add(rule.rule_class, rule.pattern);
  }
  for (uint32_t rule = 0; rule < secrets_.size(); ++rule) {
    if (!touched_rules_.contains(rule)) collector.add(Class::deny, secrets_[rule].pattern);
  }
  std::vector<std::string> secrets;
  if (!touched_rules_.empty()) add_untouched_secrets("", secret_matcher_.root(), list, secrets);
  std::sort(secrets.begin(), secrets.end());
  for (const std::string& path : secrets) collector.add(Class::deny, pattern_for(path));
  for (const auto& [key, directory] : directories_) {
    if (can_be_readonly(key)) collector.add(Class::readonly, pattern_for(directory.path));
  }
  return collector.take();
}

}  // namespace stage::policy
