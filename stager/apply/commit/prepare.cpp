#include "stager/apply/commit/prepare.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/fault.h"
#include "base/text.h"
#include "data/inode_search.h"
#include "stager/git/index.h"

namespace stage::stager {
namespace {

constexpr uint64_t kSmallFile = 256 << 10;

// Returns false if the file system, or fs.protected_hardlinks, allows no such link.
bool try_link(int from, const std::string& name, int to, const std::string& slot, const PlannedMove& move) {
  if (linkat(from, name.c_str(), to, slot.c_str(), 0) == 0) return true;
  if (errno == ENOENT) throw ConcurrentChange(shown_path(move.place));
  if (errno != EXDEV && errno != EPERM && errno != EMLINK && errno != ENOTSUP) {
    throw_system_error("link", shown_path(move.place));
  }
  return false;
}

class Preparer {
 public:
  Preparer(const Roots& roots, const Scratch& scratch) : roots_(roots), scratch_(scratch) {}

  void bring(Draft& draft, const std::string& slot) {
    PlannedMove& move = draft.move;
    const int directory = scratch_.directory(move.scratch);
    const layer::Workspace& root = roots_[move.place.volume];
    const Group group{move.place.volume, move.scratch, draft.source.group};
    const auto first = groups_.find(group);
    if (first != groups_.end() && try_link(directory, first->second.slot, directory, slot, move)) {
      move.after = *first->second.image;
      return;
    }
    if (link_existing(draft, directory, slot)) {
      move.after->version = root.stat(open_entry(directory, slot).get());
    } else {
      const std::string shown = shown_path(move.place);
      const Fd entry = create_entry(directory, slot, *move.after, shown);
      if (move.after->is_file()) move.after->digest = fill(entry.get(), draft, shown);
      give_attributes(entry.get(), *move.after, {}, true, shown);
      move.after->version = root.stat(entry.get());
    }
    if (draft.source.group != Source().group) groups_[group] = {slot, &*move.after};
  }

  // Reads the xattrs and symlink target of what a move displaces, for undo. A regular file that is renamed into the
  // undo history keeps its own xattrs, and is skipped.
  void describe_before(PlannedMove& move) const {
    if (!move.before || move.before == move.after) return;
    if (move.takes_file() && move.before->is_file() && move.scratch == 0 && move.surviving_name.empty()) return;
    const auto digest = move.before->digest;
    move.before = image_at(roots_[move.place.volume], move.place.path, move.before->version);
    move.before->digest = digest;
  }

  // Undo uses the fingerprint to notice that its copy of a displaced file has been damaged.
  void take_fingerprint(PlannedMove& move) const {
    if (move.before->digest || move.git_index) return;
    if (const auto content = layer::workspace_content(roots_[move.place.volume], move.place.path)) {
      move.before->digest = content->fingerprint();
    }
  }

  void keep_copy(PlannedMove& move, const std::string& slot) {
    const auto content = content_at(roots_[move.place.volume], move.place.path);
    if (!content) throw ConcurrentChange(shown_path(move.place));
    content->copy_to(open_at(scratch_.directory(0), slot, O_WRONLY | O_CREAT | O_EXCL).get());
  }

 private:
  using Group = std::tuple<store::Volume, uint32_t, std::pair<uint64_t, uint64_t>>;
  struct First {
    std::string slot;
    const Image* image;
  };

  bool link_existing(const Draft& draft, int directory, const std::string& slot) const {
    const Source& source = draft.source;
    if (source.workspace_inode) {
      const layer::SharedFd parent = roots_.parent({draft.move.place.volume, *source.workspace_inode});
      if (!parent) throw ConcurrentChange(*source.workspace_inode);
      const std::string name(stage::name_of(*source.workspace_inode));
      if (try_link(parent->get(), name, directory, slot, draft.move)) return true;
    }
    return source.history_inode && try_link(AT_FDCWD, *source.history_inode, directory, slot, draft.move);
  }

  static Digest fill(int file, Draft& draft, const std::string& shown) {
    std::optional<std::string> bytes = std::move(draft.source.bytes);
    try {
      const auto content = bytes ? std::nullopt : draft.source.content();
      if (!bytes && !content) throw ConcurrentChange(shown);
      const bool may_have_holes = content && content->size > draft.move.after->attributes().blocks * S_BLKSIZE + 4096;
      if (content && !draft.move.git_index && (content->size > kSmallFile || may_have_holes)) {
        content->copy_to(file);
        return content->fingerprint();
      }
      if (content) bytes = content->read_all();
      write_all(file, *bytes);
    } catch (const Error& error) {
      if (error.cause() == 0 || error.code() != ExitCode::error) throw;
      if (error.remedy().empty()) throw_system_error("write", shown, error.cause());
      throw Error(fmt::format("cannot write {}: {}", printable(shown), error.what()), error.remedy(), error.code(),
                  error.cause());
    }
    return draft.move.git_index ? digest_of_index(*bytes) : digest_of(*bytes);
  }

