#include "stager/changes/outline.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/error.h"
#include "journal/outlining.h"
#include "journal/recovery.h"
#include "state/unless_denied.h"

namespace stage::stager {
namespace {

using layer::Folds;
using layer::NodeId;
using layer::OutlineFile;
using layer::Transaction;

// A journal of up to this size is hashed in less than a millisecond.
constexpr off_t kQuicklyHashed = 2 << 20;
// Saving an outline takes time for each record. So for every this many records, one more step may follow it before it
// is saved again.
constexpr size_t kRecordsForAStep = 64;

// The workspace directories that have a claim somewhere under them.
std::set<std::string, std::less<>> claimed_directories(const layer::State& state) {
  std::set<std::string, std::less<>> directories;
  for (const auto& [directory, claims] : state.all_claims()) {
    for (std::string_view above = directory; !above.empty() && directories.emplace(above).second;)
      above = parent_of(above);
  }
  return directories;
}

bool is_absent(const layer::Workspace& workspace, std::string_view path) {
  return layer::unless_denied([&] { return !workspace.stat(path); });
}

}  // namespace

Outline::Outline(store::Stage stage, store::Volume volume, OutlineFile file, layer::State start, Folds folds)
    : stage_(std::move(stage)),
      volume_(volume),
      lease_(layer::DataStore(stage_).lease()),
      file_(std::move(file)),
      start_(std::move(start)),
      folds_(std::move(folds)) {}

std::optional<Outline> Outline::read(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark,
                                     const MayStayFolded& may_stay_folded) {
  const Fd journal = layer::open_long_journal(stage, volume);
  if (!journal) return std::nullopt;
  if (auto outline = read_saved(stage, volume, journal.get(), mark, may_stay_folded)) return outline;
  if (!layer::save_outline(stage, volume, journal.get(), mark)) return std::nullopt;
  return read_saved(stage, volume, journal.get(), mark, may_stay_folded);
}

std::optional<Outline> Outline::read_saved(const store::Stage& stage, store::Volume volume, int journal,
                                           std::optional<uint32_t> mark, const MayStayFolded& may_stay_folded) {
  layer::State start;
  Folds folds;
  // A server that has the journal open checked all of it when it started, so a long one need not be hashed again.
  const bool is_checked = stat_of(journal).st_size > kQuicklyHashed && layer::has_writer(journal);
  const auto check = is_checked ? OutlineFile::Check::ends : OutlineFile::Check::all;
  auto file = OutlineFile::open(stage, volume, journal, check, start, folds);
  if (!file) return std::nullopt;
  Outline outline(stage, volume, std::move(*file), std::move(start), std::move(folds));
  if (!outline.read_later_steps(journal, mark)) return std::nullopt;
  try {
    for (const layer::Step& step : outline.later_steps_) outline.unfold_for(step);
    outline.unfold_where_needed(may_stay_folded);
  } catch (const Error& error) {
    if (error.cause() != layer::kBadPage) throw;
    return std::nullopt;
  }
  return outline;
}

bool Outline::read_later_steps(int journal, std::optional<uint32_t> mark) {
  const OutlineFile::Point& point = file_.point();
  const size_t most = 2 * layer::kStepsAfterOutline + file_.records() / kRecordsForAStep;
  bool is_at_mark = point.anchor == mark;
  layer::JournalReader reader(stage_.journal(volume_));
  reader.skip_to(point.end);
  reader.read([&](Transaction& transaction, uint64_t) {
    if (is_at_mark) return false;
    is_at_mark = layer::checkpoint_made_by(transaction) == mark;
    std::ranges::move(transaction, std::back_inserter(later_steps_));
    return !is_at_mark && later_steps_.size() <= most;
  });
  return is_at_mark == mark.has_value() && later_steps_.size() <= most && layer::was_read_whole(journal, reader);
}

// Unfolds the directories above a node.
void Outline::reveal(NodeId node) {
  if (folds_.empty() || start_.record(node) != nullptr) return;
  const auto directory = node < start_.next_id() ? file_.directory_of(node) : std::nullopt;
  if (!directory) return;
  reveal(*directory);
  file_.unfold(*directory, start_, folds_);
}

void Outline::unfold_tree(NodeId top) {
  std::set<NodeId> seen;
  for (std::vector<NodeId> pending{top}; !pending.empty() && !folds_.empty();) {
    const NodeId directory = pending.back();
    pending.pop_back();
    file_.unfold(directory, start_, folds_);
    const auto* entries = start_.entries(directory);
    if (entries == nullptr || !seen.insert(directory).second) continue;
    for (const auto& [name, id] : *entries) pending.push_back(id);
  }
}

// Unfolds what a later step concerns. If the step links, unlinks or drops a directory, the path of everything under it
// changes, so all of that is unfolded.
void Outline::unfold_for(const layer::Step& step) {
  const auto unfold_entry = [&](NodeId directory, const std::string& name) {
    reveal(directory);
    file_.unfold(directory, start_, folds_);
    if (const layer::Record* leaving = start_.child(directory, Name(name))) unfold_tree(leaving->id);
  };
  if (const auto* put = std::get_if<layer::Put>(&step)) {
    reveal(put->record.id);
    if (put->record.origin) file_.unfold(put->record.id, start_, folds_);
  } else if (const auto* drop = std::get_if<layer::Drop>(&step)) {
    reveal(drop->id);
    unfold_tree(drop->id);
  } else if (const auto* link = std::get_if<layer::Link>(&step)) {
    unfold_entry(link->directory, link->name);
    reveal(link->node);
    unfold_tree(link->node);
  } else if (const auto* unlink = std::get_if<layer::Unlink>(&step)) {
    unfold_entry(unlink->directory, unlink->name);
  }
}

void Outline::unfold_where_needed(const MayStayFolded& may_stay_folded) {
  if (folds_.empty()) return;
  const layer::State state = present();
  layer::Workspace workspace(stage_, volume_);
  workspace.use_base(state.base());
  const auto claimed = claimed_directories(state);
  std::vector<std::pair<NodeId, std::string>> pending;
  for_each_entry(state, [&](const std::string& path, const layer::Record& record) {
    if (!folds_.contains(record.id)) return;
    // If its parent was moved, the workspace may gain a directory of this name under the parent's old path. The two
    // would then be merged, so this one cannot be taken as all new.
    const layer::Record* parent = state.find(parent_of(path));
    const bool has_moved = parent != nullptr && parent->borrows() && parent->origin->path != parent_of(path);
    if (has_moved) return unfold_tree(record.id);
    pending.emplace_back(record.id, path);
  });
  while (!pending.empty()) {
    const auto [directory, path] = std::move(pending.back());
    pending.pop_back();
    const bool is_new = state.claim(path) == nullptr && !claimed.contains(path) && is_absent(workspace, path);
    if (is_new && (!may_stay_folded || may_stay_folded(path))) continue;
    file_.unfold(directory, start_, folds_);
    for (const auto& [name, id] : *start_.entries(directory)) {
      if (folds_.contains(id)) pending.emplace_back(id, join(path, name));
    }
  }
}

layer::State Outline::present() const {
  layer::State state = start_;
  state.apply(later_steps_);
  return state;
}

std::string Outline::identity() const {
  const Digest& digest = file_.point().digest;
  return fmt::format("{:016x}{:016x}", digest.high, digest.low);
}

layer::Snapshot Outline::snapshot() const {
  layer::State state = present();
  for (const auto& [id, fold] : folds_) {
    layer::Record directory = *state.record(id);
    directory.attributes.ctime = fold.oldest;
    state.apply(layer::Put{std::move(directory)});
  }
  state.apply(measure_growing_files(state, layer::DataStore(stage_)));
  layer::Workspace workspace(stage_, volume_);
  workspace.use_base(state.base());
  return {stage_, volume_, std::move(state), workspace.pinned()};
}

layer::Snapshot outlined_snapshot(const store::Stage& stage) {
  const auto outline = Outline::read(stage, store::Volume::workspace);
  return outline ? outline->snapshot() : layer::Snapshot(stage);
}

}  // namespace stage::stager
