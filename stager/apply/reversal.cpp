#include "stager/apply/reversal.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "data/whole_content.h"
#include "layer/compare.h"
#include "layer/database_files.h"
#include "stager/apply/commit/file_times.h"
#include "stager/apply/commit/intent.h"
#include "stager/apply/git_reversal.h"
#include "stager/git/directories.h"
#include "stager/git/index.h"
#include "stager/history/verify.h"

namespace stage::stager {
namespace {

using layer::Version;

class Reversal {
 public:
  Reversal(const Plan& applied, const std::string& entry, const Roots& roots, std::vector<LaterEdit>& edits,
           std::vector<LostFile>& lost)
      : applied_(applied),
        files_(join(entry, "files")),
        finished_(time_of_commit(entry).value_or(applied.time)),
        roots_(roots),
        edits_(edits),
        lost_(lost) {}

  std::vector<Draft> run() {
    for (size_t index = 0; index < applied_.moves.size(); ++index) {
      const PlannedMove& move = applied_.moves[index];
      const auto live = roots_.stat(move.place);
      if (move.in_place) {
        reverse_in_place(move, live);
      } else if ((!move.after && !live) || !outlasts_undo(applied_, move, roots_)) {
        reverse(index, live);
      }
    }
    // mv other file; apply; the history's copy of `file` is damaged; undo. `file` stays as it was applied, so `other`
    // comes back as a copy of it, and not as a second link.
    for (Draft& draft : drafts_) {
      auto& survivor = draft.source.workspace_inode;
      if (survivor && std::ranges::count(lost_, Place{draft.move.place.volume, *survivor}, &LostFile::place) > 0)
        survivor.reset();
    }
    return std::move(drafts_);
  }

 private:
  void refuse(const PlannedMove& move, std::string what) {
    edits_.push_back({shown_path(move.place), std::move(what)});
  }

  bool has_attributes(const PlannedMove& move, const Version& live, const Image& image) const {
    return live.attributes.mode == image.attributes().mode &&
           layer::same_xattrs(roots_[move.place.volume].xattrs(move.place.path), image.xattrs);
  }

  std::optional<Digest> digest_of_live_index(const PlannedMove& move) const {
    const auto content = content_at(roots_[move.place.volume], move.place.path);
    return content ? std::optional(digest_of_index(content->read_all())) : std::nullopt;
  }

  // True if the workspace still has what the apply put there. A file without a digest was only renamed or linked, and
  // is judged by its size and mtime.
  bool holds(const PlannedMove& move, const Version& live, const Image& image) const {
    const layer::Workspace& root = roots_[move.place.volume];
    if (move.git_index) {
      return digest_of_live_index(move) == image.digest || is_refreshed_split_index(applied_, move.place, roots_);
    }
    if (!has_attributes(move, live, image)) return false;
    if (S_ISLNK(live.attributes.mode)) return root.read_link(move.place.path) == image.target;
    if (!image.is_file()) return true;
    const auto content = image.digest ? workspace_content(root, move.place.path) : std::nullopt;
    if (!content) {
      return looks_unedited(image.attributes(), live.attributes) ||
             (live.attributes.size == image.attributes().size &&
              (live.attributes.mtime == move.old_time || is_time_of_an_undo(roots_.stage(), live.attributes.mtime)));
    }
    return content->size == image.attributes().size && content->fingerprint() == image.digest;
  }

  void reverse_in_place(const PlannedMove& move, const std::optional<Version>& live) {
    const bool only_holds = move.before == move.after;
    if (!live || (live->attributes.mode & S_IFMT) != (move.after->attributes().mode & S_IFMT)) {
      if (!only_holds) refuse(move, "is gone from the workspace");
      return;
    }
    if (!only_holds && !has_attributes(move, *live, *move.after) && !has_attributes(move, *live, *move.before)) {
      return refuse(move, "has been given another mode or other xattrs in the workspace");
    }
    const Image now = image_at(roots_[move.place.volume], move.place.path, *live);
    PlannedMove back{move.place, now, only_holds ? now : move.before, true};
    back.after->version.attributes.atime = live->attributes.atime;
    back.after->version.attributes.mtime = move.before->attributes().mtime;
    back.keeps_time =
        move.before->is_directory()
            ? live->attributes.mtime > finished_ && live->attributes.mtime != move.after->attributes().mtime
            : move.keeps_time || live->attributes.mtime != move.after->attributes().mtime;
    drafts_.push_back({std::move(back)});
  }

