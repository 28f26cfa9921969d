#include "stager/git/layout.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/command.h"
#include "stager/git/kept_objects.h"

namespace stage::stager {
namespace {

void make_symlink(const std::string& target, const std::string& path) {
  check(symlink(target.c_str(), path.c_str()), "create", path);
}

Fd create_file(const std::string& path) {
  return open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL);
}

// Puts the content at `path`: as a symlink if it is large and is a plain file somewhere, and else as a copy.
void share(const layer::Content& content, const std::string& path) {
  constexpr uint64_t kWorthALink = 64 << 10;
  const layer::SharedFd plain = content.size > kWorthALink ? content.plain_file() : nullptr;
  if (const auto file = plain ? real_path(proc_path(plain->get())) : std::nullopt) {
    make_symlink(*file, path);
  } else {
    content.copy_to(create_file(path).get());
  }
}

// True for a shared index or a reftable's table. Git never rewrites a file of such a name, so it is the same on
// whichever side still has it.
bool is_named_once(std::string_view path) {
  return name_of(path).starts_with("sharedindex.") ||
         (name_of(parent_of(path)) == "reftable" && path.ends_with(".ref"));
}

bool is_needed(std::string_view name) {
  return name.ends_with("HEAD") || name == "refs" || name == "packed-refs" || name == "reftable" || name == "logs" ||
         name == "index" || name.starts_with("sharedindex.");
}

class SideLayout {
 public:
  SideLayout(const layer::Snapshot& snapshot, const std::string& directory, GitSide side, const std::string& to,
             Sharing sharing)
      : snapshot_(snapshot), directory_(directory), side_(side), to_(to), sharing_(sharing), files_(snapshot, side) {}

  std::set<std::string> write() {
    write_checkout("");
    for (const std::string& name : files_.list(join(directory_, "worktrees"))) {
      const std::string checkout = join("worktrees", name);
      if (!files_.has(join(source(checkout), "HEAD"))) continue;
      write_checkout(checkout);
      write_new_file(join(target(checkout), "commondir"), "../..\n");
      write_new_file(join(target(checkout), "gitdir"), join(target(checkout), "absent/.git\n"));
    }
    if (!exists(target("refs"))) make_directories(target("refs"));
    return std::move(lost_);
  }

 private:
  std::string source(std::string_view name) const { return name.empty() ? directory_ : join(directory_, name); }
  std::string target(std::string_view name) const { return name.empty() ? to_ : join(to_, name); }

  void write_checkout(const std::string& checkout) {
    make_directories(target(checkout));
    for (const std::string& name : names_in(checkout)) {
      if (is_needed(name)) write_entry(join(checkout, name));
    }
    // Git does not recognise a repository without a HEAD, so write a placeholder.
    if (lost_.contains(join(checkout, "HEAD"))) write_new_file(join(target(checkout), "HEAD"), "ref: refs/lost\n");
  }

  std::set<std::string> names_in(const std::string& name) const {
    std::set<std::string> names = files_.list(source(name));
    if (side_ != GitSide::base) return names;
    for (const GitSide other : {GitSide::stage, GitSide::workspace}) {
      for (const std::string& child : SideFiles(snapshot_, other).list(source(name))) {
        if (is_named_once(join(name, child))) names.insert(child);
      }
    }
    return names;
  }

  void write_entry(const std::string& name) {
    if (name.ends_with(".lock")) return;
    const std::string path = source(name);
    // These two must be copies: git follows no symlink for HEAD, and updates the mtime of a shared index when it reads
    // it.
    const bool may_share =
        sharing_ == Sharing::symlinks && !name.ends_with("HEAD") && !name_of(name).starts_with("sharedindex.");
    const auto link = files_.link_target(path);
    if (link && link->starts_with("refs/")) {
      write_new_file(target(name), "ref: " + *link + "\n");
    } else if (may_share && files_.is_unstaged(path) && files_.has(path)) {
      make_symlink(snapshot_.workspace().host_path(path), target(name));
    } else if (link) {
      throw Error(fmt::format("{} is a symlink, which is not followed in a git directory", printable(path)));
    } else if (files_.is_directory(path)) {
      make_directories(target(name));
      for (const std::string& child : names_in(name)) write_entry(join(name, child));
      if (name_of(name) == "reftable" && !name.starts_with("refs/")) check_tables(name);
    } else if (const auto content = content_of(path); content && may_share) {
      share(*content, target(name));
    } else if (content) {
      content->copy_to(create_file(target(name)).get());
    } else if (side_ == GitSide::base) {
      if (!is_named_once(path)) lost_.insert(name);
    } else if (side_ == GitSide::stage && snapshot_.state().find(path) != nullptr) {
      throw Error(fmt::format("the staged {} cannot be read", printable(path)));
    }
  }

