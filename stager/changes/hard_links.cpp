#include "stager/changes/hard_links.h"

#include "data/inode_search.h"
#include "layer/compare.h"

namespace stage::stager {
namespace {

bool is_changed_link(const layer::Snapshot& snapshot, const layer::Record& record) {
  if (record.is_directory() || !record.origin || record.origin->version.attributes.links < 2) return false;
  return !equals_base(snapshot, record, record.origin->path, base_of_origin(snapshot.state(), record));
}

// An unclaimed path for whose file there is a record. With `even_if_last`, also one that is the file's only name.
std::optional<LinkedName> linked_name_at(const layer::Snapshot& snapshot, const std::string& path, bool even_if_last) {
  const auto version = snapshot.state().claim(path) == nullptr ? snapshot.workspace().stat(path) : std::nullopt;
  if (!version) return std::nullopt;
  layer::Version linked = *version;
  if (even_if_last) linked.attributes.links = 2;
  const layer::Record* record = snapshot.state().match(linked).record;
  return record != nullptr ? std::optional(LinkedName{path, record, *version}) : std::nullopt;
}

}  // namespace

layer::Base base_of_origin(const layer::State& state, const layer::Record& record) {
  const layer::Origin& origin = *record.origin;
  const layer::Base* claim = state.claim(origin.path);
  return claim != nullptr && claim->version.identity == origin.version.identity ? *claim : layer::Base{origin.version};
}

std::vector<LinkedName> find_linked_names(const layer::Snapshot& snapshot) {
  const layer::State& state = snapshot.state();
  layer::InodeSearch search;
  for (const auto& [id, record] : state.records()) {
    if (!is_changed_link(snapshot, record)) continue;
    const layer::Version& then = record.origin->version;
    const auto now = snapshot.data().stat(*record.origin, snapshot.workspace());
    const uint32_t links = (now && now->identity == then.identity ? *now : then).attributes.links;
    search.want(then.identity.inode, links, record.origin->path);
  }
  if (search.is_done()) return {};
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims) search.count(base.version.identity.inode);
  }
  std::vector<LinkedName> found;
  search.run(snapshot.workspace(), [&](const std::string& path) {
    const auto name = linked_name_at(snapshot, path, false);
    if (name && shows_workspace(state, path)) found.push_back(*name);
    return name.has_value();
  });
  return found;
}

std::vector<LinkedName> find_one_name_each(const layer::Snapshot& snapshot,
                                           const std::vector<const layer::Record*>& records) {
  layer::InodeSearch search;
  for (const layer::Record* record : records) {
    search.want(record->origin->version.identity.inode, 1, record->origin->path);
  }
  std::vector<LinkedName> found;
  search.run(snapshot.workspace(), [&](const std::string& path) {
    const auto name = linked_name_at(snapshot, path, true);
    const bool is_shown = name && shows_workspace(snapshot.state(), path);
    if (is_shown) found.push_back(*name);
    return is_shown;
  });
  return found;
}

}  // namespace stage::stager
