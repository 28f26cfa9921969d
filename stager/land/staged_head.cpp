#include "stager/land/staged_head.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "data/area.h"
#include "data/whole_content.h"
#include "stager/git/view/object_keeper.h"
#include "stager/history/view_edit.h"

namespace stage::stager {
namespace {

using layer::Record;

// Writes files of one git directory into the stage, as git would through the view.
class StagedGitFiles {
 public:
  explicit StagedGitFiles(StagedCheckout& checkout)
      : checkout_(checkout), snapshot_(checkout.repository().snapshot()), area_(snapshot_.data()) {}

  void add_object(const std::string& name, const std::string& file) {
    if (checkout_.git_file(name)) return;
    objects_[path_of(name)] = area_.store(layer::whole_content(open_at(AT_FDCWD, file, O_RDONLY)));
  }

  void move_head(const RefUpdate& update, const IndexEntries& index_edits, const std::string& message) {
    const GitHome& home = checkout_.home();
    RefFiles refs([&](const std::string& name) { return read(name); });
    // Stage HEAD and its branch even where they do not change: a live stage must hold the whole checkout, whatever the
    // user's git does next.
    for (const std::string& ref : {home.head(), update.name}) {
      for (const std::string& name : refs.files_of(ref)) {
        if (name != "packed-refs") write(name, read(name));
      }
    }
    write(home.head(), read(home.head()));
    refs.set(update.name, update.after.empty() ? RefValue() : update.after, checkout_.users()->reason(message),
             update.name == home.head() ? "" : home.head());
    for (const auto& [name, bytes] : refs.edits()) write(name, bytes);

    const Repository::Copy copy = checkout_.repository().writable_copy(GitSide::stage, home.checkout);
    update_index(copy.git, index_edits);
    const std::string index = join(home.checkout, "index");
    write(index, read_file_if_present(join(copy.path, index)));
  }

  void commit(control::Editor& editor) {
    area_.sync();
    editor.edit(snapshot_.volume(), [&](const layer::State& present) {
      ViewEdit edit(present, snapshot_.workspace(), snapshot_.data());
      for (const auto& [path, blob] : files_) require_unchanged(path, edit);
      for (const auto& [path, blob] : objects_) put(path, blob, 0444, edit);
      for (const auto& [path, blob] : files_) put(path, blob, 0644, edit);
      area_.sync();
      return edit.finish();
    });
  }

 private:
  std::string path_of(const std::string& name) const { return join(checkout_.home().directory.path, name); }

  std::optional<std::string> read(const std::string& name) {
    const std::string path = path_of(name);
    unstaged_.try_emplace(path, snapshot_.workspace().stat(path));
    const auto content = checkout_.git_file(name);
    return content ? std::optional(content->read_all()) : std::nullopt;
  }

  void write(const std::string& name, const std::optional<std::string>& bytes) {
    read(name);
    files_[path_of(name)] = bytes ? std::optional(area_.pack(*bytes)) : std::nullopt;
  }

  void require_unchanged(const std::string& path, const ViewEdit& edit) const {
    const layer::State& now = edit.seen();
    if (now.find(path + ".lock") != nullptr || !same_record(snapshot_.state().find(path), now.find(path))) {
      throw ConcurrentChange();
    }
    if (!layer::shows_workspace(now, path)) return;
    const auto& then = unstaged_.at(path);
    const auto live = edit.workspace().stat(path);
    if (then ? !live || !then->untouched_in(*live) : live.has_value()) throw ConcurrentChange(path);
  }

  static Record new_record(uint32_t mode, ViewEdit& edit) {
    const Time now = Time::now();
    return {edit.view().new_id(), {0, 0, now, now, now, mode, geteuid(), getegid(), 1}};
  }

