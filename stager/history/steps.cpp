#include "stager/history/steps.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "data/workspace_lower.h"
#include "journal/journal_reader.h"
#include "stager/diff/deltas.h"
#include "stager/git/index.h"
#include "state/expansion.h"

namespace stage::stager {
namespace {

using layer::NodeId;

// A State that can also tell where a node is.
class Tree {
 public:
  const layer::State& state() const { return state_; }

  void apply(layer::Step step) {
    if (const auto* link = std::get_if<layer::Link>(&step)) {
      forget(link->directory, link->name);
      names_.emplace(link->node, link->directory, link->name);
    } else if (const auto* unlink = std::get_if<layer::Unlink>(&step)) {
      forget(unlink->directory, unlink->name);
    }
    state_.apply(std::move(step));
  }

  std::optional<NodeId> node_at(NodeId directory, const std::string& name) const {
    const auto* entries = state_.entries(directory);
    if (entries == nullptr || !entries->contains(name)) return std::nullopt;
    return entries->at(name);
  }

  std::vector<std::string> paths_of(NodeId node) const {
    if (node == layer::kRootId) return {""};
    std::vector<std::string> paths;
    for (auto name = names_.lower_bound({node, 0, ""}); name != names_.end() && std::get<0>(*name) == node; ++name) {
      if (auto path = path_of(*name)) paths.push_back(std::move(*path));
    }
    return paths;
  }

 private:
  using Naming = std::tuple<NodeId, NodeId, std::string>;  // a node, its directory, and its name there

  void forget(NodeId directory, const std::string& name) {
    if (const auto node = node_at(directory, name)) names_.erase({*node, directory, name});
  }

  std::optional<std::string> path_of(const Naming& naming) const {
    std::string path = std::get<2>(naming);
    NodeId directory = std::get<1>(naming);
    // A damaged journal could hold a loop.
    for (size_t depth = 0; directory != layer::kRootId; ++depth) {
      const auto above = names_.lower_bound({directory, 0, ""});
      if (above == names_.end() || std::get<0>(*above) != directory || depth > names_.size()) return std::nullopt;
      path = join(std::get<2>(*above), path);
      directory = std::get<1>(*above);
    }
    return path;
  }

  layer::State state_;
  std::set<Naming> names_;
};

bool is_refreshed_index(const Delta& delta, store::Volume volume) {
  if (!delta.before || !delta.after || !is_git_index(volume, delta.path())) return false;
  const auto before = delta.before->bytes();
  const auto after = delta.after->bytes();
  return before && after && same_index(*before, *after);
}

void add_up(const Deltas& deltas, store::Volume volume, StepSize& size) {
  std::unordered_set<std::string_view> parents;
  std::unordered_set<std::string_view> moved;
  for (const Delta& delta : deltas) {
    if (!delta.path().empty()) parents.insert(parent_of(delta.path()));
    if (!delta.moved_from.empty()) moved.insert(delta.moved_from);
  }
  for (const Delta& delta : deltas) {
    const Side& side = delta.after ? *delta.after : *delta.before;
    if (side.is_directory() && parents.contains(side.path)) continue;
    if ((!delta.after && moved.contains(side.path)) || is_refreshed_index(delta, volume)) continue;
    ++(volume == store::Volume::git || is_in_git(side.path) ? size.in_git : size.files);
    if (side.record != nullptr && delta.after && side.record->is_file() && !side.record->borrows())
      size.bytes += side.size;
  }
}

// Replays a journal into two trees, one a step behind the other, and compares them where the step touched them.
class Meter {
 public:
  explicit Meter(const layer::Snapshot& snapshot) : snapshot_(snapshot) {}

  const layer::State& state() const { return after_.state(); }

  void take(layer::Step step) {
    pending_.push_back(step);
    after_.apply(std::move(step));
  }

  // For what comes before the first step that is wanted.
  void skip(layer::Step step) {
    before_.apply(step);
    after_.apply(std::move(step));
  }

  void end_step(StepSize& size) {
    add_up(deltas_at(snapshot_, before_.state(), after_.state(), touched_paths()), snapshot_.volume(), size);
    for (layer::Step& step : pending_) before_.apply(std::move(step));
    pending_.clear();
  }

