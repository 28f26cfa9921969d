#include "state/link_counts.h"

#include <algorithm>
#include <map>
#include <set>

#include "state/expansion.h"

namespace stage::layer {
namespace {

bool is_link(const Version& version) {
  return version.attributes.links > 1 && !S_ISDIR(version.attributes.mode);
}

// A workspace inode that has, or had, several names.
struct LinkedInode {
  std::optional<Origin> live;  // one of the names that it has now, if any is known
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
    stage_names_without_record();
    for (auto& [identity, inode] : inodes_) update_records(inode);
  }

 private:
  void gather_records() {
    Transaction steps;
    for (const auto& [id, record] : state_.records()) {
      if (record.is_directory()) continue;
      const uint32_t names = names_[id];
      if (record.origin && is_link(record.origin->version) && (names > 0 || !is_changed_link(record))) {
        inodes_[record.origin->version.identity].records.push_back(id);
      } else if (names == 0) {
        steps.emplace_back(Drop{id});
      } else if (record.attributes.links != names) {
        Record counted = record;
        counted.attributes.links = names;
        steps.emplace_back(Put{std::move(counted)});
      }
    }
    state_.consume(steps);
    for (auto& [identity, inode] : inodes_) {
      // A record without a name is needed only where there is no other.
      std::ranges::sort(inode.records, {}, [&](NodeId id) { return std::pair(names_[id] == 0, id); });
      while (inode.records.size() > 1 && names_[inode.records.back()] == 0) {
        state_.apply(Drop{inode.records.back()});
        inode.records.pop_back();
      }
      for (const NodeId id : inode.records) look_at(state_.record(id)->origin->path, identity, inode);
    }
  }

  // True if the workspace has the inode at this path. The first such path is noted in `inode`.
  bool look_at(const std::string& path, const Identity& identity, LinkedInode& inode) const {
    const auto live = stat_if_allowed(lower_, path);
    if (!live || live->identity != identity) return false;
    if (!inode.live) inode.live = Origin{path, *live};
    return true;
  }

  void gather_claims() {
    for (const auto& [directory, claims] : state_.all_claims()) {
      for (const auto& [name, base] : claims) {
        const Identity identity = base.version.identity;
        if (!is_link(base.version) && !inodes_.contains(identity)) continue;
        std::string path = join(directory, name);
        if (LinkedInode& inode = inodes_[identity]; look_at(path, identity, inode))
          inode.claimed.insert(std::move(path));
      }
    }
  }

  bool stands_for_inode(const Record& record, const LinkedInode& inode) const {
    return inode.live && is_link(inode.live->version) && state_.match(inode.live->version).record == &record;
  }

  bool has_record_for_all_names(const LinkedInode& inode) const {
    return std::ranges::any_of(inode.records, [&](NodeId id) { return stands_for_inode(*state_.record(id), inode); });
  }

  bool needs_search(const LinkedInode& inode) {
    if (inode.records.empty() || names_[inode.records.front()] == 0) return false;
    const Record& record = *state_.record(inode.records.front());
    if (!inode.live) return record.borrows() || !record.owns(kNamesKnown);
    return inode.unclaimed() > 0 && !has_record_for_all_names(inode) && !record.owns(kNamesKnown);
  }

  void stage_names_without_record() {
    std::vector<Origin> wanted;
    for (const auto& [identity, inode] : inodes_) {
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
      const auto found = live ? inodes_.find(live->identity) : inodes_.end();
      if (found == inodes_.end() || found->second.records.empty()) continue;
      LinkedInode& inode = found->second;
      if (!inode.live) inode.live = Origin{path, *live};
      const Record& record = *state_.record(inode.records.front());
      const Base* base = state_.claim_of_origin(record);
      // If the record has its own bytes, their base is the origin as it was when it was copied, whatever the user has
      // done to it since.
      const Base implied{record.borrows() ? *live : record.origin->version};
      if (has_record_for_all_names(inode) || !entries.add(path, record.id, base != nullptr ? *base : implied)) continue;
      ++names_[record.id];
      paths_[record.id].push_back(path);
      inode.claimed.insert(std::move(path));
    }
    state_.consume(steps);
  }

  void update_records(LinkedInode& inode) {
    if (inode.records.empty()) return count_lost_names(inode);
    const NodeId holder = holder_of(inode);
    for (const NodeId id : inode.records) {
      Record record = *state_.record(id);
      if (id == holder && is_redundant(record, inode)) leave_to_workspace(id, inode);
      const uint32_t others = id == holder ? inode.unclaimed() : 0;
      if (names_[id] == 0 && (others == 0 || !stands_for_inode(*state_.record(id), inode) ||
                              (inode.claimed.empty() && !record.owns(kOwnMtime)))) {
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

  // The record whose link count includes the inode's unclaimed names.
  NodeId holder_of(const LinkedInode& inode) const {
    const auto found =
        std::ranges::find_if(inode.records, [&](NodeId id) { return stands_for_inode(*state_.record(id), inode); });
    return found != inode.records.end() ? *found : inode.records.front();
  }

  // True for an unchanged file whose entries are all names that the workspace has for it.
  bool is_redundant(const Record& record, const LinkedInode& inode) {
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
  std::unordered_map<NodeId, uint32_t> names_;                  // the number of entries of each file
  std::unordered_map<NodeId, std::vector<std::string>> paths_;  // the paths of those entries, for hard links only
  std::map<Identity, LinkedInode> inodes_;
};

}  // namespace

void count_links(State& state, const Lower& lower) {
  LinkCounter(state, lower).run();
}

}  // namespace stage::layer
