#include "state/link_counts.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "state/expansion.h"

namespace stage::layer {
namespace {

using Key = std::tuple<uint64_t, uint64_t, uint32_t>;

Key key_of(const Version& version) {
  return {version.identity.inode, version.identity.birth, version.identity.device};
}

bool is_link(const Version& version) {
  return version.attributes.links > 1 && !S_ISDIR(version.attributes.mode);
}

// A workspace inode that has, or had, several names.
struct LinkedInode {
  std::optional<Origin> live;  // one of its names, if it has any that is known
  std::set<std::string> claimed;
  std::vector<NodeId> records;

  uint32_t unclaimed() const {
    const uint32_t links = live ? live->version.attributes.links : 0;
    return links - std::min<uint32_t>(links, claimed.size());
  }
};

class LinkCounter {
 public:
  LinkCounter(State& state, const Lower& lower) : state_(state), lower_(lower) {}

  void run() {
    for_each_entry(state_, [&](const std::string& path, const Record& record) {
      if (!record.is_directory()) ++names_[record.id];
      if (record.origin && is_link(record.origin->version)) paths_[record.id].push_back(path);
    });
    gather_records();
    gather_claims();
    stage_unanswered_names();
    for (auto& [key, inode] : inodes_) settle(inode);
  }

 private:
  void gather_records() {
    Transaction steps;
    for (const auto& [id, record] : state_.records()) {
      if (record.is_directory()) continue;
      const uint32_t names = names_[id];
      if (record.origin && is_link(record.origin->version) && (names > 0 || !is_changed_link(record))) {
        inodes_[key_of(record.origin->version)].records.push_back(id);
      } else if (names == 0) {
        steps.emplace_back(Drop{id});
      } else if (record.attributes.links != names) {
        Record counted = record;
        counted.attributes.links = names;
        steps.emplace_back(Put{std::move(counted)});
      }
    }
    state_.consume(steps);
    for (auto& [key, inode] : inodes_) {
      // A record without a name is needed only where there is no other.
      std::ranges::sort(inode.records, {}, [&](NodeId id) { return std::pair(names_[id] == 0, id); });
      while (inode.records.size() > 1 && names_[inode.records.back()] == 0) {
        state_.apply(Drop{inode.records.back()});
        inode.records.pop_back();
      }
      for (const NodeId id : inode.records) look_at(state_.record(id)->origin->path, key, inode);
    }
  }

  // True if the path is a name of the inode.
  bool look_at(const std::string& path, const Key& key, LinkedInode& inode) const {
    const auto live = stat_if_allowed(lower_, path);
    if (!live || key_of(*live) != key) return false;
    if (!inode.live) inode.live = Origin{path, *live};
    return true;
  }

  void gather_claims() {
    for (const auto& [directory, claims] : state_.all_claims()) {
      for (const auto& [name, base] : claims) {
        const Key key = key_of(base.version);
        if (!is_link(base.version) && !inodes_.contains(key)) continue;
        std::string path = join(directory, name);
        if (LinkedInode& inode = inodes_[key]; look_at(path, key, inode)) inode.claimed.insert(std::move(path));
      }
    }
  }

  bool answers(const Record& record, const LinkedInode& inode) const {
    return inode.live && is_link(inode.live->version) && state_.match(inode.live->version).record == &record;
  }

  bool is_answered(const LinkedInode& inode) const {
    return std::ranges::any_of(inode.records, [&](NodeId id) { return answers(*state_.record(id), inode); });
  }

  bool needs_search(const LinkedInode& inode) {
    if (inode.records.empty() || names_[inode.records.front()] == 0) return false;
    const Record& record = *state_.record(inode.records.front());
    if (!inode.live) return record.borrows() || !record.owns(kNamesKnown);
    return inode.unclaimed() > 0 && !is_answered(inode) && !record.owns(kNamesKnown);
  }

