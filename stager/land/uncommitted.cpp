#include "stager/land/uncommitted.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "data/whole_content.h"
#include "stager/git/config.h"
#include "stager/git/conventions.h"
#include "stager/git/layout.h"
#include "stager/git/settings.h"
#include "stager/land/view_rules.h"
#include "stager/pin/carry.h"

namespace stage::stager {
namespace {

constexpr uint32_t kFile = 0100644;
constexpr uint32_t kProgram = 0100755;
constexpr uint32_t kSymlink = 0120000;

IndexEntry entry_in(const IndexEntries& entries, std::string_view path) {
  const auto found = entries.find(path);
  return found == entries.end() ? IndexEntry() : found->second;
}

// False for a path that leaves the work tree or enters `.git`. A staged tree or index may hold any name.
bool is_work_tree_path(const std::string& path) {
  return !path.empty() && normalize("/" + path).substr(1) == path && !is_within(path, ".git");
}

class Finder {
 public:
  explicit Finder(StagedCheckout& checkout)
      : checkout_(checkout),
        snapshot_(checkout.work_tree()),
        view_(snapshot_, GitSide::stage),
        committed_(read_tree(checkout.git(), checkout.head().commit)),
        index_(read_index(checkout.repository(), GitSide::stage, checkout.home().checkout)) {
    result_.scratch = std::make_shared<TemporaryDirectory>();
    scratch_ = real_path(result_.scratch->path()).value_or(result_.scratch->path());
    const std::string top = normalize(join(snapshot_.stage().workspace(), checkout.top()));
    if (auto tree = find_work_tree(top); tree && tree->top == top) settings_.emplace(std::move(*tree));
  }

  Uncommitted run(const Changes& changes) {
    for (const Change& change : changes) {
      add_candidate(change.path);
      if (change.kind == Kind::renamed) add_candidate(change.old_path);
    }
    add_applied();
    add_what_git_changed();
    std::erase_if(candidates_, [](const std::string& path) { return !is_work_tree_path(path); });
    if (candidates_.empty()) return std::move(result_);
    const ViewRules rules(checkout_, candidates_);
    for (const std::string& path : rules.ignored()) {
      if (!index_.contains(path)) result_.ignored.insert(path);
    }
    if (setting("filter.lfs.process") || setting("filter.lfs.clean")) in_lfs_ = rules.in_lfs();
    for (const std::string& path : candidates_) look_at(path);
    hash_files();
    for (const auto& [path, entry] : found_) judge(path, entry);
    return std::move(result_);
  }

 private:
  std::string in_workspace(std::string_view path) const { return join(checkout_.top(), path); }
  std::optional<std::string> setting(const std::string& key) {
    return settings_ ? settings_->config(key) : std::nullopt;
  }

  void add_candidate(std::string_view path) {
    if (!is_within(path, checkout_.top()) || path == checkout_.top()) return;
    candidates_.emplace(relative_to(path, checkout_.top()));
  }

  // Adds the files that a plain apply has taken from a pinned stage. They are part of its base now, but are still
  // uncommitted.
  void add_applied() {
    const auto base = snapshot_.workspace().pinned();
    if (!base || base->info().unapplied == 0) return;
    const layer::PinnedBase first(snapshot_.stage(), snapshot_.volume(), base->info().unapplied);
    for (const std::string& path : differing_paths(first, *base)) {
      if (view_.is_unstaged(path)) applied_.insert(path);
      add_candidate(path);
    }
  }

  // Adds the paths that the stage's commits or index change. If the agent has committed a change and then reverted it
  // by hand, the file equals the base and is in no Change, but it differs from HEAD.
  void add_what_git_changed() {
    for (const PathChange& change : paths_between(checkout_.git(), checkout_.start(), checkout_.head().commit)) {
      if (!is_work_tree_path(change.path)) continue;
      const bool is_unstaged = !checkout_.is_pinned() && view_.is_unstaged(in_workspace(change.path));
      if (candidates_.insert(change.path).second && is_unstaged) {
        only_if_reverted_[change.path] = {change.old_mode, change.old_id};
      }
    }
    const std::string& name = checkout_.home().checkout;
    for (const PathChange& change : index_changes(checkout_.repository(), GitSide::base, GitSide::stage, name)) {
      if (entry_in(index_, change.path) == entry_in(committed_, change.path)) continue;
      candidates_.insert(change.path);
      only_if_reverted_.erase(change.path);
    }
    for (const auto& [path, entry] : index_) {
      if (entry.mode != kSubmoduleMode || !is_work_tree_path(path) || !has_staged_repository(path)) continue;
      candidates_.insert(path);
      result_.submodules.insert(path);
    }
  }

