#include "stager/apply/commit/origins.h"

#include <algorithm>
#include <cstdio>
#include <set>
#include <unordered_set>

#include "base/files.h"
#include "control/editor.h"
#include "data/linked_origin.h"
#include "data/whole_content.h"
#include "journal/journal_reader.h"
#include "stager/history/undo_history.h"
#include "state/expansion.h"

namespace stage::stager {
namespace {

using Paths = std::unordered_set<std::string_view>;

// Renamed files are copied if they total no more than this, so that checkpoints keep them whatever happens to their new
// paths.
constexpr uint64_t kMostCopiedForRenames = 16 << 20;
constexpr uint64_t kLeastCostOfAFile = 4096;

// Reads a journal step by step. It finds the origins, among `paths`, that a record borrows at the journal's end or at a
// mark that still exists.
class Borrowings {
 public:
  explicit Borrowings(const Paths& paths) : paths_(paths) {}

  void operator()(const layer::Put& put) {
    end(put.record.id);
    if (put.record.borrows() && paths_.contains(put.record.origin->path)) {
      open_[put.record.id] = {*put.record.origin, last_mark_};
    }
  }
  void operator()(const layer::Drop& drop) { end(drop.id); }
  void operator()(const layer::AddMark& step) { marks_.insert(last_mark_ = step.mark.id); }
  void operator()(const layer::RemoveMark& step) { marks_.erase(step.id); }
  void operator()(const layer::SetBase& step) { is_pinned_ |= step.id != 0; }
  void operator()(const auto& /*other*/) {}

  bool is_pinned() const { return is_pinned_; }

  std::vector<layer::Origin> origins() const {
    std::vector<layer::Origin> origins;
    for (const auto& [id, borrowing] : open_) origins.push_back(borrowing.origin);
    for (const Borrowing& borrowing : ended_) {
      const auto mark = marks_.upper_bound(borrowing.after_mark);
      if (mark != marks_.end() && *mark <= borrowing.last_mark) origins.push_back(borrowing.origin);
    }
    return origins;
  }

 private:
  struct Borrowing {
    layer::Origin origin;
    uint32_t after_mark = 0;
    uint32_t last_mark = 0;
  };

  void end(layer::NodeId id) {
    auto borrowing = open_.extract(id);
    if (!borrowing || borrowing.mapped().after_mark == last_mark_) return;
    borrowing.mapped().last_mark = last_mark_;
    ended_.push_back(std::move(borrowing.mapped()));
  }

