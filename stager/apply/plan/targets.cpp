#include "stager/apply/plan/targets.h"

#include <algorithm>

#include "layer/database_files.h"
#include "stager/apply/plan/databases.h"

namespace stage::stager {
namespace {

void depend(Target& target, Target& needed) {
  target.needs.push_back(&needed);
  needed.needed_by.push_back(&target);
}

void tie_together(Target& one, Target& other) {
  depend(one, other);
  depend(other, one);
}

}  // namespace

Targets::Targets(const layer::Snapshot& snapshot, const Changes& changes) : snapshot_(snapshot) {
  for (const Change& change : changes) {
    Target& target = at(change.path);
    target.change = &change;
    target.record = change.record;
    target.present = change.present;
    target.base = change.base;
  }
  for (const Change& change : changes) {
    if (change.kind != Kind::renamed) continue;
    Target& source = at(change.old_path);
    if (source.change == nullptr) {
      source.change = &change;
      source.present = change.old_present;
      source.base = change.old_base;
    }
    source.moved_to = find(change.path);
    at(change.path).moved_from = &source;
  }
  all_.reserve(by_path_.size());
  for (auto& [path, target] : by_path_) all_.push_back(&target);
  link_dependencies();
  find_no_ops();
}

Target& Targets::at(const std::string& path) {
  const auto found = by_path_.try_emplace(by_path_.end(), path);
  found->second.path = found->first;
  return found->second;
}

const Target& Targets::add(const std::string& path) {
  Target& target = at(path);
  target.present = snapshot_.workspace().stat(path);
  all_.insert(std::ranges::lower_bound(all_, target.path, {}, &Target::path), &target);
  return target;
}

const Target* Targets::find(std::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? nullptr : &found->second;
}

std::vector<const Target*> Targets::within(std::string_view directory) const {
  if (directory.empty()) return all_;
  std::vector<const Target*> found;
  if (const Target* own = find(directory)) found.push_back(own);
  const std::string prefix = std::string(directory) + "/";
  for (auto next = by_path_.lower_bound(prefix); next != by_path_.end() && next->first.starts_with(prefix); ++next) {
    found.push_back(&next->second);
  }
  return found;
}

void Targets::link_dependencies() {
  const auto writable = [&](const Target& target) -> Target& { return by_path_.find(target.path)->second; };
  std::map<const layer::Record*, Target*> last_names;
  for (auto& [path, target] : by_path_) {
    if (const auto above = path.empty() ? by_path_.end() : by_path_.find(parent_of(path)); above != by_path_.end()) {
      Target& parent = above->second;
      target.parent = &parent;
      parent.children.push_back(&target);
      if (target.record != nullptr && !parent.had_directory()) depend(target, parent);
      if (parent.had_directory() && !parent.gets_directory()) depend(parent, target);
    }
    if (layer::database_of(path)) {
      for (const Target* member : database_targets(*this, path)) {
        if (member != &target) tie_together(target, writable(*member));
      }
    }
    if (target.record == nullptr) continue;
    if (target.moved_from != nullptr) {
      // A directory's files are moved one by one, so its new name can be applied without removing the old one.
      Target& old_name = writable(*target.moved_from);
      target.gets_directory() ? depend(old_name, target) : tie_together(target, old_name);
    }
    if (!target.gets_directory() && target.record->attributes.links > 1) {
      if (Target* last = std::exchange(last_names[target.record], &target)) tie_together(target, *last);
    }
  }
}

void Targets::find_no_ops() {
  const layer::State& state = snapshot_.state();
  if (find("") == nullptr && state.record(layer::kRootId) != nullptr)
    no_ops_.push_back({"", state.record(layer::kRootId)});
  snapshot_.for_each_entry([&](const std::string& path, const layer::Record& record) {
    if (find(path) != nullptr) return;
    no_ops_.push_back({path, &record});
    if (!record.is_directory() && record.attributes.links > 1) no_op_names_[&record] = path;
  });
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims) {
      std::string path = join(directory, name);
      if (find(path) == nullptr && state.find(path) == nullptr) no_ops_.push_back({std::move(path), nullptr});
    }
  }
}

const std::string* Targets::no_op_name_of(const layer::Record& record) const {
  const auto found = no_op_names_.find(&record);
  return found == no_op_names_.end() ? nullptr : &found->second;
}

}  // namespace stage::stager