  // True if the submodule's git directory has staged files. That directory lies elsewhere, so a commit in a submodule
  // need not change anything under its path.
  bool has_staged_repository(const std::string& path) const {
    const auto submodule = checkout_.submodule(path);
    return submodule && submodule->repository().snapshot().state().find(submodule->home().directory.path) != nullptr;
  }

  // Returns the outermost directory at or above the path that is a submodule or a nested repository.
  std::optional<std::string> repository_around(const std::string& path) {
    for (const Name name : components_of(path)) {
      const std::string above(path.data(), name.end() - path.data());
      const auto [known, is_new] = is_repository_.try_emplace(above);
      if (is_new && view_.is_directory(in_workspace(above))) {
        const auto inner = index_.lower_bound(above + "/");
        const bool has_tracked = inner != index_.end() && inner->first.starts_with(above + "/");
        known->second = entry_in(index_, above).mode == kSubmoduleMode ||
                        (!has_tracked && view_.has(in_workspace(above + "/.git")));
      }
      if (known->second) return above;
    }
    return std::nullopt;
  }

  void look_at(const std::string& path) {
    const IndexEntry indexed = entry_in(index_, path);
    if (indexed.unmerged) {
      throw Error(fmt::format("{} has a conflict in the stage's index; nothing was changed", printable(path)),
                  "settle it there, then try again", ExitCode::conflict);
    }
    const std::string place = in_workspace(path);
    IndexEntry& entry = found_[path];
    if (result_.ignored.contains(path)) return;
    if (const auto repository = repository_around(path)) {
      if (*repository != path) result_.submodules.insert(*repository);
      const auto submodule = indexed.mode == kSubmoduleMode ? checkout_.submodule(path) : nullptr;
      // Record a submodule's HEAD only if the stage has moved it. Otherwise any difference is the user's own change.
      const bool is_moved = submodule && submodule->head().commit && submodule->head().commit != submodule->start();
      entry = {indexed.mode, is_moved ? *submodule->head().commit : indexed.id};
    } else if (is_in_git(path) || (indexed.is_left_out && !view_.has(place))) {
      entry = indexed;
    } else if (const auto target = view_.link_target(place)) {
      entry.mode = kSymlink;
      write_new_file(next_file(path), *target);
    } else if (S_ISREG(mode_at(place))) {
      const bool trusts_mode = is_true(setting("core.filemode").value_or("true")) || indexed.mode == 0;
      entry.mode = !trusts_mode ? indexed.mode : (mode_at(place) & S_IXUSR) != 0 ? kProgram : kFile;
      copy_out(path);
    }
  }

  uint32_t mode_at(const std::string& place) const {
    if (!view_.has(place)) return 0;
    const layer::Record* record = snapshot_.state().find(place);
    if (record != nullptr) return snapshot_.attributes(*record).mode;
    const auto version = snapshot_.workspace().stat(place);
    return version ? version->attributes.mode : 0;
  }

  std::string file_at(size_t index) const { return join(scratch_, std::to_string(index)); }
  std::string next_file(const std::string& path) {
    to_hash_.push_back(path);
    return file_at(to_hash_.size() - 1);
  }

  void copy_out(const std::string& path) {
    const auto content = view_.content(in_workspace(path));
    if (!content) throw Error(fmt::format("the staged {} cannot be read", printable(in_workspace(path))));
    std::string file = next_file(path);
    const bool is_pointer = content->size <= kLongestLfsPointer && lfs_object_named_by(content->read_all());
    if (in_lfs_.contains(path) && content->size > 0 && !is_pointer) {
      const std::string pointer = lfs_pointer_to(*content);
      write_new_file(file, pointer);
      result_.lfs[*lfs_object_named_by(pointer)] = file += ".lfs";
    }
    content->copy_to(open_at(AT_FDCWD, file, O_WRONLY | O_CREAT | O_EXCL).get());
  }