  void provide_directory(const std::string& path, ViewEdit& edit) {
    if (path.empty() || edit.view().record_at(path) != nullptr) return;
    if (edit.view().base_at(path) == nullptr && edit.workspace().directory(path)) return;
    provide_directory(std::string(parent_of(path)), edit);
    edit.view().show(path, new_record(S_IFDIR | 0755, edit));
  }

  void put(const std::string& path, const std::optional<layer::Blob>& blob, uint32_t permissions, ViewEdit& edit) {
    layer::WantedView& view = edit.view();
    if (const auto content = view.is_staged(path) ? std::nullopt : workspace_content(edit.workspace(), path)) {
      view.set_base(path, base_of_blob(*edit.workspace().stat(path), area_.pack(content->read_all()), edit.data()));
    }
    if (view.record_at(path) != nullptr) view.hide(path);
    if (!blob) return;
    provide_directory(std::string(parent_of(path)), edit);
    Record record = with_content(new_record(S_IFREG | permissions, edit), *blob);
    if (!checkout_.is_pinned() && files_.contains(path)) record.own |= layer::kHeld;
    view.show(path, std::move(record));
  }

  StagedCheckout& checkout_;
  const layer::Snapshot& snapshot_;
  layer::Area area_;
  // These three are keyed by the path in the volume.
  std::map<std::string, layer::Blob> objects_;
  std::map<std::string, std::optional<layer::Blob>> files_;
  std::map<std::string, std::optional<layer::Version>> unstaged_;  // the workspace's versions, when they were read
};

RefUpdate move_of(StagedCheckout& checkout, const std::string& to) {
  const CheckoutHead head = checkout.head();
  const GitHome& home = checkout.home();
  return {home.directory, head.branch.empty() ? home.head() : head.branch, head.commit.value_or(""), to};
}

}  // namespace

RefUpdate commit_in_stage(StagedCheckout& checkout, const std::string& commit, const IndexEntries& index_edits,
                          const LfsFiles& lfs_files, control::Editor& editor) {
  RefUpdate update = move_of(checkout, commit);
  const TemporaryDirectory scratch;
  const std::string start = join(resolve_what_exists(scratch.path()), "pack");
  const std::string id = checkout.git().line({"pack-objects", "-q", "--revs", start},
                                             commit + "\n" + id_lines(ids_of(checkout.head().commit), "^"));
  StagedGitFiles files(checkout);
  for (const char* ending : {"pack", "idx"}) {
    files.add_object(fmt::format("objects/pack/pack-{}.{}", id, ending), fmt::format("{}-{}.{}", start, id, ending));
  }
  for (const auto& [name, file] : lfs_files) files.add_object(name, file);
  files.move_head(update, index_edits, "commit: " + checkout.git().line({"log", "-1", "--format=%s", commit}));
  // Keep the workspace's objects, as a server would if the stage were mounted. The Snapshot holds the lease that this
  // needs.
  if (!checkout.is_pinned() && !editor.is_mounted()) {
    ObjectKeeper keeper(checkout.roots().stage(), update.repository.volume);
    keeper.keep_soon(update.repository.path);
    keeper.finish();
  }
  files.commit(editor);
  return update;
}

bool take_back_commit(StagedCheckout& checkout, const RefUpdate& made, control::Editor& editor) {
  const RefUpdate back = move_of(checkout, made.before);
  if (back.name != made.name || back.before != made.after) return false;
  const IndexEntries index = read_index(checkout.repository(), GitSide::stage, checkout.home().checkout);
  IndexEntries edits;
  const RefValue parent = made.before.empty() ? RefValue() : made.before;
  for (const PathChange& change : paths_between(checkout.git(), made.after, parent)) {
    const auto indexed = index.find(change.path);
    if ((indexed != index.end() ? indexed->second.id : "") != change.old_id) return false;
    edits[change.path] = {change.new_mode, change.new_id};
  }
  StagedGitFiles files(checkout);
  files.move_head(back, edits, "reset: stage undo");
  files.commit(editor);
  return true;
}

}  // namespace stage::stager
