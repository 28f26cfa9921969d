#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "state/record.h"
#include "state/wanted_view.h"
#include "store/stage.h"

// What one apply, land, discard, restore or undo does. It is stored as the intent, and then in the undo history.
namespace stage::stager {

// Describes what a workspace path holds, except for a regular file's bytes.
struct Image {
  layer::Version version;
  layer::Xattrs xattrs;
  std::string target;  // of a symlink
  // For a regular file that was read, this is its fingerprint. For a git index it is the digest of its entries.
  std::optional<Digest> digest;

  const layer::Attributes& attributes() const { return version.attributes; }
  bool is_directory() const { return S_ISDIR(version.attributes.mode); }
  bool is_file() const { return S_ISREG(version.attributes.mode); }
  bool operator==(const Image&) const = default;
};

struct Place {
  store::Volume volume = store::Volume::workspace;
  std::string path;
  auto operator<=>(const Place&) const = default;
};

// The change to one workspace path. Directories are made and removed in place; everything else is renamed through a
// slot in a scratch directory. A directory whose entries change has a move too, so that it is made writable meanwhile
// and gets its mtime back.
struct PlannedMove {
  Place place;
  std::optional<Image> before;
  std::optional<Image> after;
  bool in_place = false;    // the inode stays, and only its attributes may change
  bool keeps_time = false;  // the move is in place, and must not set the mtime
  bool git_index = false;   // the file is a git index, so a refresh of it is no edit
  bool git_locked = false;  // the move is made after the others, under git's lock for the file
  uint32_t scratch = 0;     // 0 for the state directory, else one more than an index into Plan::scratches
  // A path in the same volume that still names the inode of `before` afterwards: the new name of a rename, or another
  // hard link. Empty if there is none.
  std::string surviving_name;
  // If this is not 0, the file gets a new mtime once it is in place: see rank_by_age(). Until then it has `old_time`.
  uint32_t time_rank = 0;
  Time old_time;

  bool brings_file() const { return after && !in_place && !after->is_directory(); }
  bool takes_file() const { return before && !in_place && !before->is_directory(); }
  bool makes_directory() const { return after && !in_place && after->is_directory(); }
  bool removes_directory() const { return before && !in_place && before->is_directory(); }
  bool operator==(const PlannedMove&) const = default;
};

// A path that an apply or discard takes out of the stage. To settle the stage is to do that for all such paths, once
// the moves have been made.
struct Settlement {
  Place place;
  layer::Shown before;                  // what the stage held there, for undo to put back
  std::optional<layer::Shown> applied;  // with --at: what the checkpoint held
  bool is_no_op = false;                // the path was staged, but did not differ from the workspace
  bool merged = false;                  // the workspace gets other bytes than the view showed
  // Set if only some hunks were taken: what an apply put in the workspace, and what is to stay staged.
  std::optional<layer::Blob> taken;
  std::optional<layer::Blob> rest;
  const layer::Shown& source() const { return applied ? *applied : before; }
  bool operator==(const Settlement&) const = default;
};

// A ref that a land moves. It is taken back by value, since git may pack it or compact its tables at any time.
struct RefUpdate {
  Place repository;    // the git directory
  std::string name;    // "refs/heads/fix"
  std::string before;  // empty if there was none
  std::string after;
  bool operator==(const RefUpdate&) const = default;
};

// These numbers are stored in plans, and must not change.
enum class Action : uint8_t { apply = 0, discard = 1, restore = 2, undo = 3, land = 4, sync = 5 };

std::string_view name_of(Action action);

struct Plan {
  Action action = Action::apply;
  std::string stage;
  Time time;
  uint64_t entry = 0;    // the plan's number in the undo history; for an undo, that of the apply
  uint64_t changes = 0;  // the number of changes that was reported to the user
  // `before` marks the stage as it was, and `source` what was applied or restored. Only a restore or a sync needs those
  // marks to be kept.
  uint32_t before = 0;
  uint32_t source = 0;
  // An internal mark that is removed from each volume by the transaction that settles it. After a crash, a volume that
  // still has this mark has not been settled.
  uint32_t token = 0;
  // True for a plan of format 1. That holds only the ids of its records, which load_plan() reads from the journal at
  // the marks.
  bool needs_journal_marks = false;
  std::vector<Place> scratches;    // the directories that hold a scratch directory
  std::vector<Place> locks;        // the files that git's locks are taken for
  std::vector<PlannedMove> moves;  // sorted by place, as are the settlements
  std::vector<Settlement> settlements;

  // The next five fields are for a land and an `apply --rebase`.
  uint64_t commits = 0;
  std::vector<RefUpdate> refs;
  std::optional<RefUpdate> staged_commit;  // the commit that `land -m` made in the stage
  std::optional<Digest> index_listing;     // digest_of_listing() for the index that the workspace got
  std::vector<Place> kept_edits;           // the user's uncommitted files that were merged, and lost nothing

  // For an apply of a pinned stage, the base that it had and the one that it gets. Undo switches between these, and
  // does not use the settlements.
  uint32_t base_before = 0;
  uint32_t base_after = 0;
  bool undoes_with_previous = false;  // this is the sync of an `apply --rebase`, which is undone with that apply

  // True for an action that takes the whole stage from the mark `before` to the mark `source`.
  bool replaces_whole_stage() const { return action == Action::restore || action == Action::sync; }
  const PlannedMove* move_at(const Place& place) const;
  const Settlement* settlement_at(const Place& place) const;
  bool operator==(const Plan&) const = default;
};

// Describes the plan for a message, as in "the apply of 3 changes".
std::string describe(const Plan& plan);

std::string encode_plan(const Plan& plan);
// Throws Error, naming `path`, for bytes that are damaged or of a newer format. The lists may be left out.
Plan decode_plan(std::string_view bytes, const std::string& path, bool with_lists = true);

// The path as users see it: one in the git volume starts with ".git", and the root is ".".
std::string shown_path(const Place& place);

// The settlements of one volume.
std::span<const Settlement> settlements_in(const Plan& plan, store::Volume volume);
// Returns `start` plus `rank` nanoseconds.
Time ranked_time(Time start, uint32_t rank);
// Fills in the new mtime of each move that has a `time_rank`, counting from the time of the plan's commit.
void set_new_times(Plan& plan, Time committed);

}  // namespace stage::stager
