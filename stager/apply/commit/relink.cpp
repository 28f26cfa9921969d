#include "stager/apply/commit/relink.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "data/inode_search.h"
#include "layer/compare.h"
#include "stager/apply/commit/images.h"
#include "stager/apply/commit/retire.h"
#include "stager/apply/commit/rewrite.h"

namespace stage::stager {
namespace {

using layer::Base;
using layer::Record;
using layer::State;
using layer::Version;

bool is_link(const layer::Attributes& attributes) {
  return attributes.links > 1 && !S_ISDIR(attributes.mode);
}

bool is_link(const Record& record) {
  return is_link(record.attributes) || (record.origin && is_link(record.origin->version.attributes));
}

// A file of the view: a record, or else a workspace inode.
struct File {
  layer::NodeId record = 0;
  layer::Inode inode;
  auto operator<=>(const File&) const = default;
};

// Nothing for a directory.
std::optional<File> file_at(const State& state, const std::string& path, const std::optional<Version>& below) {
  if (const Record* record = state.find(path)) {
    return record->is_directory() ? std::nullopt : std::optional(File{record->id});
  }
  if (!below || S_ISDIR(below->attributes.mode) || !shows_workspace(state, path)) return std::nullopt;
  const Record* record = state.match(*below).record;
  return record != nullptr ? File{record->id} : File{0, inode_of(*below)};
}

class Relinking {
 public:
  Relinking(const Plan& plan, const Plan& applied, const layer::Snapshot& volume, const State& present,
            const State& settled)
      : plan_(plan),
        applied_(applied),
        volume_(volume),
        present_(present),
        settled_(settled),
        rewrite_(settled, volume.workspace(), volume.data()) {}

  // Those after the ones that settle.
  layer::Transaction run() {
    find_names();
    std::map<File, Group> groups;
    for (const auto& [path, live] : paths_) {
      if (live && !S_ISDIR(live->attributes.mode)) ++names_inside_[inode_of(*live)];
      const auto before = file_at(present_, path, before_moves(path, live));
      const auto after = file_at(settled_, path, live);
      if (!before || !after) continue;
      groups[*before].names.push_back(path);
      groups[*before].files_after.insert(*after);
      ++names_after_[*after];
    }
    for (const auto& [file, group] : groups) {
      const Record* kept = plan_.action == Action::undo ? present_.record(file.record) : nullptr;
      if (is_whole(group, kept) || std::ranges::any_of(group.names, [&](auto& path) { return is_given_up(path); })) {
        continue;
      }
      stage_outright(group, kept != nullptr ? as_settled(*kept) : best_record(group, file));
    }
    refresh_bases();
    return rewrite_.finish();
  }

 private:
  // The names that one file had in the view, and what they are now.
  struct Group {
    std::vector<std::string> names;
    std::set<File> files_after;
  };

  const Move* move_at(const std::string& path) const { return plan_.move_at({volume_.volume(), path}); }

  std::optional<Version> before_moves(const std::string& path, const std::optional<Version>& live) const {
    if (const Move* move = move_at(path)) return move->before ? std::optional(move->before->version) : std::nullopt;
    const auto moved = live ? displaced_.find(inode_of(*live)) : displaced_.end();
    if (moved != displaced_.end()) return moved->second.version;
    // Each other name that it has now is one that a move has given it.
    std::optional<Version> version = live;
    const auto brought = live ? brought_.find(inode_of(*live)) : brought_.end();
    if (brought != brought_.end()) version->attributes.links -= brought->second;
    return version;
  }

  const std::optional<Version>& look_at(const std::string& path) {
    const auto [known, is_new] = paths_.try_emplace(path);
    try {
      if (is_new) known->second = volume_.workspace().stat(path);
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;
    }
    return known->second;
  }

