#include "stager/history/steps.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/codec.h"
#include "data/workspace_lower.h"
#include "journal/journal_reader.h"
#include "stager/changes/outline.h"
#include "stager/diff/deltas.h"
#include "stager/git/index.h"
#include "state/expansion.h"
#include "state/fields.h"

namespace stage::stager {

void fields(auto& io, Is<StepSize> auto& v) {
  io(v.files, v.in_git, v.bytes);
}

namespace {

using layer::NodeId;

// A State with an index from each node to its paths.
class Tree {
 public:
  explicit Tree(layer::State state) : state_(std::move(state)) {
    for (const auto& [directory, entries] : state_.all_entries()) {
      for (const auto& [name, node] : entries) names_.emplace(node, directory, name);
    }
  }

  const layer::State& state() const { return state_; }

  void apply(layer::Step step) {
    if (!directory_paths_.empty()) directory_paths_ = {};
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
    std::vector<const Naming*> way;
    NodeId directory = std::get<1>(naming);
    while (directory != layer::kRootId && !directory_paths_.contains(directory)) {
      const auto above = names_.lower_bound({directory, 0, ""});
      // A damaged journal could hold a loop.
      if (above == names_.end() || std::get<0>(*above) != directory || way.size() > names_.size()) return std::nullopt;
      way.push_back(&*above);
      directory = std::get<1>(*above);
    }
    std::string_view path = directory != layer::kRootId ? std::string_view(directory_paths_.at(directory)) : "";
    for (auto below = way.rbegin(); below != way.rend(); ++below)
      path = directory_paths_[std::get<0>(**below)] = join(path, std::get<2>(**below));
    return join(path, std::get<2>(naming));
  }

  layer::State state_;
  std::set<Naming> names_;
  mutable std::unordered_map<NodeId, std::string> directory_paths_;  // a cache, which each applied step clears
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

// Replays a journal into two trees: one at the last checkpoint, and one at the present point. Comparing them at the
// paths that were touched in between gives what changed.
class Meter {
 public:
  Meter(const layer::Snapshot& snapshot, const layer::State& start)
      : snapshot_(snapshot), before_(start), after_(start) {}

  const layer::State& state() const { return after_.state(); }

  void take(layer::Step step) {
    pending_.push_back(step);
    after_.apply(std::move(step));
  }

  // Applies a journal step to both trees, for the part of the journal that is not measured.
  void skip(layer::Step step) {
    before_.apply(step);
    after_.apply(std::move(step));
  }

  Deltas deltas() const { return deltas_at(snapshot_, before_.state(), after_.state(), touched_paths()); }

  void end_step(StepSize& size) {
    add_up(deltas(), snapshot_.volume(), size);
    begin_next_step();
  }

  void begin_next_step() {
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
      // If a directory has moved, everything in it has too.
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
  layer::Transaction pending_;  // the journal steps that after_ has and before_ lacks
};

using Sizes = std::map<uint32_t, StepSize>;

std::set<uint32_t> ends_of_steps(const layer::State& state) {
  std::set<uint32_t> ends;
  for (const layer::Mark& mark : state.marks()) {
    if (mark.kind != layer::MarkKind::internal) ends.insert(mark.id);
  }
  return ends;
}

// Measures the span between each two checkpoints, from the checkpoint `first` on. If that is 0, it measures from
// `start`.
class Measurement {
 public:
  Measurement(const layer::Snapshot& snapshot, const layer::State& start, uint32_t first)
      : snapshot_(snapshot), ends_(ends_of_steps(snapshot.state())), meter_(snapshot, start), awaited_(first) {}

  void take(layer::Step step) {
    const auto* added = std::get_if<layer::AddMark>(&step);
    if (added == nullptr) {
      awaited_ != 0 ? meter_.skip(std::move(step)) : meter_.take(std::move(step));
    } else if (awaited_ != 0) {
      if (added->mark.id == awaited_) awaited_ = 0;
    } else if (ends_.contains(added->mark.id)) {
      meter_.end_step(sizes_[added->mark.id]);
    }
  }

  Sizes finish() {
    for (layer::Step& step : measure_growing_files(meter_.state(), snapshot_.data())) meter_.take(std::move(step));
    const layer::WorkspaceLower lower(snapshot_.workspace(), snapshot_.data());
    for (const auto expand : {layer::expand_moved_directories, layer::expand_links}) {
      for (layer::Step& step : expand(meter_.state(), lower)) meter_.take(std::move(step));
    }
    meter_.end_step(sizes_[kOpenStep]);
    return std::move(sizes_);
  }