 private:
  std::vector<std::string> touched_paths() const {
    std::vector<std::string> paths;
    std::vector<NodeId> nodes;
    for (const layer::Step& step : pending_) note(step, nodes, paths);
    std::unordered_set<NodeId> seen;
    while (!nodes.empty()) {
      const NodeId node = nodes.back();
      nodes.pop_back();
      if (!seen.insert(node).second) continue;
      const auto old_paths = before_.paths_of(node);
      const auto new_paths = after_.paths_of(node);
      paths.insert(paths.end(), old_paths.begin(), old_paths.end());
      paths.insert(paths.end(), new_paths.begin(), new_paths.end());
      // What is in a directory has moved with it.
      const auto* entries = old_paths != new_paths ? before_.state().entries(node) : nullptr;
      if (entries == nullptr) continue;
      for (const auto& [name, inner] : *entries) nodes.push_back(inner);
    }
    return paths;
  }

  void note(const layer::Step& step, std::vector<NodeId>& nodes, std::vector<std::string>& paths) const {
    const auto note_displaced = [&](const auto& entry) {
      if (const auto node = before_.node_at(entry.directory, entry.name)) nodes.push_back(*node);
    };
    if (const auto* put = std::get_if<layer::Put>(&step)) nodes.push_back(put->record.id);
    if (const auto* drop = std::get_if<layer::Drop>(&step)) nodes.push_back(drop->id);
    if (const auto* claim = std::get_if<layer::Claim>(&step)) paths.push_back(claim->path);
    if (const auto* release = std::get_if<layer::Release>(&step)) paths.push_back(release->path);
    if (const auto* unlink = std::get_if<layer::Unlink>(&step)) note_displaced(*unlink);
    if (const auto* link = std::get_if<layer::Link>(&step)) {
      note_displaced(*link);
      nodes.push_back(link->node);
    }
  }

  const layer::Snapshot& snapshot_;
  Tree before_;
  Tree after_;
  layer::Transaction pending_;  // what after_ has and before_ lacks
};

void measure_volume(const layer::Snapshot& snapshot, bool only_open, std::map<uint32_t, StepSize>& sizes) {
  std::set<uint32_t> ends;
  for (const layer::Mark& mark : snapshot.state().marks()) {
    if (mark.kind != layer::MarkKind::internal) ends.insert(mark.id);
  }
  Meter meter(snapshot);
  bool skipping = only_open && !ends.empty();
  layer::JournalReader(snapshot.stage().journal(snapshot.volume()))
      .read([&](layer::Transaction& transaction, uint64_t) {
        for (layer::Step& step : transaction) {
          const auto* added = std::get_if<layer::AddMark>(&step);
          if (added == nullptr) {
            skipping ? meter.skip(std::move(step)) : meter.take(std::move(step));
          } else if (skipping) {
            skipping = added->mark.id != *ends.rbegin();
          } else if (ends.contains(added->mark.id)) {
            meter.end_step(sizes[added->mark.id]);
          }
        }
        return true;
      });
  for (layer::Step& step : measure_growing_files(meter.state(), snapshot.data())) meter.take(std::move(step));
  const layer::WorkspaceLower lower(snapshot.workspace(), snapshot.data());
  for (const auto expand : {layer::expand_moved_directories, layer::expand_links}) {
    for (layer::Step& step : expand(meter.state(), lower)) meter.take(std::move(step));
  }
  meter.end_step(sizes[kOpenStep]);
}

std::map<uint32_t, StepSize> measure(const store::Stage& stage, bool only_open) {
  std::map<uint32_t, StepSize> sizes;
  for (const store::Volume volume : stage.applied_volumes())
    measure_volume(layer::Snapshot(stage, volume), only_open, sizes);
  return sizes;
}

}  // namespace

std::map<uint32_t, StepSize> measure_steps(const store::Stage& stage) {
  return measure(stage, false);
}

StepSize measure_open_step(const store::Stage& stage) {
  return measure(stage, true).at(kOpenStep);
}

}  // namespace stage::stager
