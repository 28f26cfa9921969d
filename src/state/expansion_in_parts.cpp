#include "state/expansion_in_parts.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "state/expansion.h"
#include "state/normal_form.h"
#include "state/path_cursor.h"

namespace stage::layer {
namespace {

// How many directories and names one part examines. Each costs a stat() of the workspace.
constexpr size_t kLooksInAPart = 400;

// The record of a moved directory. Null if the view has since removed the directory, or it has stopped borrowing.
const Record* record_of(const State& state, const std::pair<NodeId, std::string>& moved) {
  const Record* record = state.record(moved.first);
  return record != nullptr && record->borrows() && record->origin->path == moved.second ? record : nullptr;
}

std::vector<std::string> take_last(std::vector<std::string>& names, size_t count) {
  const auto first = names.end() - static_cast<ptrdiff_t>(std::min(count, names.size()));
  std::vector<std::string> taken(std::make_move_iterator(first), std::make_move_iterator(names.end()));
  names.erase(first, names.end());
  return taken;
}

}  // namespace

std::optional<Transaction> ExpansionInParts::next(const State& state) {
  if (!work_ && to_prune_.empty() && to_expand_.empty()) find_moved(state);
  // Deleted files are dropped before anything is expanded, since a file of another type may have taken such a name.
  if (!work_) is_pruning_ = !to_prune_.empty();
  if (is_pruning_) return drop_vanished(state);
  return work_ || !to_expand_.empty() ? std::optional(expand(state)) : std::nullopt;
}

void ExpansionInParts::find_moved(const State& state) {
  for (const Record* directory : moved_directories(state)) {
    Moved moved{directory->id, directory->origin->path};
    if (seen_.contains(moved)) continue;
    if (state.entries(directory->id) != nullptr) to_prune_.push_back(moved);
    to_expand_.push_back(moved);
    seen_.insert(std::move(moved));
  }
}

// Makes the first directory of the queue the current work. False if there is nothing to do for it.
bool ExpansionInParts::begin(const State& state, std::deque<Moved>& queue) {
  Moved moved = std::move(queue.front());
  queue.pop_front();
  const Record* directory = record_of(state, moved);
  if (directory == nullptr) return false;
  const auto live = stat_if_allowed(lower_, moved.second);
  if (live && has_known_children(*directory, *live)) return false;
  work_ = {std::move(moved), live.value_or(Version{}), live && is_settled(*live)};
  return true;
}

Transaction ExpansionInParts::drop_vanished(const State& state) {
  Transaction steps;
  for (size_t looks = 0; looks < kLooksInAPart && (work_ || !to_prune_.empty()); ++looks) {
    if (!work_) {
      if (!begin(state, to_prune_)) continue;
      if (const State::Entries* entries = state.entries(work_->directory.first)) {
        for (const auto& [name, id] : *entries) work_->names.push_back(name);
      }
    }
    const Record* directory = record_of(state, work_->directory);
    if (directory == nullptr || work_->names.empty()) {
      work_.reset();
      continue;
    }
    std::ranges::move(drop_if_vanished(state, *directory, Name(work_->names.back()), lower_),
                      std::back_inserter(steps));
    work_->names.pop_back();
  }
  return steps;
}

Transaction ExpansionInParts::expand(const State& state) {
  Transaction steps;
  // Directories that these steps make are queued only afterwards, since the state does not have them yet.
  for (size_t looks = 0; looks < kLooksInAPart && (work_ || !to_expand_.empty()); ++looks) {
    try {
      if (!work_) {
        if (!begin(state, to_expand_)) continue;
        if (S_ISDIR(work_->origin.attributes.mode)) work_->names = lower_.list(work_->directory.second);
      }
      const size_t count = std::min(work_->names.size(), kLooksInAPart - looks);
      expand_names(state, count, steps);
      looks += count;
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;
      work_.reset();
    }
  }
  for (const Step& step : steps) {
    const auto* put = std::get_if<Put>(&step);
    if (put == nullptr || !put->record.is_directory()) continue;
    Moved moved{put->record.id, put->record.origin->path};
    if (seen_.insert(moved).second) to_expand_.push_back(std::move(moved));
  }
  return steps;
}

void ExpansionInParts::expand_names(const State& state, size_t count, Transaction& steps) {
  const Record* directory = record_of(state, work_->directory);
  if (directory == nullptr || !S_ISDIR(work_->origin.attributes.mode)) return work_.reset();
  std::ranges::move(expand_children(state, *directory, take_last(work_->names, count), lower_),
                    std::back_inserter(steps));
  if (!work_->names.empty()) return;
  if (work_->is_settled) steps.emplace_back(Put{with_known_children(*directory, work_->origin)});
  work_.reset();
}

}  // namespace stage::layer