 private:
  const layer::Snapshot& snapshot_;
  const std::set<uint32_t> ends_;
  Meter meter_;
  uint32_t awaited_;
  Sizes sizes_;
};

Sizes measure_journal(const layer::Snapshot& snapshot, bool only_open) {
  const std::set<uint32_t> ends = ends_of_steps(snapshot.state());
  Measurement measurement(snapshot, {}, only_open && !ends.empty() ? *ends.rbegin() : 0);
  layer::JournalReader(snapshot.stage().journal(snapshot.volume()))
      .read([&](layer::Transaction& transaction, uint64_t) {
        for (layer::Step& step : transaction) measurement.take(std::move(step));
        return true;
      });
  return measurement.finish();
}

// The sizes of the steps up to the checkpoint `last`. Measuring them takes the whole journal, so they are cached for
// each outline.
Sizes earlier_steps(const layer::Snapshot& snapshot, const Outline& outline, uint32_t last) {
  std::set<uint32_t> ends = ends_of_steps(snapshot.state());
  ends.erase(ends.upper_bound(last), ends.end());
  const std::string name = std::string(name_of(snapshot.volume())) + ".steps";
  std::string key = outline.identity();
  for (const uint32_t end : ends) Encoder(key).number(end);
  Sizes sizes;
  if (const auto cached = store::read_cache(snapshot.stage(), name, key)) {
    FieldReader read(cached->value);
    for (const uint32_t end : ends) read(sizes[end]);
    return sizes;
  }
  Sizes all = measure_journal(snapshot, false);
  std::string bytes;
  for (const uint32_t end : ends) FieldWriter{bytes}(sizes[end] = all[end]);
  store::save_cache(snapshot.stage(), name, key, bytes);
  return sizes;
}

Sizes measure_volume(const store::Stage& stage, store::Volume volume, bool only_open) {
  const auto outline = Outline::read(stage, volume);
  const layer::Snapshot snapshot = outline ? outline->snapshot() : layer::Snapshot(stage, volume);
  if (!outline) return measure_journal(snapshot, only_open);
  // These are the checkpoints that can be measured from the outline: its own, and the later ones.
  std::set<uint32_t> starts = ends_of_steps(snapshot.state());
  std::erase_if(starts, [&](uint32_t end) { return end != outline->anchor() && end < outline->start().epoch(); });
  if (starts.empty()) return measure_journal(snapshot, only_open);
  const uint32_t first = only_open ? *starts.rbegin() : *starts.begin();
  Measurement measurement(snapshot, outline->start(), first == outline->anchor() ? 0 : first);
  for (const layer::Step& step : outline->later_steps()) measurement.take(step);
  Sizes sizes = measurement.finish();
  if (!only_open) sizes.merge(earlier_steps(snapshot, *outline, first));
  return sizes;
}

Sizes measure(const store::Stage& stage, bool only_open) {
  Sizes sizes;
  for (const store::Volume volume : stage.applied_volumes()) {
    for (const auto& [end, size] : measure_volume(stage, volume, only_open)) {
      StepSize& sum = sizes[end];
      sum = {sum.files + size.files, sum.in_git + size.in_git, sum.bytes + size.bytes};
    }
  }
  return sizes;
}

}  // namespace

std::map<uint32_t, StepSize> measure_steps(const store::Stage& stage) {
  return measure(stage, false);
}

void for_each_step(const layer::Snapshot& snapshot, const std::function<void(uint32_t, Deltas)>& visit) {
  const std::set<uint32_t> ends = ends_of_steps(snapshot.state());
  Meter meter(snapshot, {});
  layer::JournalReader(snapshot.stage().journal(snapshot.volume())).read([&](layer::Transaction& steps, uint64_t) {
    for (layer::Step& step : steps) {
      const auto* added = std::get_if<layer::AddMark>(&step);
      if (added == nullptr) {
        meter.take(std::move(step));
      } else if (ends.contains(added->mark.id)) {
        visit(added->mark.id, meter.deltas());
        meter.begin_next_step();
      }
    }
    return true;
  });
}

StepSize measure_open_step(const store::Stage& stage) {
  return measure(stage, true).at(kOpenStep);
}

}  // namespace stage::stager