  void stage_unanswered_names() {
    std::vector<Origin> wanted;
    for (const auto& [key, inode] : inodes_) {
      if (!needs_search(inode)) continue;
      Record record = *state_.record(inode.records.front());
      wanted.push_back(inode.live.value_or(*record.origin));
      record.own |= kNamesKnown;
      state_.apply(Put{std::move(record)});
    }
    if (wanted.empty()) return;
    Transaction steps;
    EntryMaker entries(state_, lower_, steps);
    for (std::string& path : lower_.find_names(wanted)) {
      const auto live = stat_if_allowed(lower_, path);
      const auto found = live ? inodes_.find(key_of(*live)) : inodes_.end();
      if (found == inodes_.end() || found->second.records.empty()) continue;
      LinkedInode& inode = found->second;
      if (!inode.live) inode.live = Origin{path, *live};
      const Record& record = *state_.record(inode.records.front());
      const Base* base = state_.claim_of_origin(record);
      // The record's own bytes descend from its origin as it was then, whatever the user has made of that since.
      const Base implied{record.borrows() ? *live : record.origin->version};
      if (is_answered(inode) || !entries.add(path, record.id, base != nullptr ? *base : implied)) continue;
      ++names_[record.id];
      paths_[record.id].push_back(path);
      inode.claimed.insert(std::move(path));
    }
    state_.consume(steps);
  }

  void settle(LinkedInode& inode) {
    if (inode.records.empty()) return count_lost_names(inode);
    const NodeId holder = holder_of(inode);
    for (const NodeId id : inode.records) {
      Record record = *state_.record(id);
      if (id == holder && says_nothing(record, inode)) leave_to_workspace(id, inode);
      const uint32_t others = id == holder ? inode.unclaimed() : 0;
      if (names_[id] == 0 &&
          (others == 0 || !answers(*state_.record(id), inode) || (inode.claimed.empty() && !record.owns(kOwnMtime)))) {
        state_.apply(Drop{id});
        if (inode.records.size() == 1) count_lost_names(inode);
        continue;
      }
      record.attributes.links = names_[id] + others;
      Origin& origin = *record.origin;
      origin.version.attributes.links = inode.live ? inode.live->version.attributes.links : 1;
      if (inode.live && !inode.claimed.contains(origin.path)) origin.path = inode.live->path;
      state_.apply(Put{std::move(record)});
    }
  }

  // The record that the inode's unclaimed names count for.
  NodeId holder_of(const LinkedInode& inode) const {
    const auto found =
        std::ranges::find_if(inode.records, [&](NodeId id) { return answers(*state_.record(id), inode); });
    return found != inode.records.end() ? *found : inode.records.front();
  }

  // True for an unchanged file whose entries are all names that the workspace has for it.
  bool says_nothing(const Record& record, const LinkedInode& inode) {
    if ((record.own & ~(kOwnAtime | kNamesKnown)) != 0) return false;
    return std::ranges::all_of(paths_[record.id], [&](const std::string& path) {
      const Record* parent = state_.find(parent_of(path));
      return inode.claimed.contains(path) &&
             (parent == nullptr || (parent->borrows() && parent->origin->path == parent_of(path)));
    });
  }

  void leave_to_workspace(NodeId id, LinkedInode& inode) {
    for (const std::string& path : paths_[id]) {
      const Record* parent = state_.find(parent_of(path));
      state_.apply(Unlink{parent != nullptr ? parent->id : kRootId, std::string(name_of(path))});
      state_.apply(Release{path});
      inode.claimed.erase(path);
    }
    names_[id] = 0;
  }

  void count_lost_names(const LinkedInode& inode) {
    if (inode.claimed.empty() || inode.unclaimed() == 0) return;
    const auto& [path, version] = *inode.live;
    Record record = borrowing_record(state_.match(version).id, path, version);
    record.attributes.links = inode.unclaimed();
    if (S_ISLNK(version.attributes.mode)) record.target = lower_.read_link(path);
    state_.apply(Put{std::move(record)});
  }

  State& state_;
  const Lower& lower_;
  std::unordered_map<NodeId, uint32_t> names_;                  // how many entries each file has
  std::unordered_map<NodeId, std::vector<std::string>> paths_;  // and which, if it came from a hard link
  std::map<Key, LinkedInode> inodes_;
};

}  // namespace

void count_links(State& state, const Lower& lower) {
  LinkCounter(state, lower).run();
}

}  // namespace stage::layer