  // True if git would convert the file when it adds it. Git leaves the line ends alone in a file that was committed
  // with CRLF, unless an attribute says that it is text.
  bool needs_conversion(size_t index, GitAttributes attributes) {
    const std::string& path = to_hash_[index];
    if (found_.at(path).mode == kSymlink || in_lfs_.contains(path)) return false;
    if (attributes.contains("filter") || attributes.contains("ident") || attributes.contains("working-tree-encoding")) {
      return true;
    }
    const bool has_rule = attributes.contains("text") || attributes.contains("eol") || attributes.contains("crlf");
    if ((!has_rule && !setting("core.autocrlf")) || attributes["text"] == "unset") return false;
    const layer::Content content = layer::whole_content(open_at(AT_FDCWD, file_at(index), O_RDONLY));
    if (content.size > kLargestText) return true;
    if (content.read_all().find("\r\n") == std::string::npos) return false;
    const IndexEntry old = entry_in(index_, path);
    const bool is_guessed = attributes["text"] == "auto" || !has_rule;
    return !is_guessed || !S_ISREG(old.mode) ||
           checkout_.git().run({"cat-file", "blob", old.id}).find("\r\n") == std::string::npos;
  }

  void hash_files() {
    if (to_hash_.empty()) return;
    const auto attributes = settings_ ? settings_->attributes(to_hash_) : std::vector<GitAttributes>();
    std::string plain;
    std::vector<IndexEntry*> entries;
    for (size_t at = 0; at < to_hash_.size(); ++at) {
      IndexEntry& entry = found_.at(to_hash_[at]);
      if (settings_ && needs_conversion(at, attributes[at])) {
        entry.id = settings_->git()
                       .with("GIT_OBJECT_DIRECTORY", checkout_.objects_directory())
                       .line(without_lfs({"hash-object", "-w", "--path=" + to_hash_[at], file_at(at)}));
      } else {
        plain += file_at(at) + "\n";
        entries.push_back(&entry);
      }
    }
    const std::string output = checkout_.git().run({"hash-object", "-w", "--no-filters", "--stdin-paths"}, plain);
    const std::vector<std::string_view> ids = split(output);
    for (size_t at = 0; at < entries.size(); ++at) entries[at]->id = ids.at(at);
  }

  void judge(const std::string& path, const IndexEntry& entry) {
    if (const auto old = only_if_reverted_.find(path); old != only_if_reverted_.end() && old->second != entry) return;
    const IndexEntry indexed = entry_in(index_, path);
    const IndexEntry committed = entry_in(committed_, path);
    if (entry != committed) result_.files.emplace(path, entry);
    if (entry != committed && !applied_.contains(in_workspace(path))) ++result_.only_in_stage;
    if (entry != indexed) result_.index_edits.emplace(path, entry);
    result_.has_other_index |= indexed != entry && indexed != committed;
  }

  StagedCheckout& checkout_;
  const layer::Snapshot& snapshot_;
  const SideFiles view_;
  const IndexEntries committed_;
  const IndexEntries index_;
  std::optional<GitSettings> settings_;
  std::string scratch_;
  std::set<std::string> candidates_;
  // Unstaged files that the stage's commits change, with their versions before those commits. Such a file is
  // uncommitted only if it has that version again; any other is the user's own edit.
  IndexEntries only_if_reverted_;
  std::set<std::string> applied_;  // what add_applied() found, relative to the workspace
  std::set<std::string> in_lfs_;
  std::map<std::string, bool> is_repository_;
  IndexEntries found_;
  std::vector<std::string> to_hash_;
  Uncommitted result_;
};

}  // namespace

Uncommitted find_uncommitted(StagedCheckout& checkout, const Changes& changes) {
  return Finder(checkout).run(changes);
}

std::string tree_with(StagedCheckout& checkout, const IndexEntries& files) {
  const TemporaryDirectory scratch;
  const Git git = checkout.git().with("GIT_INDEX_FILE", join(resolve_what_exists(scratch.path()), "index"));
  git.run({"read-tree", checkout.head().commit.value_or("--empty")});
  update_index(git, files);
  return git.line({"write-tree", "--missing-ok"});
}

}  // namespace stage::stager
