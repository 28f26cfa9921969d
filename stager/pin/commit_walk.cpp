#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "data/ignore_tree.h"
#include "stager/git/config.h"
#include "stager/git/file_kinds.h"
#include "stager/git/work_trees.h"
#include "stager/pin/walks.h"

namespace stage::stager {
namespace {

using layer::PinnedEntry;

// Marks the items that a sparse checkout leaves out. Its patterns are written like a .gitignore, but what they match is
// included. A path that no pattern matches follows its directory.
void leave_out_what_is_not_in_cone(PinnedCheckout& checkout) {
  const auto is_sparse = checkout.setting("core.sparsecheckout");
  const auto text = read_file_if_present(join(checkout.copy_directory(), "info/sparse-checkout"));
  if (!is_sparse || !is_true(*is_sparse) || !text) return;
  const layer::IgnoreFile patterns(*text, false);
  std::unordered_map<std::string_view, bool> directories{{"", false}};
  for (TreeItem& item : checkout.items()) {
    const bool is_in = patterns.ignores(item.path, item.is_tree() || item.is_submodule())
                           .value_or(directories.at(parent_of(item.path)));
    if (item.is_tree()) {
      directories.emplace(item.path, is_in);
    } else {
      item.is_left_out = !is_in;
    }
  }
}

class CommitWalk {
 public:
  CommitWalk(RealFiles& files, GitCopies& copies) : files_(files), draft_(files.draft()), copies_(copies) {}

  PinnedCheckouts run(const std::string& commit) {
    if (!add_work_tree("", commit)) {
      throw Error(fmt::format("the git directory of {} cannot be pinned", printable(draft_.stage().workspace())),
                  "use a live stage, without -b or --base");
    }
    return std::move(checkouts_);
  }

 private:
  bool add_work_tree(const std::string& top, const std::string& commit) {
    files_.add_directory(top);
    const auto link = files_.stat(join(top, ".git"));
    auto opened = link ? PinnedCheckout::open(files_, copies_, top, commit) : nullptr;
    if (!opened) return false;
    PinnedCheckout& checkout = *checkouts_.emplace_back(std::move(opened));
    if (!S_ISDIR(link->attributes.mode)) files_.add_all(join(top, ".git"));
    leave_out_what_is_not_in_cone(checkout);
    add_rules(checkout.ignore_rules("", ""));

    const auto minds_modes = checkout.setting("core.filemode");
    std::vector<const TreeItem*> missing;
    for (const TreeItem& item : checkout.items()) {
      if (item.is_tree()) continue;
      if (name_of(item.path) == ".gitignore" && S_ISREG(item.mode) && (item.size || !item.is_left_out))
        add_rules(checkout.ignore_rules(parent_of(item.path), checkout.read_blob(item)));
      if (item.is_left_out) continue;
      const std::string path = checkout.in_workspace(item.path);
      files_.add_directory(parent_of(path));
      if (item.is_submodule()) {
        add_work_tree(path, std::string(item.id));
      } else if (auto entry = checkout.pin_if_clean(item)) {
        if (!minds_modes || is_true(*minds_modes)) give_mode(*entry, item);
        draft_.put(path, std::move(*entry));
      } else {
        missing.push_back(&item);
      }
    }
    check_out(checkout, missing);
    look_for_ignored(checkout);
    return true;
  }

  static void give_mode(PinnedEntry& entry, const TreeItem& item) {
    uint32_t& mode = entry.version.attributes.mode;
    if (!entry.is_file() || (mode & S_IXUSR) == (item.mode & S_IXUSR)) return;
    mode = (item.mode & S_IXUSR) != 0 ? mode | (mode & 0444) >> 2 : mode & ~0111U;
  }

  void add_rules(layer::IgnoreRules rules) {
    ignored_.add(rules);
    draft_.info().rules.push_back(std::move(rules));
  }

