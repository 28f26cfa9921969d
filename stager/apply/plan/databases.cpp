#include "stager/apply/plan/databases.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "layer/database_files.h"

namespace stage::stager {
namespace {

std::string database_path(std::string_view path) {
  return std::string(layer::database_of(path).value_or(path));
}

// True if the workspace's file is not the one that the stage's copy of the database was made with.
bool has_changed(const layer::Snapshot& snapshot, const std::string& path, bool is_sidecar) {
  const auto present = snapshot.workspace().stat(path);
  const layer::Base* base = snapshot.state().claim(path);
  // If a write-ahead log has gone or is empty, SQLite has moved its rows into the database, which then shows as
  // changed.
  if (!present || (is_sidecar && present->attributes.size == 0)) return !is_sidecar && base != nullptr;
  if (base == nullptr) return is_sidecar || snapshot.state().find(path) != nullptr;
  return !layer::holds_base(snapshot.workspace(), path, *present, *base);
}

struct Obstacle {
  std::string reason;  // completes a sentence about the database; empty if there is no obstacle
  bool can_be_overruled = false;
};

Obstacle obstacle_for(const Targets& targets, const std::string& database) {
  const layer::Snapshot& snapshot = targets.snapshot();
  if (layer::is_database_in_use(snapshot.workspace(), database))
    return {"is open in a program outside the stage, whose later writes would be lost"};
  bool has_news = has_changed(snapshot, database, false);
  for (const std::string& sidecar : layer::sidecars_of(database)) {
    if (sidecar.ends_with(layer::kSharedMemorySuffix) || !has_changed(snapshot, sidecar, true)) continue;
    // If the workspace's log stayed in place, SQLite would replay it into the database that the stage brings.
    if (targets.find(sidecar) == nullptr)
      return {fmt::format("has changes in the workspace's {}; open and close it there",
                          printable(stage::name_of(sidecar)))};
    has_news = true;
  }
  return {has_news ? "was changed in the workspace too" : "", true};
}

}  // namespace

std::vector<const Target*> database_targets(const Targets& targets, std::string_view path) {
  const std::string database = database_path(path);
  std::vector<const Target*> members;
  if (!layer::has_database(targets.snapshot(), database)) return members;
  std::vector<std::string> names = layer::sidecars_of(database);
  names.push_back(database);
  for (const std::string& name : names) {
    const Target* member = targets.find(name);
    if (member != nullptr && !member->had_directory() && !member->gets_directory()) members.push_back(member);
  }
  return members;
}

std::optional<Resolution> resolve_with_database(const Target& target, const Targets& targets, const TargetSet& selected,
                                                OnConflict on_conflict) {
  const bool is_sidecar = layer::database_of(target.path).has_value();
  // Only a change that replaces or removes a database of the workspace can do harm.
  if (!is_sidecar && (!target.present || !layer::has_size_of_database(target.present->attributes))) return std::nullopt;
  const std::vector<const Target*> members = database_targets(targets, target.path);
  const auto keeps_bytes = [](const Target* member) {
    return member->record != nullptr && member->record->borrows() && member->record->origin->path == member->path;
  };
  if (std::ranges::count(members, &target) == 0 || std::ranges::all_of(members, keeps_bytes)) return std::nullopt;

  const std::string database = database_path(target.path);
  const Target* main = targets.find(database);
  const Obstacle obstacle = obstacle_for(targets, database);
  const bool is_as_workspace = main == nullptr && targets.snapshot().state().find(database) != nullptr &&
                               obstacle.can_be_overruled && members.size() == 1 &&
                               target.path.ends_with(layer::kSharedMemorySuffix);
  // If the stage has only renamed the database, the user's changes to it go along, and are no conflict.
  const bool follows = obstacle.can_be_overruled && members.size() == 1 && target.moved_to != nullptr &&
                       target.moved_to->record->borrows();
  if (!obstacle.reason.empty() && !is_as_workspace && !follows &&
      !(obstacle.can_be_overruled && on_conflict == OnConflict::stage)) {
    return Resolution{.conflict = is_sidecar
                                      ? fmt::format("belongs to {}, which {}", printable(database), obstacle.reason)
                                      : obstacle.reason};
  }
  if (target.moved_from != nullptr || target.moved_to != nullptr || (!is_sidecar && obstacle.reason.empty()))
    return std::nullopt;
  return take_staged(target, targets, selected);
}

NoOpVerdicts no_ops_of_databases(const Targets& targets, const TargetSet& selected) {
  const auto is_selected = [&](const Target* member) { return selected.contains(member); };
  NoOpVerdicts verdicts;
  for (const Targets::NoOp& no_op : targets.no_ops()) {
    const bool may_belong = layer::database_of(no_op.path) ||
                            (no_op.record != nullptr && layer::has_size_of_database(no_op.record->attributes));
    const std::vector<const Target*> members =
        may_belong ? database_targets(targets, no_op.path) : std::vector<const Target*>();
    if (!members.empty()) verdicts[&no_op] = std::ranges::any_of(members, is_selected);
  }
  return verdicts;
}

}  // namespace stage::stager
