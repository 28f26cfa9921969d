#include "state/expansion.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "state/path_cursor.h"
#include "state/unless_denied.h"

namespace stage::layer {
namespace {

// A directory can change again within one tick of its file system's clock, and keep its times.
constexpr int64_t kCoarsestTickSeconds = 2;

class DirectoryExpansion {
 public:
  DirectoryExpansion(const State& state, const Lower& lower) : state_(state), lower_(lower) {}

  void expand(const Record& moved) {
    for (pending_.push_back(moved); !pending_.empty();) {
      Record directory = std::move(pending_.back());
      pending_.pop_back();
      const size_t steps = steps_.size();
      const size_t pending = pending_.size();
      try {
        take_children(directory);
      } catch (const Error& error) {
        if (error.cause() != EACCES) throw;
        steps_.resize(steps);
        pending_.resize(pending);
      }
    }
  }

  void expand_way_to(const Record& moved, std::string_view path) {
    pending_.push_back(moved);
    for (const Name name : components_of(relative_to(path, moved.origin->path))) {
      if (pending_.empty()) return;
      take_child(std::exchange(pending_, {}).back(), name);
    }
  }

  void expand_children(const Record& moved, const std::vector<std::string>& names) {
    for (const std::string& name : names) take_child(moved, Name(name));
  }

  Transaction take_steps() { return std::move(steps_); }

 private:
  void take_children(Record& directory) {
    const Origin& origin = directory.origin.value();
    const auto live = lower_.stat(origin.path);
    if (!live || !S_ISDIR(live->attributes.mode) || has_known_children(directory, *live)) return;
    const bool was_settled = is_settled(*live);
    expand_children(directory, lower_.list(origin.path));
    if (was_settled) steps_.emplace_back(Put{with_known_children(std::move(directory), *live)});
  }

  void take_child(const Record& directory, Name name) {
    const std::string path = join(directory.origin->path, name);
    const auto version = state_.claim(path) == nullptr ? lower_.stat(path) : std::nullopt;
    if (!version) return;
    if (const Record* staged = state_.child(directory.id, name)) {
      // A subdirectory that was staged only as a parent of other entries has moved along, and needs its claim. Any
      // other entry hides a workspace file that the stage never saw, which must stay unclaimed.
      if (staged->is_directory() && staged->borrows() && staged->origin->path == path) {
        steps_.emplace_back(Claim{path, {staged->origin->version}});
      }
      return;
    }
    const State::Match match = state_.match(*version);
    if (match.record == nullptr) {
      Record record = borrowing_record(match.id, path, *version);
      if (S_ISLNK(version->attributes.mode)) record.target = lower_.read_link(path);
      if (record.is_directory()) pending_.push_back(record);
      steps_.emplace_back(Put{std::move(record)});
    }
    steps_.emplace_back(Link{directory.id, std::string(name), match.id});
    steps_.emplace_back(Claim{path, {match.record != nullptr ? match.record->origin->version : *version}});
  }

