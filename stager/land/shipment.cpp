#include "stager/land/shipment.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "data/whole_content.h"
#include "stager/git/kept_objects.h"
#include "stager/git/layout.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

[[noreturn]] void throw_damaged(const UsersRepository& users, const std::string& reason) {
  throw Error(fmt::format("the stage's commits would leave {} damaged ({}); nothing was changed",
                          printable(shown_path(users.home().directory)), reason),
              "repair them in the stage, where git fsck names what is wrong");
}

}  // namespace

Shipment::Shipment(StagedCheckout& checkout, const ObjectIds& tips, const LfsFiles& new_lfs_files)
    : checkout_(checkout),
      users_(*checkout.users()),
      tips_(tips),
      directory_(resolve_what_exists(scratch_.path())),
      git_(Git::in_scratch(directory_)) {
  make_repository();
  pack();
  GitResult reached = walk();
  // In a partial clone, the stage may have fetched commits without their blobs. Mark the pack as a promisor pack, so
  // that git knows that the remote has them.
  if (reached.status != 0 && !files_.empty() && checkout.repository().is_partial_clone()) {
    files_.push_back(files_[0].substr(0, files_[0].rfind('.')) + ".promisor");
    write_new_file(join(directory_, files_.back()), "");
    is_promised_ = true;
    reached = walk();
  }
  if (reached.status != 0) throw_damaged(users_, reached.reason());
  find_lfs_objects(reached.output, new_lfs_files);
}

// Returns the input for `rev-list --stdin`: the tips, less what the user's refs reach. It reads those refs anew on each
// call.
std::string Shipment::range() const {
  const ObjectIds known = UsersRepository(checkout_.roots(), users_.home()).tips();
  return id_lines(tips_) + id_lines(existing_objects(git_, known), "^");
}

GitResult Shipment::walk() const {
  const char* missing = is_promised_ ? "--missing=allow-any" : "--missing=error";
  return git_.try_run({"rev-list", "--objects", "--no-object-names", missing, "--stdin"}, range());
}

void Shipment::require_still_whole() const {
  if (walk().status != 0) throw ConcurrentChange(shown_path(inside(users_.home().directory, "objects")));
}

void Shipment::make_repository() const {
  for (const char* name : {"refs", "objects/info", "objects/pack"}) make_directories(join(directory_, name));
  write_new_file(join(directory_, "HEAD"), "ref: refs/heads/none\n");
  write_new_file(join(directory_, "config"),
                 "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = " +
                     users_.git().run({"rev-parse", "--show-object-format"}));
  write_new_file(join(directory_, "objects/info/alternates"), alternate_line(users_.path_of("objects")));
  const std::string shallow = read_file_or_empty(users_.path_of("shallow"));
  if (!shallow.empty()) write_new_file(join(directory_, "shallow"), shallow);
}

// Packs the objects. pack-objects trusts a staged object's file name as its id, so we discard its index, and have
// index-pack compute the ids from the bytes.
void Shipment::pack() {
  constexpr size_t kEmptyPack = 12 + 32;  // a pack's header, and the longest checksum
  Git::Arguments arguments{"pack-objects", "-q", "--revs", "--delta-base-offset", join(directory_, "made")};
  if (checkout_.repository().is_partial_clone()) {
    if (const auto reason = find_missing_object(checkout_.repository(), tips_)) throw_damaged(users_, *reason);
    arguments.insert(arguments.begin() + 1, "--missing=allow-any");
  }
  const GitResult packed = checkout_.git().try_run(arguments, range());
  if (packed.status != 0) throw_damaged(users_, packed.reason());
  const std::string id = *parse_ref(packed.output);
  const std::string made = fmt::format("{}/made-{}.pack", directory_, id);
  if (layer::whole_content(open_at(AT_FDCWD, made, O_RDONLY)).size <= kEmptyPack) return;

  const std::string name = "objects/pack/pack-" + id;
  files_ = {name + ".pack", name + ".idx"};
  const std::string path = join(directory_, files_[0]);
  check(rename(made.c_str(), path.c_str()), "create", path);
  const GitResult indexed = git_.try_run({"index-pack", "--fsck-objects", path});
  if (indexed.status != 0) throw_damaged(users_, indexed.reason());
}

void Shipment::find_lfs_objects(const std::string& reached, const LfsFiles& new_files) {
  const GitHome& home = checkout_.home();
  const std::string kept =
      kept_lfs_directory(kept_objects_directory(checkout_.roots().stage(), home.directory.volume, home.directory.path));
  for (const std::string& name : lfs_objects_named_in(git_, reached)) {
    if (lfs_object(name)) continue;
    const std::string spare = join(kept, relative_to(name, "lfs/objects"));
    Source source{.content = [&checkout = checkout_, name] { return checkout.git_file(name); }};
    if (new_files.contains(name)) source = source_in_file(new_files.at(name));
    if (!source.content() && exists(spare)) source = source_in_file(spare);
    if (const auto content = source.content(); !content) {
      ++absent_lfs_objects_;
    } else if (is_lfs_object(*content, name)) {
      lfs_.emplace(name, std::move(source));
    } else {
      throw_damaged(users_, name + " has other bytes than its name says");
    }
  }
}

std::optional<Source> Shipment::lfs_object(const std::string& name) const {
  if (lfs_.contains(name)) return lfs_.at(name);
  return exists(users_.path_of(name)) ? std::optional(source_in_file(users_.path_of(name))) : std::nullopt;
}

void Shipment::add_to(DraftSet& drafts) const {
  const Place& directory = users_.home().directory;
  for (const std::string& name : files_) {
    drafts.add_object(inside(directory, name), source_in_file(join(directory_, name)));
  }
  for (const auto& [name, source] : lfs_) drafts.add_object(inside(directory, name), source);
}

}  // namespace stage::stager