  std::optional<layer::Content> content_of(const std::string& path) const {
    auto content = files_.content(path);
    if (side_ != GitSide::base || !is_named_once(path)) return content;
    if (!content) content = SideFiles(snapshot_, GitSide::stage).content(path);
    return content ? content : SideFiles(snapshot_, GitSide::workspace).content(path);
  }

  // Refuses a `tables.list` that names a path outside its directory, since git would open that file, and delete it
  // after a compaction.
  void check_tables(const std::string& reftable) {
    const std::string list = files_.text(join(source(reftable), "tables.list"));
    for (const std::string_view table : split(list)) {
      if (!is_valid_name(table)) {
        throw Error(fmt::format("{}/tables.list names a table outside its directory", printable(source(reftable))));
      }
      if (side_ == GitSide::base && !exists(join(target(reftable), table))) lost_.insert(join(reftable, table));
    }
  }

  const layer::Snapshot& snapshot_;
  const std::string& directory_;
  GitSide side_;
  const std::string& to_;
  Sharing sharing_;
  SideFiles files_;
  std::set<std::string> lost_;
};

}  // namespace

std::string alternate_line(std::string_view path) {
  std::string line = "\"";
  for (const char byte : path) {
    if (byte == '"' || byte == '\\' || byte == '\n') line += '\\';
    line += byte == '\n' ? 'n' : byte;
  }
  return line + "\"\n";
}

std::set<std::string> lay_out_side(const layer::Snapshot& snapshot, const std::string& directory, GitSide side,
                                   const std::string& to, Sharing sharing) {
  return SideLayout(snapshot, directory, side, to, sharing).write();
}

// Only loose objects and packs are taken from the stage. A staged commit graph, bitmap or list of alternates is
// untrusted, and could make git give wrong answers.
void lay_out_objects(const layer::Snapshot& snapshot, const std::string& directory, const std::string& to) {
  const layer::State& state = snapshot.state();
  const std::string objects = join(directory, "objects");
  make_directories(join(to, "info"));
  std::string alternates;
  if (snapshot.workspace().stat(objects)) alternates += alternate_line(snapshot.workspace().host_path(objects));
  const std::string kept = kept_objects_directory(snapshot.stage(), snapshot.volume(), directory);
  if (exists(kept)) alternates += alternate_line(kept);
  write_new_file(join(to, "info/alternates"), alternates);

  const layer::Record* root = state.find(objects);
  const auto* groups = root != nullptr ? state.entries(root->id) : nullptr;
  if (groups == nullptr) return;
  const SideFiles view(snapshot, GitSide::stage);
  for (const auto& [group, id] : *groups) {
    const auto* entries = group == "pack" || group.size() == 2 ? state.entries(id) : nullptr;
    if (entries == nullptr) continue;
    std::set<std::string> names;
    for (const auto& [name, file] : *entries) {
      if (group != "pack") {
        names.insert(name);
      } else if (name.ends_with(".pack") || name.ends_with(".idx")) {
        for (const char* ending : {".pack", ".idx", ".promisor"})
          names.insert(name.substr(0, name.rfind('.')) + ending);
      }
    }
    make_directories(join(to, group));
    for (const std::string& name : names) {
      const std::string path = join(group, name);
      if (const auto content = view.content(join(objects, path))) share(*content, join(to, path));
    }
  }
}

void write_new_file(const std::string& path, std::string_view bytes) {
  write_all(create_file(path).get(), bytes);
}

}  // namespace stage::stager