  const State& state_;
  const Lower& lower_;
  std::vector<Record> pending_;
  Transaction steps_;
};

// A changed hard link that may have names without an entry, and its workspace inode as far as that is known.
struct Unexpanded {
  const Record* record;
  Origin inode;
};

std::vector<Unexpanded> find_unexpanded_links(const State& state, const Lower& lower) {
  std::vector<Unexpanded> links;
  for (const NodeId id : state.workspace_links()) {
    const Record& record = *state.record(id);
    if (!is_changed_link(record)) continue;
    Origin inode = *record.origin;
    const auto live = stat_if_allowed(lower, inode.path);
    const bool is_there = live && live->identity == inode.version.identity;
    if (is_there) inode.version = *live;
    // The ctime of an inode moves when one of its names comes, goes or is renamed.
    const bool has_same_names = is_there && inode.version.attributes.ctime <= record.origin->version.attributes.ctime;
    if (record.owns(kNamesKnown) && has_same_names) continue;
    links.push_back({&record, std::move(inode)});
  }
  return links;
}

std::vector<Origin> inodes_of(const std::vector<Unexpanded>& links) {
  std::vector<Origin> inodes;
  inodes.reserve(links.size());
  for (const Unexpanded& link : links) inodes.push_back(link.inode);
  return inodes;
}

std::unordered_map<NodeId, uint32_t> count_entries(const State& state) {
  std::unordered_map<NodeId, uint32_t> counts;
  for (const auto& [directory, entries] : state.entries_read()) {
    for (const auto& [name, id] : entries) ++counts[id];
  }
  return counts;
}

}  // namespace

std::optional<Version> stat_if_allowed(const Lower& lower, std::string_view path) {
  return unless_denied([&] { return lower.stat(path); });
}

bool has_moved(const State& state, const Record& record) {
  return record.is_directory() && record.borrows() && state.find(record.origin->path) != &record;
}

Transaction expand_directory(const State& state, const Record& moved, const Lower& lower) {
  DirectoryExpansion expansion(state, lower);
  expansion.expand(moved);
  return expansion.take_steps();
}

Transaction expand_way_to(const State& state, const Record& moved, std::string_view path, const Lower& lower) {
  DirectoryExpansion expansion(state, lower);
  expansion.expand_way_to(moved, path);
  return expansion.take_steps();
}

Transaction expand_moved_directories(const State& state, const Lower& lower) {
  DirectoryExpansion expansion(state, lower);
  for (const Record* moved : moved_directories(state)) expansion.expand(*moved);
  return expansion.take_steps();
}

Transaction expand_children(const State& state, const Record& moved, const std::vector<std::string>& names,
                            const Lower& lower) {
  DirectoryExpansion expansion(state, lower);
  expansion.expand_children(moved, names);
  return expansion.take_steps();
}

bool is_settled(const Version& version) {
  return Time::now().seconds() - version.attributes.ctime.seconds() > kCoarsestTickSeconds;
}

Record with_known_children(Record moved, const Version& listed) {
  moved.origin.value().version.attributes.ctime = listed.attributes.ctime;
  moved.own |= kNamesKnown;
  return moved;
}

bool has_known_children(const Record& moved, const Version& live) {
  const Version& listed = moved.origin->version;
  return moved.owns(kNamesKnown) && listed.identity == live.identity &&
         listed.attributes.ctime == live.attributes.ctime;
}

bool is_changed_link(const Record& record) {
  return record.is_workspace_link() && (record.own & (kOwnContent | kOwnMode | kOwnXattrs)) != 0;
}

std::vector<Origin> links_to_find(const State& state, const Lower& lower) {
  return inodes_of(find_unexpanded_links(state, lower));
}

Transaction expand_links(const State& state, const Lower& lower) {
  const std::vector<Unexpanded> links = find_unexpanded_links(state, lower);
  if (links.empty()) return {};
  std::unordered_map<NodeId, uint32_t> names = count_entries(state);
  Transaction steps;
  EntryMaker entries(state, lower, steps);
  for (const std::string& path : lower.find_names(inodes_of(links))) {
    const auto live = stat_if_allowed(lower, path);
    const Record* record = live ? state.record_of_link(live->identity) : nullptr;
    // If the user has removed all other links, the one that is left is a separate file. It joins the record only if the
    // stage's work would otherwise have no name at all.
    if (record == nullptr || (live->attributes.links == 1 && names[record->id] > 0)) continue;
    const Base* base = state.claim_of_origin(*record);
    if (entries.add(path, record->id, base != nullptr ? *base : Base{record->origin->version})) ++names[record->id];
  }
  for (const auto& [record, inode] : links) {
    Record known = *record;
    known.own |= kNamesKnown;
    known.origin->version.attributes.ctime = inode.version.attributes.ctime;
    uint32_t& counted = known.origin->version.attributes.links;
    const uint32_t gained = inode.version.attributes.links - std::min(inode.version.attributes.links, counted);
    known.attributes.links = std::max(known.attributes.links + gained, names[record->id]);
    counted += gained;
    if (known != *record) steps.emplace_back(Put{std::move(known)});
  }
  return steps;
}

bool is_expandable(const State& state) {
  return std::ranges::any_of(state.workspace_links(), [&](NodeId id) { return is_changed_link(*state.record(id)); }) ||
         !moved_directories(state).empty();
}

bool EntryMaker::add(std::string_view path, NodeId file, const Base& base) {
  if (state_.claim(path) != nullptr || state_.find(path) != nullptr) return false;
  const auto directory = open_directory(parent_of(path));
  if (!directory) return false;
  steps_.emplace_back(Link{*directory, std::string(name_of(path)), file});
  steps_.emplace_back(Claim{std::string(path), base});
  return true;
}

std::optional<NodeId> EntryMaker::open_directory(std::string_view path) {
  if (const Record* staged = state_.find(path)) {
    const bool is_in_place = staged->is_directory() && staged->borrows() && staged->origin->path == path;
    return is_in_place ? std::optional(staged->id) : std::nullopt;
  }
  if (const auto known = opened_.find(path); known != opened_.end()) return known->second;
  const auto live = state_.claim(path) == nullptr ? stat_if_allowed(lower_, path) : std::nullopt;
  if (!live || !S_ISDIR(live->attributes.mode)) return std::nullopt;
  const NodeId id = path.empty() ? kRootId : state_.match(*live).id;
  if (!path.empty()) {
    const auto parent = open_directory(parent_of(path));
    if (!parent) return std::nullopt;
    steps_.emplace_back(Link{*parent, std::string(name_of(path)), id});
  }
  steps_.emplace_back(Put{borrowing_record(id, std::string(path), *live)});
  return opened_[std::string(path)] = id;
}

}  // namespace stage::layer
