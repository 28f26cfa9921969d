#include "stager/sync/repository_move.h"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/conventions.h"
#include "stager/git/directories.h"
#include "stager/git/replay.h"

namespace stage::stager {
namespace {

using layer::PinnedRepository;

constexpr std::string_view kStash = "refs/stash";

void list_files(const std::string& top, const std::string& name, std::set<std::string>& names) {
  for (const DirectoryEntry& entry : list_directory(name.empty() ? top : join(top, name))) {
    struct stat status {};
    const std::string inner = join(name, entry.name);
    check(lstat(join(top, inner).c_str(), &status), "examine", inner);
    if (S_ISDIR(status.st_mode)) list_files(top, inner, names);
    if (S_ISREG(status.st_mode)) names.insert(inner);
  }
}

CommittedFiles files_that_differ(const Git& git, const std::string& from, const std::string& to) {
  CommittedFiles files;
  const std::string empty = first_line(git.run({"mktree"}));
  const std::string listed = git.run({"diff-tree", "-r", "-z", "--no-renames", from.empty() ? empty : from, to});
  const std::vector<std::string_view> words = split(listed, '\0');
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    // ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS"
    const std::vector<std::string_view> fields = split(words[at], ' ');
    if (fields.at(0) == ":160000" || fields.at(1) == "160000") continue;
    files[std::string(words[at + 1])] = {static_cast<uint32_t>(std::stoul(std::string(fields[1]), nullptr, 8)),
                                         std::string(fields.at(3))};
  }
  return files;
}

// Moves the stage's refs and index in one repository onto the new base.
class RepositoryMove {
 public:
  RepositoryMove(const layer::Snapshot& old, BaseDraft& draft, const PinnedRepository& next, GitMove& move)
      : snapshot_(old),
        draft_(draft),
        next_(next),
        move_(move),
        old_(std::make_shared<Repository>(old, next.directory)),
        head_name_(join(next.checkout, "HEAD")),
        was_(old_->refs(GitSide::base)),
        now_(old_->refs(GitSide::stage)),
        base_(resolve_ref(was_, head_name_).value_or("")),
        tip_(resolve_ref(now_, head_name_).value_or("")),
        new_tip_(tip_),
        has_own_index_(compare_index({old, join(next.directory, join(next.checkout, "index"))}).in_stage) {}

  void run(const SyncOptions& options, SyncReport& report) {
    if (was_ == now_ && !has_own_index_) return;
    const layer::Snapshot blank(snapshot_.stage(), snapshot_.volume(), {},
                                snapshot_.workspace().open_base(draft_.id()));
    merger_.emplace(old_->objects(), work_tree());
    const std::string alternates = join(merger_->objects_directory(), "info/alternates");
    replace_file(alternates,
                 read_file_if_present(alternates).value_or("") +
                     blank.workspace().host_path(join(next_.directory, "objects")) + "\n",
                 false);
    if (!replay_commits(options, report)) return;

    Repository fresh(blank, next_.directory);
    const Repository::Copy copy = fresh.writable_copy(GitSide::workspace, next_.checkout);
    std::set<std::string> names;
    list_files(copy.path, "", names);
    const Git git = copy.git.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", merger_->objects_directory());
    move_refs(git);
    if (has_own_head() || has_own_index_) move_index(git.with("GIT_WORK_TREE", copy.path));
    pack_missing_objects(fresh.objects());

    list_files(copy.path, "", names);
    for (const std::string& name : names) {
      if (!holds_refs_or_index(name, next_.checkout)) continue;
      const std::string path = join(next_.directory, name);
      auto bytes = read_file_if_present(join(copy.path, name));
      if (bytes != GitFile(blank, path).in_workspace()) move_.files[{snapshot_.volume(), path}] = std::move(bytes);
    }
  }

 private:
  std::string work_tree() const { return normalize(join(snapshot_.stage().workspace(), next_.work_tree)); }
  const std::string& head() const { return now_.at(head_name_); }
  bool has_own_head() const { return tip_ != base_ || !was_.contains(head_name_) || was_.at(head_name_) != head(); }

  bool replay_commits(const SyncOptions& options, SyncReport& report) {
    if (tip_ == base_ || tip_.empty() || next_.commit.empty()) {
      if (tip_ == base_) new_tip_ = next_.commit;
      return true;
    }
    if (!next_.work_tree.empty()) {
      // A submodule's commits are not replayed, since the outer repository's commits name them by id.
      if (next_.commit == base_ || next_.commit == tip_) return true;
      report.conflicts.push_back({next_.work_tree, "is a submodule that both the stage and the new base have moved"});
      return false;
    }
    ReplayRequest request{options.upstream,
                          tip_,
                          next_.commit,
                          work_tree(),
                          options.on_conflict == OnConflict::stop,
                          options.on_conflict == OnConflict::workspace ? Winner::ours : Winner::theirs};
    if (!base_.empty()) request.upstream.push_back(base_);
    const Replayed replayed = replay(old_->objects(), request);
    for (const ReplayConflict& conflict : replayed.conflicts) {
      for (const std::string& path : conflict.paths) {
        if (options.on_conflict == OnConflict::markers) move_.disputed.insert(path);
        if (options.on_conflict == OnConflict::workspace) ++report.given_up;
        if (replayed.tip) continue;
        report.conflicts.push_back({path, fmt::format("was changed both in the new base and by the commit {} \"{}\"",
                                                      conflict.commit.substr(0, 7), printable(conflict.subject))});
      }
    }
    if (!replayed.tip) return false;
    new_tip_ = *replayed.tip;
    report.replayed = replayed.kept;
    report.dropped = replayed.dropped;
    // A snapshot base includes the user's uncommitted work, so there the files are merged from the old base instead.
    if (draft_.info().kind == layer::BaseKind::commit) note_committed_files();
    return true;
  }

