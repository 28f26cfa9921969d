#include "state/wanted_view.h"

#include <algorithm>

namespace stage::layer {

Shown shown_at(const State& state, std::string_view path) {
  Shown shown;
  if (const Record* record = state.find(path)) shown.record = *record;
  if (const Base* base = state.claim(path)) shown.base = *base;
  return shown;
}

WantedView::WantedView(const State& state) : records_(state.records()), next_id_(state.next_id()) {
  const auto add = [&](const std::string& path, const Record& record) {
    names_.emplace(record.id, &paths_.emplace(path, Slot{record.id}).first->first);
  };
  if (const Record* root = state.record(kRootId)) add("", *root);
  for_each_entry(state, add);
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims) paths_[join(directory, name)].base = base;
  }
}

const Record* WantedView::record(NodeId id) const {
  const auto found = records_.find(id);
  return found != records_.end() ? &found->second : nullptr;
}

const Record* WantedView::record_at(std::string_view path) const {
  const auto found = paths_.find(path);
  return found != paths_.end() ? record(found->second.record) : nullptr;
}

const Base* WantedView::base_at(std::string_view path) const {
  const auto found = paths_.find(path);
  return found != paths_.end() && found->second.base ? &*found->second.base : nullptr;
}

std::vector<std::string> WantedView::names_of(NodeId id) const {
  std::vector<std::string> names;
  for (auto [name, end] = names_.equal_range(id); name != end; ++name) names.push_back(*name->second);
  std::ranges::sort(names);
  return names;
}

void WantedView::show(const std::string& path, Record record) {
  hide(path);
  auto& [key, slot] = *paths_.try_emplace(path).first;
  slot.record = record.id;
  slot.follows = false;
  names_.emplace(record.id, &key);
  put(std::move(record));
}

void WantedView::put(Record record) {
  const NodeId id = record.id;
  if (State::is_new_id(id)) next_id_ = std::max(next_id_, id + 1);
  records_.insert_or_assign(id, std::move(record));
}

void WantedView::hide(const std::string& path) {
  const auto found = paths_.find(path);
  if (found == paths_.end() || found->second.record == 0) return;
  const NodeId id = std::exchange(found->second.record, 0);
  const auto [first, end] = names_.equal_range(id);
  names_.erase(std::find_if(first, end, [&](const auto& name) { return name.second == &found->first; }));
  if (!names_.contains(id)) records_.erase(id);
}

void WantedView::set_base(const std::string& path, const std::optional<Base>& base) {
  Slot& slot = paths_[path];
  slot.base = base;
  slot.follows = !base && slot.record == 0;
}

void WantedView::follow(const std::string& path) {
  hide(path);
  set_base(path, std::nullopt);
}

}  // namespace stage::layer