  // Has git check out the files that are modified or missing in the workspace, through the user's filters.
  void check_out(PinnedCheckout& checkout, const std::vector<const TreeItem*>& items) {
    if (items.empty()) return;
    const std::string index = join(layer::base_directory(draft_.stage(), draft_.id()), "index");
    replace_file(index, write_index(checkout.items(), checkout.root_tree(), [](const TreeItem&) { return nullptr; }),
                 false);
    std::string paths;
    for (const TreeItem* item : items) paths.append(item->path).push_back('\0');
    const std::string prefix = "--prefix=" + draft_.place_for(checkout.in_workspace("")) + "/";
    const GitResult result = checkout.real_git()
                                 .with("GIT_INDEX_FILE", index)
                                 .try_run({"-c", "core.splitIndex=false", "-c", "index.sparse=false", "checkout-index",
                                           "--force", "-z", "--stdin", prefix},
                                          paths);
    if (result.status != 0) {
      throw Error(fmt::format("git cannot check out the commit: {}", result.reason()),
                  "mend that, or name another commit");
    }
    remove_tree(index);
    copies_.link_new_objects();  // A filter such as LFS may have fetched objects.

    for (const TreeItem* item : items) {
      const std::string path = checkout.in_workspace(item->path);
      struct stat status {};
      check(lstat(draft_.place_for(path).c_str(), &status), "check out", path);
      PinnedEntry entry = BaseDraft::new_entry(status.st_mode, status.st_size);
      entry.object = item->id;
      if (entry.is_file()) {
        entry.source = layer::ByteSource::stored;
        entry.holder = draft_.id();
        entry.fingerprint = BaseDraft::fingerprint_of(draft_.place_for(path));
        // If the user has only edited the file, it keeps the permissions that it has in the workspace.
        const auto present = files_.stat(path);
        if (present && S_ISREG(present->attributes.mode)) entry.version.attributes.mode = present->attributes.mode;
        give_mode(entry, *item);
      } else {
        entry.target = checkout.read_blob(*item);
      }
      draft_.put(path, std::move(entry));
    }
  }

  // Adds the untracked directories that hold ignored files, such as one whose own .gitignore is "*". Ignored files show
  // from the live workspace, but only in a directory that the base has.
  void look_for_ignored(PinnedCheckout& checkout) {
    std::vector<std::string> pending;
    const auto visit = [&](const std::string& directory, bool is_tracked) {
      for (const DirectoryEntry& entry : files_.list(directory)) {
        if (entry.type != DT_DIR && entry.type != DT_UNKNOWN && is_tracked) continue;
        const std::string path = join(directory, entry.name);
        const auto version = draft_.find(path) == nullptr && !copies_.covers(path) ? files_.stat(path) : std::nullopt;
        if (!version) continue;
        if (ignored_.ignores(path, S_ISDIR(version->attributes.mode))) {
          files_.add_directory(directory);
        } else if (S_ISDIR(version->attributes.mode) && entry.name != ".git" && !files_.stat(join(path, ".git"))) {
          pending.push_back(path);
        }
      }
    };
    visit(checkout.in_workspace(""), true);
    for (const TreeItem& item : checkout.items()) {
      if (item.is_tree() && draft_.tree().contains(checkout.in_workspace(item.path)))
        visit(checkout.in_workspace(item.path), true);
    }
    while (!pending.empty()) {
      const std::string directory = std::move(pending.back());
      pending.pop_back();
      // An untracked .gitignore counts only if it ignores itself. Otherwise the view hides it, and git there would not
      // read it.
      if (const auto text = files_.read(join(directory, ".gitignore"))) {
        auto rules = checkout.ignore_rules(relative_to(directory, checkout.in_workspace("")), *text);
        if (layer::IgnoreFile(*text, rules.ignores_case).ignores(".gitignore", false) == true)
          add_rules(std::move(rules));
      }
      visit(directory, false);
    }
  }

  RealFiles& files_;
  BaseDraft& draft_;
  GitCopies& copies_;
  layer::IgnoreTree ignored_;
  PinnedCheckouts checkouts_;
};

}  // namespace

PinnedCheckouts add_commit(RealFiles& files, GitCopies& copies, const std::string& commit) {
  return CommitWalk(files, copies).run(commit);
}

void write_clean_checkout(PinnedCheckout& checkout, BaseDraft& draft) {
  const std::string& directory = checkout.copy_directory();
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const std::string_view name = entry.name;
    const bool stays = name == "HEAD" || name == "FETCH_HEAD";
    if ((belongs_to_checkout(name) && !stays) || name.starts_with("sharedindex.")) remove_tree(join(directory, name));
  }
  const auto version_of = [&](const TreeItem& item) -> const layer::Version* {
    const std::string path = checkout.in_workspace(item.path);
    const PinnedEntry* entry = item.is_submodule() || draft.is_renewed(path) ? nullptr : draft.find(path);
    return entry != nullptr ? &entry->version : nullptr;
  };
  const Fd index = open_at(AT_FDCWD, join(directory, "index"), O_WRONLY | O_CREAT | O_EXCL, 0644);
  write_all(index.get(), write_index(checkout.items(), checkout.root_tree(), version_of));
  // The index gets the time of the pin. Git may compare whole seconds only, and so miss an edit in the second in which
  // a file was last changed. But it rereads each file that is as new as the index, and no edit in the view can be older
  // than the pin.
  const std::array times{draft.info().pinned_at.to_timespec(), draft.info().pinned_at.to_timespec()};
  check(futimens(index.get(), times.data()), "set the time of an index");
}

}  // namespace stage::stager
