#include "fusefs/adapter/gate.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "fusefs/adapter/home_view.h"

namespace stage::fusefs {
namespace {

using policy::Class;

const policy::Position kNoRules;
const Subject kUnobserved{nullptr, &kNoRules, &kNoRules.verdict};

}  // namespace

Gate::Gate(layer::Layer& layer, const policy::Rules& rules, observe::Recorder* recorder, HomeView* home)
    : layer_(layer), matcher_(rules), recorder_(recorder), home_(home) {}

// Combines two verdicts of the same class into one that lists the rules of both. This matters in the home view, where a
// `deny` rule may bind one run and not another. If only one verdict counted, an agent could rename another agent's
// secret to the name of its own login, and then read it.
const policy::Verdict* Gate::both(const policy::Verdict& one, const policy::Verdict& other) {
  std::set<uint32_t> rules(one.rules.begin(), one.rules.end());
  rules.insert(other.rules.begin(), other.rules.end());
  policy::Verdict joint = one;
  joint.rules.assign(rules.begin(), rules.end());
  const std::lock_guard lock(mutex_);
  return &joint_verdicts_.try_emplace(joint.rules, joint).first->second;
}

void Gate::label(layer::Node& node, const Subject& subject, uint64_t era) {
  layer::Label& label = node.label;
  label.counters.store(subject.path, std::memory_order_release);
  label.position.store(subject.position, std::memory_order_release);
  label.verdict.store(subject.verdict, std::memory_order_release);
  label.era.store(era + (subject.mixed ? 1 : 0), std::memory_order_release);
}

Subject Gate::judge(const std::vector<std::string>& paths, bool is_directory, bool changed) {
  const policy::Position& position = matcher_.walk(paths[0], is_directory);
  Subject subject{nullptr, &position, &position.verdict};
  for (size_t index = 1; index < paths.size(); ++index) {
    const policy::Position& other = matcher_.walk(paths[index], is_directory);
    subject.mixed = subject.mixed || &other != &position;
    if (strictness(other.verdict) > strictness(*subject.verdict)) {
      subject.verdict = &other.verdict;
    } else if (home_ != nullptr && other.verdict.winner == subject.verdict->winner &&
               other.verdict.rules != subject.verdict->rules) {
      subject.verdict = both(*subject.verdict, other.verdict);
    }
  }
  if (recorder_ == nullptr) return subject;
  const bool must_keep = changed || is_directory || subject.verdict->winner != Class::none;
  const std::vector<Name> names = components_of(paths[0]);
  subject.path = &recorder_->root();
  for (const Name& name : names)
    subject.path = recorder_->child(*subject.path, name, must_keep || &name != &names.back());
  return subject;
}

Subject Gate::of(layer::Node& node, bool changed) {
  if (!kObserves) return kUnobserved;
  const uint64_t now = era();
  const layer::Label& label = node.label;
  if (const uint64_t era = label.era.load(std::memory_order_acquire); (era & ~uint64_t{1}) == now) {
    const Subject subject{static_cast<observe::Path*>(label.counters.load(std::memory_order_acquire)),
                          static_cast<const policy::Position*>(label.position.load(std::memory_order_acquire)),
                          static_cast<const policy::Verdict*>(label.verdict.load(std::memory_order_acquire)),
                          era != now};
    if (subject.path != nullptr || !changed || recorder_ == nullptr) return subject;
  }
  const Subject subject = judge(layer_.known_paths(node), node.directory != nullptr, changed);
  Gate::label(node, subject, now);
  return subject;
}

Subject Gate::of(layer::Node& directory, Name name, bool is_directory, bool changed) {
  if (!kObserves) return kUnobserved;
  const Subject parent = of(directory, true);
  if (parent.mixed) {
    std::vector<std::string> paths = layer_.known_paths(directory);
    for (auto& path : paths) path = join(path, name);
    return judge(paths, is_directory, changed);
  }
  const policy::Position& position = matcher_.step(*parent.position, name, is_directory);
  const bool must_keep = changed || position.verdict.winner != Class::none;
  return {recorder_ != nullptr ? recorder_->child(*parent.path, name, must_keep) : nullptr, &position,
          &position.verdict};
}

Entry Gate::look_up(layer::Node& directory, Name name, bool changed) {
  const uint64_t now = era();
  Entry entry(layer_, of(directory, name, false, changed));
  const policy::Verdict& verdict = *entry.subject.verdict;
  if (entry.subject.is_sealed(true) && !matcher_.minds_directories() &&
      (home_ == nullptr || !home_->is_agent_secret(verdict))) {
    return entry;
  }
  try {
    if (home_ != nullptr && home_->settings().covers(verdict)) home_->settings().before_lookup(directory, name);
    entry.found = layer_.lookup(directory, name);
  } catch (const Errno& refusal) {
    entry.failure = refusal.value;
  } catch (const Error& error) {
    entry.failure = error.cause() != 0 ? error.cause() : EIO;
  }
  layer::Node* node = entry.found.node;
  if (!kObserves || node == nullptr) return entry;
  if (entry.found.has_other_paths) {
    entry.subject = judge(layer_.known_paths(*node), entry.is_directory(), changed);
  } else if (entry.is_directory() && matcher_.minds_directories()) {
    entry.subject = of(directory, name, true, changed);
  }
  label(*node, entry.subject, now);
  return entry;
}

Entry Gate::adopt(const layer::Found& found, const Subject& subject) {
  Entry entry(layer_, subject);
  entry.found = found;
  if (found.has_other_paths) {
    unlabel(*found.node);
    entry.subject = of(*found.node);
  } else {
    label(*found.node, subject, era());
  }
  return entry;
}

bool Gate::is_denied(const layer::Node& directory, Name name, bool is_directory) {
  const std::vector<std::string> paths = layer_.known_paths(directory);
  return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) {
    return matcher_.walk(join(path, name), is_directory).verdict.winner == Class::deny;
  });
}