  // Every name of each file that the plan has to do with.
  void find_names() {
    for (const Move& move : plan_.moves) {
      if (move.place.volume != volume_.volume()) continue;
      const auto& live = look_at(move.place.path);
      if (move.brings_file() && live) ++brought_[inode_of(*live)];
      if (!move.takes_file()) continue;
      ++displaced_.try_emplace(inode_of(move.before->version), Displaced{move.before->version, move.place.path})
            .first->second.names;
    }
    for (const Settlement& settlement : settlements_in(applied_, volume_.volume())) look_at(settlement.place.path);
    for (const State* state : {&present_, &settled_}) {
      layer::for_each_entry(*state, [&](const std::string& path, const Record& record) {
        if (is_link(record)) look_at(path);
      });
      for (const auto& [id, record] : state->records()) {
        if (is_link(record) && record.origin) look_at(record.origin->path);
      }
    }

    layer::InodeSearch search;
    std::set<layer::Inode> wanted;
    for (const auto& [path, live] : paths_) {
      if (!live || !is_link(live->attributes)) continue;
      if (wanted.insert(inode_of(*live)).second) search.want(live->identity.inode, live->attributes.links, path);
      search.count(live->identity.inode);
    }
    for (const auto& [inode, file] : displaced_) {
      const uint32_t links = file.version.attributes.links;
      if (links > file.names && wanted.insert(inode).second) search.want(inode.first, links - file.names, file.path);
    }
    search.run(volume_.workspace(), [&](const std::string& path) { return !paths_.contains(path) && look_at(path); });
  }

  // The view is not meant to stay the same there.
  bool is_given_up(const std::string& path) const {
    const Settlement* settlement = applied_.settlement_at({volume_.volume(), path});
    if (settlement == nullptr || settlement->idle) return false;
    return settlement->merged || settlement->taken || applied_.move_at(settlement->place) == nullptr;
  }

  // A name of the group under which the workspace has the record's origin.
  const std::string* home_of(const Record& record, const Group& group) const {
    const auto home = std::ranges::find_if(group.names, [&](const std::string& path) {
      const auto& live = paths_.at(path);
      return live && record.origin && live->identity == record.origin->version.identity;
    });
    return home != group.names.end() ? &*home : nullptr;
  }

  uint32_t names_outside(const std::optional<Version>& live) const {
    return live ? live->attributes.links - std::min(live->attributes.links, names_inside_.at(inode_of(*live))) : 0;
  }

  std::optional<Version> live_origin(const Record& record) const {
    const auto known = record.origin ? paths_.find(record.origin->path) : paths_.end();
    const bool is_there =
        known != paths_.end() && known->second && known->second->identity == record.origin->version.identity;
    return is_there ? known->second : std::nullopt;
  }

  uint32_t links_of(const Record& record, const Group& group) const {
    const std::string* home = home_of(record, group);
    return group.names.size() + names_outside(home != nullptr ? paths_.at(*home) : live_origin(record));
  }

  // `kept` is a record that holds later work, and so must be what the names still show.
  bool is_whole(const Group& group, const Record* kept) const {
    const File& file = *group.files_after.begin();
    if (group.files_after.size() > 1 || names_after_.at(file) != group.names.size()) return false;
    if (kept != nullptr && kept->id != file.record && is_link(*kept)) return false;
    if (const Record* record = settled_.record(file.record)) {
      const bool is_stranded = !live_origin(*record) && home_of(*record, group) != nullptr;
      return !is_link(*record) ? group.names.size() == 1
                               : record->attributes.links == links_of(*record, group) && !is_stranded;
    }
    return names_inside_.at(file.inode) == group.names.size();
  }

  Record as_settled(const Record& record) const {
    const Record* settled = settled_.record(record.id);
    return settled != nullptr ? *settled : record;
  }

  Record best_record(const Group& group, const File& before) const {
    if (before.record != 0 && group.files_after.contains(before)) return *settled_.record(before.record);
    if (const layer::NodeId id = group.files_after.rbegin()->record) return *settled_.record(id);
    const std::string& path = group.names.front();
    const Version& live = *paths_.at(path);
    Record record = layer::borrowing_record(rewrite_.state().match(live).id, path, live);
    if (S_ISLNK(live.attributes.mode)) record.target = volume_.workspace().read_link(path);
    return record;
  }

