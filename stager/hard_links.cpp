#include "stager/hard_links.h"

#include <dirent.h>

#include <deque>
#include <set>

#include "base/error.h"
#include "stager/compare.h"

namespace stage::stager {
namespace {

bool is_changed_link(const layer::Snapshot& snapshot, const layer::Record& record) {
  if (record.is_directory() || !record.origin || record.origin->version.attributes.links < 2) return false;
  const layer::Base* base = snapshot.state().claim(record.origin->path);
  return !equals_base(snapshot, record, record.origin->path,
                      base != nullptr ? *base : layer::Base{record.origin->version});
}

class Search {
 public:
  explicit Search(const layer::Snapshot& snapshot) : state_(snapshot.state()), workspace_(snapshot.workspace()) {
    for (const auto& [id, record] : state_.records()) {
      if (!is_changed_link(snapshot, record)) continue;
      const layer::Version& then = record.origin->version;
      const auto now = snapshot.data().stat(*record.origin, workspace_);
      missing_[then.identity.inode] += (now && now->identity == then.identity ? *now : then).attributes.links;
      nearby_.emplace(parent_of(record.origin->path));
    }
    if (missing_.empty()) return;
    for (const auto& [directory, claims] : state_.all_claims()) {
      for (const auto& [name, base] : claims) count_name(base.version.identity.inode);
    }
  }

  Search(const layer::Snapshot& snapshot, const std::vector<const layer::Record*>& records)
      : state_(snapshot.state()), workspace_(snapshot.workspace()), wants_one_(true) {
    for (const layer::Record* record : records) {
      missing_[record->origin->version.identity.inode] = 1;
      nearby_.emplace(parent_of(record->origin->path));
    }
  }

  std::vector<LinkedName> run() {
    for (const std::string& directory : nearby_) look_in(directory, true);
    std::deque<std::string> pending{""};
    for (; !pending.empty() && !missing_.empty(); pending.pop_front()) {
      for (std::string& inner : look_in(pending.front(), !nearby_.contains(pending.front()))) {
        pending.push_back(std::move(inner));
      }
    }
    return std::move(found_);
  }

 private:
  void count_name(uint64_t inode) {
    if (const auto found = missing_.find(inode); found != missing_.end() && --found->second == 0) missing_.erase(found);
  }

  // Returns its subdirectories.
  std::vector<std::string> look_in(const std::string& directory, bool take_names) {
    std::vector<std::string> inner;
    if (missing_.empty()) return inner;
    try {
      for (const DirectoryEntry& entry : workspace_.list(directory)) {
        if (entry.type == DT_DIR || entry.type == DT_UNKNOWN) inner.push_back(join(directory, entry.name));
        if (take_names && missing_.contains(entry.inode)) take(join(directory, entry.name));
      }
    } catch (const Error& error) {
      if (error.cause() != EACCES) throw;  // The view cannot show what is in it either.
    }
    return inner;
  }

  void take(std::string path) {
    const auto version = state_.claim(path) == nullptr ? workspace_.stat(path) : std::nullopt;
    if (!version) return;
    layer::Version linked = *version;
    if (wants_one_) linked.attributes.links = 2;
    const layer::Record* record = state_.match(linked).record;
    if (record == nullptr) return;
    const bool is_shown = shows_workspace(state_, path);
    if (is_shown || !wants_one_) count_name(version->identity.inode);
    if (is_shown) found_.push_back({std::move(path), record, *version});
  }

  const layer::State& state_;
  const layer::Workspace& workspace_;
  const bool wants_one_ = false;
  std::unordered_map<uint64_t, uint32_t> missing_;  // by inode number: how many names are still to be found
  std::set<std::string> nearby_;                    // the other names are most often beside the known one
  std::vector<LinkedName> found_;
};

}  // namespace

std::vector<LinkedName> find_linked_names(const layer::Snapshot& snapshot) {
  return Search(snapshot).run();
}

std::vector<LinkedName> find_one_name_each(const layer::Snapshot& snapshot,
                                           const std::vector<const layer::Record*>& records) {
  return Search(snapshot, records).run();
}

}  // namespace stage::stager