  void note_committed_files() {
    const std::string& pinned = draft_.info().commit;
    move_.committed = files_that_differ(old_->objects(), base_, tip_);
    move_.replayed = files_that_differ(old_->objects(), pinned, new_tip_);
    const Git real =
        Git::in_work_tree(work_tree()).with("GIT_ALTERNATE_OBJECT_DIRECTORIES", merger_->objects_directory());
    move_.read = [old = old_, real](const std::string& path, const CommittedFile& file, bool is_converted) {
      // A filter fails if what it needs is only in the stage, as an LFS object may be.
      GitResult converted =
          is_converted ? real.try_run({"cat-file", "--filters", "--path=" + path, file.id}) : GitResult{1};
      return converted.status == 0 ? std::move(converted.output) : old->objects().run({"cat-file", "blob", file.id});
    };
  }

  void set_ref(const Git& git, const std::string& name, const std::string& value, const std::string& message) {
    if (value.starts_with(kSymbolic)) {
      git.run({"symbolic-ref", name, value.substr(kSymbolic.size())});
      return;
    }
    git.run({"update-ref", "--create-reflog", "--no-deref", "-m", message, name, value});
    needed_ += value + "\n";
  }

  void move_refs(const Git& git) {
    const auto differs = [](const RefMap& other, const auto& ref) {
      return ref.first.starts_with("refs/") && (!other.contains(ref.first) || other.at(ref.first) != ref.second);
    };
    for (const auto& ref : was_) {
      const bool goes = !now_.contains(ref.first) || ref.first == kStash;
      if (goes && differs(now_, ref)) git.run({"update-ref", "--no-deref", "-d", ref.first});
    }
    for (const auto& ref : now_) {
      if (!differs(was_, ref)) continue;
      if (ref.first != kStash) set_ref(git, ref.first, ref.second, "stage: before sync");
    }
    move_stashes(git);
    if (!has_own_head()) return;
    const bool is_on_branch = head().starts_with(kSymbolic);
    if (is_on_branch) set_ref(git, "HEAD", head(), "");
    const std::string name = is_on_branch ? head().substr(kSymbolic.size()) : "HEAD";
    if (!is_on_branch) set_ref(git, name, tip_, "stage: before sync");
    if (!new_tip_.empty()) set_ref(git, name, new_tip_, "stage: sync onto " + next_.commit.substr(0, 7));
  }

  // The list of stashes is the reflog of one ref.
  void move_stashes(const Git& git) {
    const auto list = [&](GitSide side, const RefMap& refs) {
      return refs.contains(kStash) ? old_->git(side).run({"log", "-g", "--format=%H %gs", std::string(kStash), "--"})
                                   : "";
    };
    const std::string staged = list(GitSide::stage, now_);
    if (staged.empty() || staged == list(GitSide::base, was_)) return;
    git.run({"update-ref", "-d", std::string(kStash)});
    const std::vector<std::string_view> lines = split(staged);
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      const size_t space = line->find(' ');
      const std::string_view message = line->substr(space + 1);
      set_ref(git, std::string(kStash), std::string(line->substr(0, space)),
              message.empty() ? "stash" : std::string(message));
    }
  }

  std::string tree_of(const std::string& commit) const {
    return first_line(commit.empty() ? old_->objects().run({"mktree"})
                                     : old_->objects().run({"rev-parse", commit + "^{tree}"}));
  }

  // Builds the stage's index from the new base's. That has the stat data of the unchanged files, so git need not read
  // those again.
  void move_index(const Git& git) {
    std::string tree = tree_of(new_tip_);
    if (has_own_index_) {
      const GitResult staged = old_->writable_copy(GitSide::stage, next_.checkout).git.try_run({"write-tree"});
      if (staged.status != 0) {
        throw Error("git in the stage has conflicts that are not settled; nothing was changed",
                    "settle them and `git add` the files, then sync again", ExitCode::conflict);
      }
      const std::string added = first_line(staged.output);
      if (added != tree_of(tip_)) tree = merger_->merge(tree_of(tip_), tree, added, Winner::theirs).tree;
    }
    needed_ += tree + "\n";
    git.run({"read-tree", "-i", "--reset", tree});
    if (!has_own_index_) return;
    move_index_flags(git);
    move_intents_to_add(git);
  }