  const Roots& roots_;
  const Scratch& scratch_;
  std::map<Group, First> groups_;
};

// The moves that displace names of one inode, and a name that the inode keeps, if any.
struct Displaced {
  std::vector<PlannedMove*> moves;
  std::string surviving_name;
};
using DisplacedInodes = std::map<layer::Inode, Displaced>;

void search_workspace_for_names(const layer::Workspace& root, DisplacedInodes& inodes,
                                const std::set<std::string_view>& leaving) {
  layer::InodeSearch search;
  for (const auto& [key, names] : inodes) {
    const PlannedMove& first = *names.moves[0];
    if (names.surviving_name.empty() && names.moves.size() < first.before->attributes().links) {
      search.want(key.first, 1, first.place.path);
    }
  }
  search.run(root, [&](const std::string& path) {
    const auto version = leaving.contains(path) ? std::nullopt : root.stat(path);
    const auto found = version ? inodes.find(inode_of(*version)) : inodes.end();
    if (found == inodes.end() || !found->second.surviving_name.empty()) return false;
    found->second.surviving_name = path;
    return true;
  });
}

void find_surviving_names_in(store::Volume volume, std::vector<Draft>& drafts, const Roots& roots) {
  DisplacedInodes inodes;
  std::set<std::string_view> leaving;
  std::set<std::string_view> linked;
  for (const Draft& draft : drafts) {
    if (draft.move.place.volume == volume && draft.source.workspace_inode) linked.insert(*draft.source.workspace_inode);
  }
  for (auto& [move, source] : drafts) {
    if (move.place.volume != volume || !move.takes_file()) continue;
    if (move.before->attributes().links == 1 && !linked.contains(move.place.path)) continue;
    inodes[inode_of(move.before->version)].moves.push_back(&move);
    leaving.insert(move.place.path);
  }
  if (inodes.empty()) return;
  for (const auto& [move, source] : drafts) {
    if (move.place.volume != volume || !source.workspace_inode) continue;
    const auto version = roots[volume].stat(*source.workspace_inode);
    const auto found = version ? inodes.find(inode_of(*version)) : inodes.end();
    if (found != inodes.end()) found->second.surviving_name = move.place.path;
  }
  search_workspace_for_names(roots[volume], inodes, leaving);
  for (const auto& [key, names] : inodes) {
    for (PlannedMove* move : names.moves) move->surviving_name = names.surviving_name;
  }
}

const Place& place_of(const Draft& draft) {
  return draft.move.place;
}

}  // namespace

void complete_drafts(std::vector<Draft>& drafts, const Roots& roots) {
  std::set<Place> holders;
  for (const auto& [move, source] : drafts) {
    if (!move.in_place) holders.insert({move.place.volume, std::string(parent_of(move.place.path))});
  }
  for (const Draft& draft : drafts) holders.erase(draft.move.place);
  for (const Place& place : holders) {
    const auto version = roots.stat(place);
    if (!version || !S_ISDIR(version->attributes.mode)) throw ConcurrentChange(shown_path(place));
    drafts.push_back({{place, Image{*version}, Image{*version}, true, true}});
  }

  // Drafts are large, so we sort pointers and then move each draft only once.
  std::vector<Draft*> order;
  order.reserve(drafts.size());
  for (Draft& draft : drafts) order.push_back(&draft);
  std::ranges::stable_sort(order, {}, [](const Draft* draft) -> const Place& { return place_of(*draft); });
  std::vector<Draft> sorted;
  sorted.reserve(drafts.size());
  for (Draft* draft : order) sorted.push_back(std::move(*draft));
  drafts = std::move(sorted);
}

void find_surviving_names(std::vector<Draft>& drafts, const Roots& roots) {
  for (const store::Volume volume : roots.stage().applied_volumes()) find_surviving_names_in(volume, drafts, roots);
}

void prepare_files(std::vector<Draft>& drafts, const Roots& roots, const Scratch& scratch, bool keep_displaced,
                   const Progress& progress) {
  Preparer preparer(roots, scratch);
  for (size_t index = 0; index < drafts.size(); ++index) {
    if (progress) progress(index, drafts.size());
    if (!drafts[index].move.brings_file()) continue;
    preparer.bring(drafts[index], Slots(index).incoming);
    fault_point("file-prepared");
  }
  if (progress) progress(drafts.size(), drafts.size());
  for (size_t index = 0; index < drafts.size(); ++index) {
    PlannedMove& move = drafts[index].move;
    preparer.describe_before(move);
    if (!keep_displaced || !move.takes_file() || !move.before->is_file()) continue;
    // A file that only moves needs no copy: undo moves it back.
    const auto survivor = std::ranges::lower_bound(drafts, Place{move.place.volume, move.surviving_name}, {}, place_of);
    const bool only_moves = !move.surviving_name.empty() && survivor != drafts.end() &&
                            survivor->move.place.path == move.surviving_name && survivor->move.brings_file() &&
                            survivor->move.after->version.identity == move.before->version.identity;
    if (only_moves) continue;
    preparer.take_fingerprint(move);
    // The new name was meant to be a hard link to this inode, but had to be copied. So the inode keeps no name after
    // all.
    if (survivor != drafts.end() && survivor->move.place.path == move.surviving_name) move.surviving_name.clear();
    if (move.scratch != 0 || !move.surviving_name.empty()) preparer.keep_copy(move, Slots(index).copy());
  }
}

}  // namespace stage::stager
