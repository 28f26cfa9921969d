#include "policy/path_automaton.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "base/codec.h"

namespace stage::policy {
namespace {

constexpr size_t kFewestBuckets = 256;
constexpr size_t kBitsForLiteral = 16;
constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

uint64_t edge(uint32_t node, uint32_t segment) {
  return uint64_t{node} << 32 | segment;
}

void sort_uniquely(std::vector<uint32_t>& numbers) {
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

void credit(Verdict& verdict, Class rule_class, uint32_t rule) {
  if (rule_class == Class::allow && verdict.winner != Class::allow) verdict = {Class::allow};
  if (verdict.winner != Class::allow) {
    verdict.readonly = verdict.readonly || rule_class == Class::readonly;
    verdict.watched = verdict.watched || rule_class != Class::readonly;
    if (rule_class > verdict.winner) verdict.rules.clear();
    verdict.winner = std::max(verdict.winner, rule_class);
  }
  if (rule_class == verdict.winner) verdict.rules.push_back(rule);
}

}  // namespace

PathAutomaton::PathAutomaton(const Rules& rules, const std::function<bool(const Rule&)>& wanted) {
  for (uint32_t index = 0; index < rules.size(); ++index) {
    if (!wanted(rules[index])) continue;
    const Pattern pattern = parse_pattern(rules[index].pattern);
    add(pattern, {index, rules[index].rule_class, pattern.only_directories});
  }
  globs_.seal();
  literal_hashes_.resize(std::bit_ceil(kBitsForLiteral * literals_.size()));
  for (const auto& [name, segment] : literals_) literal_hashes_[place_of(name)] = true;
  buckets_ = std::vector<std::atomic<const Transition*>>(std::bit_ceil(std::max(kFewestBuckets, 2 * nodes_.size())));
  Ids start;
  enter(0, start);
  root_ = &intern({}, std::move(start));
}

void PathAutomaton::add(const Pattern& pattern, const Ending& ending) {
  uint32_t node = 0;
  for (const Segment& segment : pattern.segments) {
    nodes_[node].leads_to_allow = nodes_[node].leads_to_allow || ending.rule_class == Class::allow;
    node = child_of(node, segment);
  }
  nodes_[node].endings.push_back(ending);
  minds_directories_ = minds_directories_ || ending.only_directories;
}

uint32_t PathAutomaton::child_of(uint32_t node, const Segment& segment) {
  const auto fresh = static_cast<uint32_t>(nodes_.size());
  if (segment.kind == Segment::Kind::any_depth) {
    if (nodes_[node].any_depth != 0) return nodes_[node].any_depth;
    nodes_.push_back({.loops = true});
    return nodes_[node].any_depth = fresh;
  }
  const uint32_t id = segment.kind == Segment::Kind::glob
                          ? globs_.add(segment.atoms, segments_)
                          : literals_.try_emplace(segment.name, segments_).first->second;
  if (id == segments_) ++segments_;
  const uint32_t child = children_.try_emplace(edge(node, id), fresh).first->second;
  if (child == fresh) nodes_.emplace_back();
  nodes_[node].has_children = true;
  return child;
}

void PathAutomaton::enter(uint32_t node, Ids& nodes) const {
  if (nodes_[node].has_children) nodes.push_back(node);
  if (nodes_[node].any_depth != 0) nodes.push_back(nodes_[node].any_depth);
}

const PathAutomaton::State& PathAutomaton::compute(const State& from, const Ids& segments, bool is_directory) {
  Verdict verdict = from.verdict;
  Ids nodes;
  for (const uint32_t node : from.nodes) {
    if (nodes_[node].loops) nodes.push_back(node);
    for (const uint32_t segment : segments) {
      const auto child = children_.find(edge(node, segment));
      if (child == children_.end()) continue;
      enter(child->second, nodes);
      for (const Ending& ending : nodes_[child->second].endings) {
        if (is_directory || !ending.only_directories) credit(verdict, ending.rule_class, ending.rule);
      }
    }
  }
  return intern(std::move(verdict), std::move(nodes));
}

const PathAutomaton::State& PathAutomaton::intern(Verdict verdict, Ids nodes) {
  sort_uniquely(verdict.rules);
  sort_uniquely(nodes);
  verdict.exception_below =
      verdict.winner == Class::deny &&
      std::any_of(nodes.begin(), nodes.end(), [&](uint32_t node) { return nodes_[node].leads_to_allow; });

  std::string key{verdict.readonly ? 'r' : '-', verdict.watched ? 'w' : '-'};
  Encoder encoder(key);
  encoder.number(verdict.rules.size());
  for (const uint32_t rule : verdict.rules) encoder.number(rule);
  for (const uint32_t node : nodes) encoder.number(node);

  const auto [entry, is_new] = states_.try_emplace(std::move(key));
  if (is_new) {
    entry->second.verdict = std::move(verdict);
    entry->second.nodes = std::move(nodes);
  }
  return entry->second;
}

const PathAutomaton::State& PathAutomaton::step_unmatched(const State& from) {
  if (const State* known = from.otherwise.load(std::memory_order_acquire)) return *known;
  const std::lock_guard lock(mutex_);
  const State& to = compute(from, {}, false);
  from.otherwise.store(&to, std::memory_order_release);
  return to;
}

const PathAutomaton::State& PathAutomaton::step_in_lower_case(const State& from, std::string_view name,
                                                              bool is_directory) {
  // A name that equals a literal needs no glob matching: the literal alone determines which globs match it.
  const auto literal = literal_hashes_[place_of(name)] ? literals_.find(name) : literals_.end();
  const bool is_literal = literal != literals_.end();
  const std::optional<uint32_t> kind = is_literal ? literal->second : globs_.kind_of(name);
  if (!is_literal && kind == 0) return step_unmatched(from);

  const uint64_t input = uint64_t{kind.value_or(0)} << 2 | (is_literal ? 2 : 0) | (is_directory ? 1 : 0);
  const uint64_t hash = (reinterpret_cast<uintptr_t>(&from) * kGoldenRatio + input) * kGoldenRatio;
  auto& bucket = buckets_[(hash >> 32) & (buckets_.size() - 1)];
  for (const Transition* transition = bucket.load(std::memory_order_acquire); transition != nullptr && kind;
       transition = transition->next) {
    if (transition->from == &from && transition->input == input) return *transition->to;
  }

  Ids segments = globs_.matching(name);
  if (is_literal) segments.push_back(literal->second);
  const std::lock_guard lock(mutex_);
  const State& to = compute(from, segments, is_directory);
  if (kind) {
    transitions_.push_back({&from, input, &to, bucket.load(std::memory_order_relaxed)});
    bucket.store(&transitions_.back(), std::memory_order_release);
  }
  return to;
}

const Position& PathAutomaton::step(const Position& parent, Name name, bool is_directory) {
  std::array<char, NAME_MAX> usual;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::string longer;
  if (name.size() > usual.size()) longer.resize(name.size());
  char* lower = longer.empty() ? usual.data() : longer.data();
  std::transform(name.begin(), name.end(), lower, lower_byte);
  return step_in_lower_case(static_cast<const State&>(parent), {lower, name.size()},
                            is_directory && minds_directories_);
}

const Position& PathAutomaton::walk(std::string_view path, bool is_directory) {
  const Position* position = root_;
  while (!path.empty()) {
    const Name name(path.substr(0, path.find('/')));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    position = &step(*position, name, is_directory || !path.empty());
  }
  return *position;
}

}  // namespace stage::policy