  // Repeats each `git add -N`, which leaves no trace in a tree. Git wants the file to exist, so empty ones are made in
  // a scratch directory.
  void move_intents_to_add(const Git& git) const {
    constexpr uint32_t kIntentToAdd = 0x2000'0000;
    const GitFile file(snapshot_, join(next_.directory, join(next_.checkout, "index")));
    const TemporaryDirectory work_tree;
    std::string paths;
    const Index index = parse_index(file, file.in_view()).value_or(Index());
    for (const IndexRow& row : index.rows) {
      if ((row.flags & kIntentToAdd) == 0 || !std::ranges::all_of(components_of(row.path), is_valid_name)) continue;
      const std::string path = join(work_tree.path(), relative_to(normalize("/" + row.path), "/"));
      make_directories(std::string(parent_of(path)));
      open_at(AT_FDCWD, path, O_WRONLY | O_CREAT);
      paths.append(row.path).push_back('\0');
    }
    if (paths.empty()) return;
    git.with("GIT_WORK_TREE", work_tree.path())
        .run({"-c", "core.bare=false", "-C", work_tree.path(), "--literal-pathspecs", "add", "-N",
              "--pathspec-file-nul", "--pathspec-from-file=-"},
             paths);
  }

  // Carries over the skip-worktree flags that the stage has set or cleared, as by `git sparse-checkout`.
  void move_index_flags(const Git& git) const {
    const auto left_out = [&](const Git& in) {
      const std::string listed = in.run({"ls-files", "-t", "-z"});
      std::map<std::string, bool> paths;
      for (const std::string_view line : split(listed, '\0')) paths.emplace(line.substr(2), line[0] == 'S');
      return paths;
    };
    const auto staged = left_out(old_->writable_copy(GitSide::stage, next_.checkout).git);
    for (const bool is_out : {true, false}) {
      std::string paths;
      for (const auto& [path, flag] : left_out(git)) {
        const auto own = staged.find(path);
        if (flag != is_out && own != staged.end() && own->second == is_out) paths.append(path).push_back('\0');
      }
      if (paths.empty()) continue;
      git.run(
          {"-c", "core.bare=false", "update-index", is_out ? "--skip-worktree" : "--no-skip-worktree", "-z", "--stdin"},
          paths);
    }
  }

  // Packs the objects that the stage's refs need and the new base lacks: the replayed commits, and any of the old base
  // that the user's git has since pruned.
  void pack_missing_objects(const Git& base_objects) {
    const Git all = old_->objects();
    if (!next_.commit.empty()) needed_ += "^" + next_.commit + "\n";
    const std::string reached =
        all.run({"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"}, needed_);
    const std::string answers = base_objects.run({"cat-file", "--batch-check=%(objectname)"}, reached);
    std::string missing;
    for (const std::string_view line : split(answers)) {
      const std::string id(line.substr(0, line.find(' ')));
      const std::string loose = fmt::format("objects/{}/{}", id.substr(0, 2), id.substr(2));
      if (line.ends_with(" missing") && snapshot_.state().find(join(next_.directory, loose)) == nullptr)
        missing += id + "\n";
    }
    if (missing.empty()) return;
    const std::string start = join(merger_->objects_directory(), "info/pack");
    const std::string id = first_line(all.run({"pack-objects", "-q", start}, missing));
    for (const char* ending : {"pack", "idx"}) {
      move_.files[{snapshot_.volume(), join(next_.directory, fmt::format("objects/pack/pack-{}.{}", id, ending))}] =
          read_file_if_present(fmt::format("{}-{}.{}", start, id, ending)).value();
    }
  }

  const layer::Snapshot& snapshot_;
  BaseDraft& draft_;
  const PinnedRepository& next_;
  GitMove& move_;
  const std::shared_ptr<Repository> old_;
  const std::string head_name_;
  const RefMap& was_;
  const RefMap& now_;
  const std::string base_, tip_;  // each is empty for an unborn branch
  std::string new_tip_;
  const bool has_own_index_;
  std::optional<TreeMerger> merger_;
  std::string needed_;  // the ids that the new refs and index name, one a line
};

}  // namespace

bool holds_refs_or_index(std::string_view name, std::string_view checkout) {
  const auto [owner, own] = split_checkout(name);
  if (owner.empty() && own != "logs/HEAD") {
    if (is_within(own, "refs") || is_within(own, "logs") || is_within(own, "reftable") || own == "packed-refs")
      return true;
  }
  return owner == checkout && (own == "HEAD" || own == "ORIG_HEAD" || own == "index" ||
                               own.starts_with("sharedindex.") || is_within(own, "logs") || is_within(own, "reftable"));
}

void move_repository(const layer::Snapshot& old, BaseDraft& draft, const PinnedRepository& next,
                     const SyncOptions& options, GitMove& move, SyncReport& report) {
  RepositoryMove(old, draft, next, move).run(options, report);
}

}  // namespace stage::stager
