#include "stager/history/only_copies.h"

#include <algorithm>
#include <map>

#include "data/whole_content.h"
#include "layer/compare.h"
#include "stager/changes/merge.h"
#include "stager/git/directories.h"
#include "stager/guards/words.h"
#include "stager/history/slots.h"
#include "stager/history/snapshots.h"
#include "stager/history/undo_history.h"
#include "stager/history/view_edit.h"

namespace stage::stager {
namespace {

using Kind = OnlyCopy::Kind;

// How many added files are compared with a deleted one, to see whether it was only renamed.
constexpr size_t kMostOfOneSize = 16;

// Classifies a path inside a git directory. For objects and refs, `directory` is the git directory that owns them.
struct GitPath {
  enum class Part { objects, refs, hook, other };

  Part part = Part::other;
  Place directory;
};

GitPath split_git_path(const Place& place, std::string_view outer) {
  const std::string inner = "/" + std::string(relative_to(place.path, outer));
  const auto cut = [&](GitPath::Part part, size_t at) {
    return GitPath{part, {place.volume, join(outer, at == 0 ? "" : inner.substr(1, at - 1))}};
  };
  if (inner.ends_with("/logs/refs/stash")) return cut(GitPath::Part::refs, inner.rfind("/logs/"));
  if (inner.find("/logs/") != std::string::npos || inner.find("/refs/remotes/") != std::string::npos) return {};
  if (const size_t at = inner.find("/refs/"); at != std::string::npos) return cut(GitPath::Part::refs, at);
  if (inner.ends_with("/packed-refs")) return cut(GitPath::Part::refs, inner.rfind('/'));
  if (const size_t at = inner.rfind("/objects/"); at != std::string::npos) return cut(GitPath::Part::objects, at);
  const bool is_hook = stage::name_of(parent_of(inner)) == "hooks" && !inner.ends_with(".sample");
  return {is_hook ? GitPath::Part::hook : GitPath::Part::other};
}

// Returns nothing for a path outside git directories.
std::optional<GitPath> git_path_of(const Place& place) {
  const auto outer = outer_git_directory(place.volume, place.path);
  return outer ? std::optional(split_git_path(place, *outer)) : std::nullopt;
}

bool is_same_version(const Image& one, const Image& other) {
  if (one.digest && other.digest) return one.digest == other.digest;
  return one.target == other.target && one.attributes().size == other.attributes().size &&
         (!one.is_file() || one.attributes().mtime == other.attributes().mtime);
}

// Passes the versions that one entry of the undo history holds to LostVersions.
class EntryReader {
 public:
  // `applied` holds the files that earlier entries put in the workspace unmerged. This entry's files are added to it.
  EntryReader(const store::Stage& stage, uint64_t entry, uint64_t undos, std::map<Place, Image>& applied,
              LostVersions& lost)
      : directory_(undo_entry_directory(stage, entry)),
        plan_(load_plan(stage, directory_)),
        before_(stage, plan_.replaces_whole_stage() ? std::optional(plan_.before) : std::nullopt),
        undos_(undos),
        applied_(applied),
        lost_(lost) {}

  void read(const store::Stage& stage) {
    if (plan_.action == Action::sync && plan_.changes == 0) return;  // This sync dropped nothing of the stage's.
    if (plan_.action == Action::land) return;  // The commit that a land replaced is in the branch's reflog.
    if (plan_.replaces_whole_stage()) return read_restore(stage);
    for (const store::Volume volume : stage.applied_volumes()) before_.put(volume, {}, nullptr);
    for (const PlannedMove& move : plan_.moves) {
      const bool is_new = move.brings_file() && move.after->is_file() && !move.before;
      if (is_new && brought_.count(move.after->attributes().size) < kMostOfOneSize) {
        brought_.emplace(move.after->attributes().size, &move.place);
      }
    }
    find_merges();
    for (size_t index = 0; index < plan_.moves.size() && !lost_.has_enough(); ++index) read_move(index);
    for (const Settlement& settlement : plan_.settlements) {
      // If an apply took a path out of the stage without moving a file, the workspace either had the same or won a
      // conflict.
      if (settlement.is_no_op || plan_.move_at(settlement.place) != nullptr || lost_.has_enough()) continue;
      if (const layer::Record* record = staged_record(settlement)) add_dropped(settlement.place, *record);
    }
  }

 private:
  static const layer::Record* staged_record(const Settlement& settlement) { return record_of(settlement.source()); }

  std::string absolute(const Place& place) { return join(before_[place.volume].workspace().root(), place.path); }

  OnlyCopy finding(Kind kind, const Place& place, const std::optional<GitPath>& git) const {
    const bool is_git = git && git->part != GitPath::Part::hook;
    return {kind, shown_path(is_git ? git->directory : place), is_git, undos_};
  }

  void find_merges() {
    for (const Settlement& settlement : plan_.settlements) {
      const layer::Record* record = settlement.merged ? staged_record(settlement) : nullptr;
      if (record == nullptr || !record->is_file()) continue;
      merges_[settlement.place] = &settlement;
      if (record->origin) merges_.emplace(Place{settlement.place.volume, record->origin->path}, &settlement);
    }
  }

  void read_restore(const store::Stage& stage) {
    Snapshots restored(stage, plan_.source);
    for (const store::Volume volume : stage.applied_volumes()) {
      before_[volume].for_each_entry([&](const std::string& path, const layer::Record& record) {
        const layer::Record* kept = restored[volume].state().find(path);
        if (lost_.has_enough() || (kept != nullptr && kept->blob == record.blob && kept->target == record.target))
          return;
        add_dropped({volume, path}, record);
      });
    }
  }