std::vector<std::string> Gate::paths_to_remember(layer::Node& node, const Subject& source, const Subject& target) {
  const bool is_directory = node.directory != nullptr;
  if (!source.mixed && source.position == target.position) return {};
  if (!is_directory && source.verdict->winner <= Class::allow) return {};
  std::vector<std::string> paths = layer_.known_paths(node);
  std::erase_if(paths, [&](const std::string& path) {
    const policy::Position& position = matcher_.walk(path, is_directory);
    return &position == target.position || (!is_directory && position.verdict.winner <= Class::allow);
  });
  return paths;
}

Gate::Landing Gate::land(const Entry& directory, const Subject& target) {
  Landing landing;
  if (directory.subject.position == target.position) return landing;
  const auto hold = [&](const Entry& entry) {
    Entry copy(layer_, entry.subject);
    layer_.hold(*entry.found.node);
    copy.found = entry.found;
    return copy;
  };
  // The walk goes down only while the old and the new path are in different states of the matcher. Below that, the move
  // changes no verdict.
  std::vector<std::pair<Entry, const policy::Position*>> pending;
  pending.emplace_back(hold(directory), target.position);
  while (!pending.empty()) {
    const auto [parent, position] = std::move(pending.back());
    pending.pop_back();
    for (const std::string& name : layer_.names_in(*parent.found.node)) {
      Entry child = look_up(*parent.found.node, Name(name));
      if (child.found.node == nullptr) continue;
      const policy::Position& after = matcher_.step(*position, Name(name), child.is_directory());
      const int bar = strictness(landing.strictest != nullptr ? *landing.strictest : kNoRules.verdict);
      if (strictness(after.verdict) > std::max(bar, strictness(*child.subject.verdict)))
        landing.strictest = &after.verdict;
      if (after.verdict.watched && !child.subject.verdict->watched) landing.watched.emplace_back(hold(parent), name);
      if (child.is_directory() && &after != child.subject.position) pending.emplace_back(std::move(child), &after);
    }
  }
  return landing;
}

}  // namespace stage::fusefs
