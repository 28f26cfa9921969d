#include "policy/glob_set.h"

#include <algorithm>

namespace stage::policy {
namespace {

constexpr size_t kMemoryForStates = 32 << 20;
constexpr size_t kOverheadOfState = 160;

}  // namespace

uint32_t GlobSet::child_of(uint32_t node, const Atom& atom) {
  const auto fresh = static_cast<uint32_t>(nodes_.size());
  if (atom.repeats) {
    if (nodes_[node].star != kNone) return nodes_[node].star;
    nodes_.emplace_back();
    return nodes_[node].star = fresh;
  }
  const auto [entry, is_new] = set_numbers_.try_emplace(atom.bytes, sets_.size());
  if (is_new) sets_.push_back(atom.bytes);
  for (uint32_t child = nodes_[node].first_child; child != kNone && !is_new; child = nodes_[child].sibling) {
    if (nodes_[child].set == entry->second) return child;
  }
  nodes_.push_back({.set = entry->second, .sibling = nodes_[node].first_child});
  return nodes_[node].first_child = fresh;
}

uint32_t GlobSet::add(std::span<const Atom> atoms, uint32_t id) {
  uint32_t node = 0;
  for (const Atom& atom : atoms) node = child_of(node, atom);
  if (nodes_[node].id == kNone) nodes_[node].id = id;
  return nodes_[node].id;
}

void GlobSet::seal() {
  set_numbers_ = {};
  for (const auto& set : sets_) {
    std::array<int, 512> split{};  // for each old column, in or out of this set: its new column plus one
    int columns = 0;
    for (size_t byte = 0; byte < column_of_.size(); ++byte) {
      int& column = split[size_t{2} * column_of_[byte] + (set[byte] ? 1 : 0)];
      if (column == 0) column = ++columns;
      column_of_[byte] = column - 1;
    }
    columns_ = columns;
  }
  kinds_[{}] = 0;
  start_ = intern(start());
}

void GlobSet::enter(uint32_t node, Ids& nodes) const {
  nodes.push_back(node);
  if (nodes_[node].star != kNone) nodes.push_back(nodes_[node].star);
}

GlobSet::Ids GlobSet::start() const {
  Ids nodes;
  enter(0, nodes);
  return nodes;
}

GlobSet::Ids GlobSet::advance(const Ids& nodes, unsigned char byte) const {
  Ids next;
  for (const uint32_t node : nodes) {
    if (node != 0 && nodes_[node].set == kNone) next.push_back(node);
    for (uint32_t child = nodes_[node].first_child; child != kNone; child = nodes_[child].sibling) {
      if (sets_[nodes_[child].set][byte]) enter(child, next);
    }
  }
  std::sort(next.begin(), next.end());
  next.erase(std::unique(next.begin(), next.end()), next.end());
  return next;
}

GlobSet::Ids GlobSet::globs_ending_at(const Ids& nodes) const {
  Ids ids;
  for (const uint32_t node : nodes) {
    if (nodes_[node].id != kNone) ids.push_back(nodes_[node].id);
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

GlobSet::Ids GlobSet::matching(std::string_view name) const {
  Ids nodes = start();
  for (const char byte : name) nodes = advance(nodes, byte);
  return globs_ending_at(nodes);
}

GlobSet::State* GlobSet::intern(Ids nodes) {
  const auto [entry, is_new] = states_.try_emplace(std::move(nodes));
  if (is_new) {
    const uint32_t kind = kinds_.try_emplace(globs_ending_at(entry->first), kinds_.size()).first->second;
    entry->second = {&entry->first, kind, std::vector<std::atomic<State*>>(columns_)};
    bytes_used_ +=
        kOverheadOfState + columns_ * sizeof(std::atomic<State*>) + 2 * entry->first.capacity() * sizeof(uint32_t);
  }
  return &entry->second;
}

GlobSet::State* GlobSet::extend(State& state, unsigned char byte) {
  if (bytes_used_.load(std::memory_order_relaxed) > kMemoryForStates) return nullptr;
  const std::lock_guard lock(mutex_);
  State* next = intern(advance(*state.nodes, byte));
  state.next[column_of_[byte]].store(next, std::memory_order_release);
  return next;
}

std::optional<uint32_t> GlobSet::kind_of(std::string_view name) {
  State* state = start_;
  for (const unsigned char byte : name) {
    State* next = state->next[column_of_[byte]].load(std::memory_order_acquire);
    state = next != nullptr ? next : extend(*state, byte);
    if (state == nullptr) return std::nullopt;
  }
  return state->kind;
}

}  // namespace stage::policy