  void add_dropped(const Place& place, const layer::Record& record) {
    const auto git = git_path_of(place);
    if (record.borrows() || (git && git->part != GitPath::Part::objects && git->part != GitPath::Part::hook)) return;
    // `apply --rebase` drops the objects of the commits that it has replayed.
    if (git && plan_.commits > 0) return;
    const OnlyCopy found = finding(Kind::dropped, place, git);
    if (S_ISLNK(record.attributes.mode) && !git) return lost_.add_symlink(found, absolute(place), record.target);
    // A version that cannot be read is lost already, so removing the stage loses nothing more.
    const auto content = record.is_file() ? layer::staged_content(before_[place.volume], record) : std::nullopt;
    if (!content) return;
    found.is_git ? lost_.add_object_file(found, absolute(place), *content)
                 : lost_.add_file(found, absolute(place), *content);
  }

  void read_move(size_t index) {
    const PlannedMove& move = plan_.moves[index];
    const Settlement* settlement = plan_.settlement_at(move.place);
    // The displaced version is not the user's work if an earlier apply of this stage wrote it.
    const auto earlier = applied_.find(move.place);
    const bool was_agents = move.before && earlier != applied_.end() && is_same_version(earlier->second, *move.before);
    const bool is_kept = std::ranges::count(plan_.kept_edits, move.place) > 0;
    if (move.takes_file() && move.surviving_name.empty() && !was_agents && !is_kept) add_displaced(index, settlement);
    if (move.brings_file() && !is_kept && (settlement == nullptr || !settlement->merged))
      applied_[move.place] = *move.after;
  }

  void add_displaced(size_t index, const Settlement* settlement) {
    const PlannedMove& move = plan_.moves[index];
    const auto git = git_path_of(move.place);
    if (git && git->part == GitPath::Part::other) return;
    OnlyCopy found = finding(Kind::displaced, move.place, git);
    const std::string path = absolute(move.place);
    if (S_ISLNK(move.before->attributes().mode) && !git) return lost_.add_symlink(found, path, move.before->target);
    const std::optional<std::string> slot =
        move.before->is_file() ? Slots(index).find_displaced(join(directory_, "files")) : std::nullopt;
    if (!slot) return;
    if (!found.is_git) found.file = *slot;
    Fd file = try_open_at(AT_FDCWD, *slot, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!file) return lost_.add_lost(found);
    const layer::Content content = layer::whole_content(std::move(file));
    if (git && git->part == GitPath::Part::objects) return lost_.add_object_file(found, path, content);
    if (found.is_git) return lost_.add_refs(found, absolute(git->directory), own_refs(content.read_all()));
    const auto merge = merges_.find(move.place);
    const Settlement* merged = merge != merges_.end() && settlement != nullptr ? merge->second : nullptr;
    if (merged != nullptr && merges_cleanly(*settlement, content, *merged)) return;
    if (!is_among_brought(content)) lost_.add_file(found, path, content);
    // The merge had conflicting lines, and the plan does not say which side won. So the stage's version may be lost
    // too.
    if (merged != nullptr) add_dropped(merged->place, *staged_record(*merged));
  }

  bool is_among_brought(const layer::Content& content) {
    const auto [first, last] = brought_.equal_range(content.size);
    return std::any_of(first, last, [&](const auto& each) {
      const Place& place = *each.second;
      return layer::same_bytes(content, layer::workspace_content(before_[place.volume].workspace(), place.path));
    });
  }

  // Returns the text of `packed-refs` without the remote refs, which a fetch would bring back.
  static std::string own_refs(const std::string& text) {
    std::string own;
    for (const std::string_view line : words_of(text, "\n")) {
      if (line.find(" refs/remotes/") == std::string_view::npos) own.append(line).append("\n");
    }
    return own;
  }

  // A settlement also says `merged` if --on-conflict decided conflicting lines. So the merge is run again to find out.
  bool merges_cleanly(const Settlement& source, const layer::Content& displaced, const Settlement& merged) {
    const layer::Snapshot& snapshot = before_[source.place.volume];
    const auto& base = source.source().base;
    if (!base) return false;
    const auto old_text = read_text(layer::kept_text(snapshot, *base));
    const auto users = read_text(displaced);
    const auto agents = read_text(layer::staged_content(snapshot, *staged_record(merged)));
    if (!old_text || !users || !agents) return false;
    const Merged result = merge_text(snapshot, merged.place.path, {*old_text, *users, *agents}, OnConflict::stop);
    return result.clean && !result.is_drivers;
  }

  const std::string directory_;
  const Plan plan_;
  // Only a restore or a sync needs these states. For other plans they are empty, and just give access to the data and
  // the workspace.
  Snapshots before_;
  const uint64_t undos_;
  std::map<Place, Image>& applied_;
  LostVersions& lost_;
  // keyed by the path of the user's version, which for a rename is the old path
  std::map<Place, const Settlement*> merges_;
  std::multimap<uint64_t, const Place*> brought_;  // the files that the plan added, by size
};

}  // namespace

std::vector<OnlyCopy> find_only_copies(const store::Stage& stage, size_t most) {
  const std::vector<uint64_t> entries = undo_entries(stage);
  LostVersions lost(most);
  std::map<Place, Image> applied;
  for (size_t at = 0; at < entries.size() && !lost.has_enough(); ++at) {
    EntryReader(stage, entries[at], entries.size() - at, applied, lost).read(stage);
  }
  return std::move(lost).finish();
}

std::optional<std::string> rescued_directory(const store::Stage& stage) {
  std::string directory = join(stage.shared_directory(), "rescued");
  return list_directory(directory).empty() ? std::nullopt : std::optional(std::move(directory));
}

}  // namespace stage::stager