  // The record's own bytes descend from its origin as it was then, whatever the user has made of that since.
  Base base_at(const std::string& path, const Version& live, const Record& record) {
    if (!record.origin || record.origin->version.identity != live.identity) {
      return rewrite_.base_of(path, live, workspace_content(volume_.workspace(), path));
    }
    return base_of_origin(present_, record);
  }

  void stage_outright(const Group& group, Record record) {
    record.attributes.links = links_of(record, group);
    const Record before = record;
    if (const std::string* home = home_of(record, group); home != nullptr && !live_origin(record)) {
      record.origin->path = *home;
    }
    for (const std::string& path : group.names) {
      const auto& live = paths_.at(path);
      if (rewrite_.stage(path, record) && live && rewrite_.state().claim(path) == nullptr &&
          settled_.find(path) == nullptr) {
        rewrite_.claim(path, base_at(path, *live, before));
      }
    }
  }

  // A name that comes or goes moves the ctime of the others, and may take along the claim that had the old bytes.
  void refresh_bases() {
    std::map<layer::Inode, const Base*> described;
    for (const auto& [path, live] : paths_) {
      const Base* old = present_.claim(path);
      if (old != nullptr && old->digest) described.emplace(inode_of(old->version), old);
    }
    for (const auto& [path, live] : paths_) {
      const Base* claim = live ? rewrite_.state().claim(path) : nullptr;
      if (claim == nullptr || claim->digest || claim->version.identity != live->identity) continue;
      const layer::Inode inode = inode_of(*live);
      if (!displaced_.contains(inode) && !brought_.contains(inode)) continue;
      Base base = *claim;
      const auto other = described.find(inode);
      if (other != described.end() && other->second->version.identity == live->identity) {
        base = *other->second;
      } else if (looks_unedited(base.version.attributes, live->attributes)) {
        base.version.attributes.ctime = live->attributes.ctime;
      }
      rewrite_.claim(path, base);
    }
  }

  struct Displaced {
    Version version;
    std::string path;
    uint32_t names = 0;
  };

  const Plan& plan_;
  const Plan& applied_;
  const layer::Snapshot& volume_;
  const State& present_;
  const State& settled_;
  Rewrite rewrite_;
  std::map<std::string, std::optional<Version>> paths_;  // with what the workspace has there now
  std::map<layer::Inode, Displaced> displaced_;
  std::map<layer::Inode, uint32_t> brought_;       // how many names the moves gave it
  std::map<layer::Inode, uint32_t> names_inside_;  // the workspace
  std::map<File, size_t> names_after_;
};

bool involves_links(const layer::Transaction& steps, const Plan& plan, const State& present) {
  const auto moves_link = [](const Move& move) {
    return (move.before && is_link(move.before->attributes())) || (move.after && is_link(move.after->attributes()));
  };
  const auto puts_link = [](const layer::Step& step) {
    const auto* put = std::get_if<layer::Put>(&step);
    return put != nullptr && is_link(put->record);
  };
  return std::ranges::any_of(plan.moves, moves_link) || std::ranges::any_of(steps, puts_link) ||
         std::ranges::any_of(present.records(), [](const auto& entry) { return is_link(entry.second); });
}

}  // namespace

void keep_names_linked(layer::Transaction& steps, const Plan& plan, const Plan& applied, const layer::Snapshot& volume,
                       const State& present) {
  if (!involves_links(steps, plan, present)) return;
  State settled = present;
  settled.apply(steps);
  layer::Transaction more = Relinking(plan, applied, volume, present, settled).run();
  if (more.empty()) return;
  settled.apply(std::move(more));
  steps = layer::difference(present, settled);
}

}  // namespace stage::stager
