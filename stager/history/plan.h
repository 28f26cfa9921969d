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

// What a workspace path holds, but for a file's bytes.
struct Image {
  layer::Version version;
  layer::Xattrs xattrs;
  std::string target;  // of a symlink
  // Of a regular file, if it was read: its fingerprint(), or for a git index the digest of its entries.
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

// The change to one path. Directories are made and removed where they are; all else travels through a slot in a scratch
// directory. A directory whose entries change has a move too, so that it is unlocked and gets its time back.
struct PlannedMove {
  Place place;
  std::optional<Image> before;
  std::optional<Image> after;
  bool in_place = false;    // the inode stays, and only its attributes may change
  bool keeps_time = false;  // in place, and the mtime of `after` is not to be set
  bool git_index = false;   // a refresh does not count as an edit
  bool git_locked = false;  // made last, and under git's lock for it
  uint32_t scratch = 0;     // 0 for the state directory, else one more than an index into Plan::scratches
  // A path in the same volume at which the inode of `before` lives on.
  std::string surviving_name;
  // Unless it is 0, the file gets a new time once it is in place: see rank_by_age(). It came with `old_time`.
  uint32_t time_rank = 0;
  Time old_time;

  bool brings_file() const { return after && !in_place && !after->is_directory(); }
  bool takes_file() const { return before && !in_place && !before->is_directory(); }
  bool makes_directory() const { return after && !in_place && after->is_directory(); }
  bool removes_directory() const { return before && !in_place && before->is_directory(); }
  bool operator==(const PlannedMove&) const = default;
};

// A path that the stage lets go of.
struct Settlement {
  Place place;
  layer::Shown before;                  // what the stage held there, for undo to put back
  std::optional<layer::Shown> applied;  // with --at: what the checkpoint held
  bool is_no_op = false;                // it was staged, but no change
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

// The numbers are part of the format.
enum class Action : uint8_t { apply = 0, discard = 1, restore = 2, undo = 3, land = 4, sync = 5 };

std::string_view name_of(Action action);

struct Plan {
  Action action = Action::apply;
  std::string stage;
  Time time;
  uint64_t entry = 0;    // its number in the history; for an undo, that of the apply
  uint64_t changes = 0;  // how many the user was told of
  // The marks of the stage as it was, and of what was applied or restored. Only a restore needs them to last.
  uint32_t before = 0;
  uint32_t source = 0;
  // A mark that leaves each volume in the transaction that settles it, and so tells whether that has happened.
  uint32_t token = 0;
  // Format 1 has only the ids of a settlement's records, which are in the journal at the marks: see load_plan().
  bool needs_journal_marks = false;
  std::vector<Place> scratches;    // the directories that hold a scratch directory
  std::vector<Place> locks;        // the files that git's locks are taken for
  std::vector<PlannedMove> moves;  // sorted by place, as are the settlements
  std::vector<Settlement> settlements;

  // For a land and an `apply --rebase`.
  uint64_t commits = 0;
  std::vector<RefUpdate> refs;
  std::optional<RefUpdate> staged_commit;  // the one that `land -m` made in the stage
  std::optional<Digest> index_listing;     // digest_of_listing() for the index that the workspace got
  std::vector<Place> kept_edits;           // the user's uncommitted files that were merged, and lost nothing

  // For an apply of a pinned stage: the base that it had, and the one that it gets. Its settlements are only a record.
  uint32_t base_before = 0;
  uint32_t base_after = 0;
  bool undoes_with_previous = false;  // a sync that an `apply --rebase` made

  // True for what moves the whole stage from the mark `before` to the mark `source`.
  bool replaces_whole_stage() const { return action == Action::restore || action == Action::sync; }
  const PlannedMove* move_at(const Place& place) const;
  const Settlement* settlement_at(const Place& place) const;
  bool operator==(const Plan&) const = default;
};

// "the apply of 3 changes".
std::string describe(const Plan& plan);

std::string encode_plan(const Plan& plan);
// Throws Error, naming `path`, for bytes that are damaged or of a newer format. The lists may be left out.
Plan decode_plan(std::string_view bytes, const std::string& path, bool with_lists = true);

// As users see it: a path in the git volume starts with ".git", and the root is ".".
std::string shown_path(const Place& place);

// Those of one volume.
std::span<const Settlement> settlements_in(const Plan& plan, store::Volume volume);
// So many nanoseconds later.
Time ranked_time(Time start, uint32_t rank);
// Gives the images of the files that get new times those that follow from the time of the plan's commit.
void set_new_times(Plan& plan, Time committed);

}  // namespace stage::stager
