#include "policy/path_automaton.h"
#include "policy/policy.h"

namespace stage::policy {

struct Matcher::Automaton : PathAutomaton {
  using PathAutomaton::PathAutomaton;
};

Matcher::Matcher(const Rules& rules)
    : automaton_(std::make_unique<Automaton>(rules, [](const Rule& rule) { return rule.rule_class != Class::guard; })) {
}

Matcher::~Matcher() = default;

const Position& Matcher::root() const {
  return automaton_->root();
}

const Position& Matcher::step(const Position& parent, Name name, bool is_directory) const {
  return automaton_->step(parent, name, is_directory);
}

const Position& Matcher::walk(std::string_view path, bool is_directory) const {
  return automaton_->walk(path, is_directory);
}

bool Matcher::minds_directories() const {
  return automaton_->minds_directories();
}

}  // namespace stage::policy