  const Paths& paths_;
  std::unordered_map<layer::NodeId, Borrowing> open_;
  std::vector<Borrowing> ended_;
  std::set<uint32_t> marks_;
  uint32_t last_mark_ = 0;
  bool is_pinned_ = false;
};

struct Borrowed {
  std::vector<layer::Origin> origins;
  bool is_pinned = false;
};

Borrowed borrowed_by(const store::Stage& stage, store::Volume volume, const Paths& paths) {
  Borrowings borrowings(paths);
  layer::JournalReader(stage.journal(volume)).read([&](layer::Transaction& transaction, uint64_t) {
    for (const layer::Step& step : transaction) std::visit(borrowings, step);
    return true;
  });
  std::vector<layer::Origin> origins = borrowings.origins();
  // Undoing a discard stages its records again, so their origins are needed too. The entry of an apply needs none: undo
  // puts its files back first.
  for (const uint64_t entry : undo_entries(stage)) {
    const auto header = read_header(undo_entry_directory(stage, entry));
    if (!header || header->action != Action::discard) continue;
    const Plan plan = read_plan(undo_entry_directory(stage, entry));
    for (const Settlement& settlement : settlements_in(plan, volume)) {
      const auto& record = settlement.before.record;
      if (record && record->borrows() && paths.contains(record->origin->path)) origins.push_back(*record->origin);
    }
  }
  return {std::move(origins), borrowings.is_pinned()};
}

void expand_sibling(const store::Stage& sibling, store::Volume volume) {
  layer::State state;
  layer::JournalReader reader(sibling.journal(volume));
  reader.catch_up(state);
  // A damaged journal cannot be edited, and must not stop an apply of another stage.
  if (reader.scan().damage || !is_expandable(state)) return;
  control::Editor(sibling).edit(volume, [](const layer::State&) { return layer::Transaction(); });
}

// Copies an origin into `kept/`. For anything but a regular file the copy is empty: it only holds the xattrs, and shows
// that the user did not delete the origin.
void keep(const layer::Origin& origin, const layer::Workspace& root, const layer::DataStore& data) {
  const std::string kept = data.kept_path(origin.version.identity);
  std::optional<layer::Version> version;
  std::optional<layer::Content> content;
  try {
    version = root.stat(origin.path);
    if (!version || type_of(*version) != type_of(origin.version)) return;
    if (S_ISREG(version->attributes.mode) && !(content = content_at(root, origin.path))) return;
  } catch (const Error& error) {
    if (error.cause() != EACCES) throw;  // If we may not read the origin, no view could either.
    return;
  }
  // The path now holds another inode, as after an editor's save. That is copied only if the real origin has no copy
  // yet.
  if (version->identity != origin.version.identity && exists(kept)) return;
  const std::string draft = join(data.kept_directory(), "new");
  Fd file = open_at(AT_FDCWD, draft, O_RDWR | O_CREAT | O_TRUNC);
  if (content) content->copy_to(file.get());
  Image image{root.stat(file.get()), root.xattrs(origin.path)};
  std::erase_if(image.xattrs, [](const auto& xattr) { return !xattr.first.starts_with("user."); });
  try {
    give_attributes(file.get(), image, {}, false, kept);
  } catch (const Error& error) {
    if (error.cause() != ENOTSUP) throw;
  }
  // The order matters if we are killed here: the copy must either match one of its checksums, or have none at all.
  const layer::Content copy = layer::whole_content(std::move(file));
  const bool has_sums = exists(layer::DataStore::sums_path(kept));
  if (has_sums) layer::DataStore::add_sum(kept, copy);
  check(rename(draft.c_str(), kept.c_str()), "keep a copy of", origin.path);
  if (content && !has_sums) layer::DataStore::add_sum(kept, copy);
}

}  // namespace

void expand_siblings(const store::Stage& own) {
  for (const store::Stage& stage : store::stages_of(own.workspace(), own.home())) {
    if (stage.name() == own.name()) continue;
    for (const store::Volume volume : stage.applied_volumes()) expand_sibling(stage, volume);
  }
}

void finish_checksums(const layer::DataStore& data, const layer::Version& version) {
  if (version.attributes.size <= layer::largest_copied_origin()) return;
  const std::string origins = layer::origins_directory(data.areas_directory());
  for (const std::string& name : layer::LinkedOrigin::names_in(origins, version.identity)) {
    try {
      layer::LinkedOrigin(origins, name).add_sums();
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;
    }
  }
}

void release_kept_origins(const std::vector<PlannedMove>& moves, const Roots& roots) {
  using layer::DataStore;
  const DataStore data(roots.stage());
  if (!exists(data.kept_directory())) return;
  for (const PlannedMove& move : moves) {
    if (!move.brings_file() || !move.after->is_file()) continue;
    const layer::Identity& identity = move.after->version.identity;
    const std::string kept = data.kept_path(identity);
    const auto live = exists(kept) ? roots[move.place.volume].stat(move.place.path) : std::nullopt;
    if (!live || live->identity != identity) continue;
    // In this order, a kill leaves no copy beside the checksums of another.
    const std::string standby = data.standby_path(identity);
    remove_tree(standby);
    remove_tree(DataStore::sums_path(standby));
    if (exists(DataStore::sums_path(kept)))
      check(rename(DataStore::sums_path(kept).c_str(), DataStore::sums_path(standby).c_str()), "rename", kept);
    check(rename(kept.c_str(), standby.c_str()), "rename", kept);
  }
}

Origins::Origins(const std::vector<PlannedMove>& moves, const Roots& roots)
    : moves_(moves), roots_(roots), data_(roots.stage()), renamed_(data_.kept_directory()) {
  for (const PlannedMove& move : moves) {
    if (move.before && !move.in_place) displaced_[move.place.volume].insert(move.place.path);
  }
  find_renames();
}

void Origins::find_renames() {
  uint64_t bytes = 0;
  for (const PlannedMove& move : moves_) {
    if (move.place.volume != store::Volume::workspace || !move.takes_file() || !move.before->is_file()) continue;
    const Place place{move.place.volume, move.surviving_name};
    const auto survivor = std::ranges::lower_bound(moves_, place, {}, &PlannedMove::place);
    if (survivor == moves_.end() || survivor->place != place || !survivor->brings_file()) continue;
    if (survivor->after->version.identity != move.before->version.identity) continue;
    renames_.emplace(move.place.path, &move);
    bytes += std::max(move.before->attributes().size, kLeastCostOfAFile);
  }
  if (bytes <= kMostCopiedForRenames) renames_.clear();
}

void Origins::keep_once(store::Volume volume, const layer::Origin& origin, bool may_follow) {
  const layer::Identity& identity = origin.version.identity;
  const auto rename = may_follow && volume == store::Volume::workspace ? renames_.find(origin.path) : renames_.end();
  const bool is_renamed = rename != renames_.end() && rename->second->before->version.identity == identity;
  // The view is paused when preserve() asks about the same files again, so the second answer takes no system call.
  if (is_renamed && noted_renames_.contains(rename->second)) return;
  const std::string kept = data_.kept_path(identity);
  // Noting the new path is enough, unless an older copy exists: readers would prefer that, so it has to be replaced.
  if (is_renamed && !exists(kept)) {
    noted_renames_.insert(rename->second);
    const std::set<std::string>* known = renamed_.paths_of(identity);
    has_new_renames_ |= known == nullptr || !known->contains(rename->second->surviving_name);
    renamed_.add(identity, rename->second->surviving_name);
    return;
  }
  if (kept_.empty()) make_directories(data_.kept_directory());
  if (kept_.insert(kept).second) keep(origin, roots_[volume], data_);
}

void Origins::save_renames() {
  if (!std::exchange(has_new_renames_, false)) return;
  make_directories(data_.kept_directory());
  renamed_.save();
}

void Origins::preserve_all() {
  const store::Stage& own = roots_.stage();
  // A file that an earlier apply renamed is still borrowed under its old path, so the search by path below would miss
  // it.
  for (const PlannedMove& move : moves_) {
    if (move.place.volume != store::Volume::workspace || !move.takes_file()) continue;
    const std::set<std::string>* paths = renamed_.paths_of(move.before->version.identity);
    if (paths != nullptr && paths->contains(move.place.path)) {
      keep_once(move.place.volume, {move.place.path, move.before->version}, true);
    }
  }
  for (const store::Stage& stage : store::stages_of(own.workspace(), own.home())) {
    for (const auto& [volume, paths] : displaced_) {
      if (stage.root(volume) != own.root(volume)) continue;
      const Borrowed borrowed = borrowed_by(stage, volume, paths);
      for (const layer::Origin& origin : borrowed.origins) keep_once(volume, origin, !borrowed.is_pinned);
    }
  }
  save_renames();
}

void Origins::preserve(store::Volume volume, const layer::State& present) {
  const Paths& paths = displaced_[volume];
  for (const auto& [id, record] : present.records()) {
    if (record.borrows() && paths.contains(record.origin->path)) keep_once(volume, *record.origin, true);
  }
  save_renames();
}

}  // namespace stage::stager