  void reverse(size_t index, const std::optional<Version>& live) {
    const PlannedMove& move = applied_.moves[index];
    if (!live && !move.before) return;
    if (live && !move.after) {
      if (!(move.before->is_directory() && S_ISDIR(live->attributes.mode))) {
        refuse(move, "has been added to the workspace again");
      }
      return;
    }
    if (!live && move.after) return refuse(move, "has been deleted in the workspace");
    if (live && !holds(move, *live, *move.after)) return refuse(move, "has been changed in the workspace");
    if (move.makes_directory()) check_emptied(move);
    check_database(move, live);
    const PlannedMove* above = applied_.move_at({move.place.volume, std::string(parent_of(move.place.path))});
    if (!roots_.parent(move.place) && !(above != nullptr && above->removes_directory())) {
      return refuse(move, "has lost its directory in the workspace");
    }

    Draft& draft = drafts_.emplace_back(Draft{{move.place, std::nullopt, move.before}});
    if (live) draft.move.before = Image{.version = *live, .digest = move.after->digest};
    if (live && move.git_index) draft.move.before->digest = digest_of_live_index(move);
    try {
      if (move.takes_file()) find_source(index, draft);
    } catch (const Error& error) {
      if (error.cause() != EIO || outer_git_directory(move.place.volume, move.place.path)) throw;
      drafts_.pop_back();
      const std::string kept = kept_file(index);
      lost_.push_back({move.place, exists(kept) ? kept : ""});
      return;
    }
    // If the undo only restores one name of a hard link whose other name stayed in place, the inode keeps its mtime.
    draft.source.has_other_bytes =
        live || move.surviving_name.empty() || applied_.move_at({move.place.volume, move.surviving_name}) != nullptr;
  }

  // Refuses to put an old database back if that could lose rows. They may be in a log that the apply did not bring, or
  // in a program that has the database open.
  void check_database(const PlannedMove& move, const std::optional<Version>& live) {
    const auto of_sidecar = layer::database_of(move.place.path);
    const bool was_database = move.before && layer::has_size_of_database(move.before->attributes());
    if (!of_sidecar && !was_database && !(live && layer::has_size_of_database(live->attributes))) return;
    const layer::Workspace& root = roots_[move.place.volume];
    const std::string database(of_sidecar.value_or(move.place.path));
    if (!layer::is_database(root, database)) return;
    if (layer::is_database_in_use(root, database)) return refuse(move, "belongs to a database that a program has open");
    for (const std::string& sidecar : layer::sidecars_of(database)) {
      const auto log = sidecar.ends_with(layer::kSharedMemorySuffix) ? std::nullopt : root.stat(sidecar);
      if (log && log->attributes.size > 0 && applied_.move_at({move.place.volume, sidecar}) == nullptr)
        return refuse(move, "belongs to a database with later changes in " + printable(sidecar));
    }
    const auto main = applied_.move_at({move.place.volume, database}) == nullptr ? root.stat(database) : std::nullopt;
    if (main && main->attributes.mtime > finished_) refuse(move, "belongs to a database that has been changed since");
  }

  void check_emptied(const PlannedMove& move) {
    for (const DirectoryEntry& entry : roots_[move.place.volume].list(move.place.path)) {
      const Place inner{move.place.volume, join(move.place.path, entry.name)};
      const PlannedMove* made = applied_.move_at(inner);
      if (made == nullptr || !made->after) edits_.push_back({shown_path(inner), "has been added in the workspace"});
    }
  }

  // The path of the history's copy of the file that a move displaced. It may not exist.
  std::string kept_file(size_t index) const {
    const Slots slots(index);
    return slots.find_displaced(files_).value_or(join(files_, slots.copy()));
  }

  void find_source(size_t index, Draft& draft) const {
    const PlannedMove& move = applied_.moves[index];
    const layer::Workspace& root = roots_[move.place.volume];
    Source& source = draft.source;
    if (move.before->attributes().links > 1) {
      source.group = {move.before->version.identity.inode, move.before->version.identity.device};
    }
    const std::string kept = kept_file(index);
    if (kept != join(files_, Slots(index).copy())) source.history_inode = kept;
    if (exists(kept)) {
      require_sound_displaced_file(move, kept);
      source.content = [kept] {
        return std::optional(layer::whole_content(open_at(AT_FDCWD, kept, O_RDONLY | O_NOFOLLOW)));
      };
    } else if (!move.surviving_name.empty()) {
      source.content = [&root, survivor = move.surviving_name] { return content_at(root, survivor); };
    } else if (move.before->is_file()) {
      throw Error(fmt::format("the undo history has lost its copy of {}", printable(shown_path(move.place))),
                  "nothing was changed; this apply cannot be taken back", ExitCode::error, EIO);
    }
    const auto survivor = move.surviving_name.empty() ? std::nullopt : root.stat(move.surviving_name);
    if (!survivor || survivor->attributes.mode != move.before->attributes().mode) return;
    const bool agrees =
        !move.before->is_file()
            ? !S_ISLNK(survivor->attributes.mode) || root.read_link(move.surviving_name) == move.before->target
            : !exists(kept) || same_bytes(source.content(), workspace_content(root, move.surviving_name));
    if (agrees) source.workspace_inode = move.surviving_name;
  }

  const Plan& applied_;
  const std::string files_;
  const Time finished_;
  const Roots& roots_;
  std::vector<LaterEdit>& edits_;
  std::vector<LostFile>& lost_;
  std::vector<Draft> drafts_;
};

}  // namespace

std::vector<Draft> reverse_moves(const Plan& applied, const std::string& entry, const Roots& roots,
                                 std::vector<LaterEdit>& edits, std::vector<LostFile>& lost) {
  lost.clear();
  return Reversal(applied, entry, roots, edits, lost).run();
}

}  // namespace stage::stager
