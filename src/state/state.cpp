#include "state/state.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "state/pages.h"

namespace stage::layer {
namespace {

template <typename Map, typename Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

template <typename Map, typename Key>
void erase_nested(Map& outer, const Key& key, std::string_view name) {
  const auto inner = outer.find(key);
  if (inner == outer.end()) return;
  if (const auto found = inner->second.find(name); found != inner->second.end()) inner->second.erase(found);
  if (inner->second.empty()) outer.erase(inner);
}

// Calls `changed` for each name of `wanted` that `found` lacks or, with `compare_values`, has with another value.
template <typename Map, typename Changed>
void for_each_unmatched(const Map& wanted, const Map& found, bool compare_values, Changed changed) {
  for (const auto& [key, names] : wanted) {
    const auto* other = find_in(found, key);
    for (const auto& [name, value] : names) {
      const auto* match = other != nullptr ? find_in(*other, name) : nullptr;
      if (match == nullptr || (compare_values && *match != value)) changed(key, name, value);
    }
  }
}

// The result is below 2^53, so that programs which hold an inode number in a double, as Node.js does, can tell files
// apart.
NodeId hashed_id(const Identity& identity, uint64_t salt) {
  const std::array<uint64_t, 3> key{identity.inode, identity.birth, identity.device};
  return NodeId{1} << 52 | hash64({reinterpret_cast<const char*>(key.data()), sizeof key}, salt) >> 12;
}

NodeId first_id(const Identity& identity) {
  const bool keeps_number = identity.device == 0 && identity.inode > kRootId && !State::is_new_id(identity.inode);
  return keeps_number ? identity.inode : hashed_id(identity, 0);
}

void update_set(std::unordered_set<NodeId>& ids, NodeId id, bool was_in, bool is_in) {
  if (is_in && !was_in) ids.insert(id);
  if (was_in && !is_in) ids.erase(id);
}

}  // namespace

void State::read_later(std::shared_ptr<Pages> pages, std::unordered_set<NodeId> directories, size_t records) {
  pages_ = std::move(pages);
  unread_ = std::move(directories);
  unread_records_ = records;
  first_id_off_pages_ = next_id_;
}

// Each step first loads the page that holds its key, so a page that is loaded later cannot overwrite the step's effect.
void State::read_page(NodeId directory) const {
  if (!unread_.contains(directory)) return;
  std::vector<Pages::Entry> page = pages_->read(directory);
  unread_.erase(directory);
  unread_records_ -= page.size();
  Entries& entries = entries_[directory];
  for (auto& [name, record, has_page] : page) {
    const NodeId id = record.id;
    if (has_page) unread_.insert(id);
    entries.emplace(std::move(name), id);
    records_.emplace(id, std::move(record));
  }
}

void State::read_pages_above(NodeId node) const {
  if (unread_.empty() || !is_new_id(node) || node >= first_id_off_pages_ || records_.contains(node)) return;
  if (const auto directory = pages_->directory_of(node)) {
    read_pages_above(*directory);
    read_page(*directory);
  }
}

void State::read_all_pages() const {
  while (!unread_.empty()) read_page(*unread_.begin());
}

const std::unordered_map<NodeId, Record>& State::records() const {
  read_all_pages();
  return records_;
}

const std::unordered_map<NodeId, State::Entries>& State::all_entries() const {
  read_all_pages();
  return entries_;
}

void State::apply(Step step) {
  std::visit([this](auto& value) { set(std::move(value)); }, step);
}

void State::apply(Transaction transaction) {
  consume(transaction);
}

void State::consume(Transaction& transaction) {
  for (Step& step : transaction) std::visit([this](auto& value) { set(std::move(value)); }, step);
  transaction.clear();
}

void State::set(Put&& step) {
  const NodeId id = step.record.id;
  if (is_new_id(id)) next_id_ = std::max(next_id_, id + 1);
  read_pages_above(id);
  Record& stored = records_[id];
  update_set(growing_, id, stored.growing, step.record.growing);
  update_set(workspace_links_, id, stored.is_workspace_link(), step.record.is_workspace_link());
  const bool lends = step.record.is_directory() && step.record.borrows();
  const bool stays = lends && stored.borrows() && stored.origin->path == step.record.origin->path;
  if (!stays) forget_borrower(stored);
  stored = std::move(step.record);
  if (lends && !stays) borrowers_.insert_or_assign(stored.origin->path, id);
}

void State::set(Drop&& step) {
  read_pages_above(step.id);
  const auto found = records_.find(step.id);
  if (found == records_.end()) return;
  update_set(growing_, step.id, found->second.growing, false);
  update_set(workspace_links_, step.id, found->second.is_workspace_link(), false);
  forget_borrower(found->second);
  records_.erase(found);
}

void State::forget_borrower(const Record& leaving) {
  const auto found =
      leaving.is_directory() && leaving.borrows() ? borrowers_.find(leaving.origin->path) : borrowers_.end();
  if (found != borrowers_.end() && found->second == leaving.id) borrowers_.erase(found);
}

const Record* State::borrower_of(std::string_view workspace_directory) const {
  const NodeId* id = find_in(borrowers_, workspace_directory);
  return id != nullptr ? record(*id) : nullptr;
}

void State::set(Link&& step) {
  if (!unread_.empty()) entries(step.directory);
  entries_[step.directory].insert_or_assign(std::move(step.name), step.node);
}

void State::set(Unlink&& step) {
  if (!unread_.empty()) entries(step.directory);
  erase_nested(entries_, step.directory, step.name);
}

void State::set(Claim&& step) {
  const std::string_view directory = parent_of(step.path);
  Claims* claims = find_in(claims_, directory);
  if (claims == nullptr) claims = &claims_[std::string(directory)];
  claims->insert_or_assign(std::string(name_of(step.path)), step.base);
}

void State::set(Release&& step) {
  erase_nested(claims_, parent_of(step.path), name_of(step.path));
}

void State::set(AddMark&& step) {
  epoch_ = std::max(epoch_, step.mark.id + 1);
  marks_.push_back(std::move(step.mark));
}

void State::set(RemoveMark&& step) {
  std::erase_if(marks_, [&](const Mark& mark) { return mark.id == step.id; });
}

void State::set(Advance&& step) {
  epoch_ = std::max(epoch_, step.epoch);
  next_id_ = std::max(next_id_, step.next_id);
}

const Record* State::record(NodeId id) const {
  read_pages_above(id);
  return find_in(records_, id);
}

const State::Entries* State::entries(NodeId directory) const {
  if (!unread_.empty()) {
    read_pages_above(directory);
    read_page(directory);
  }
  return find_in(entries_, directory);
}

const Record* State::child(NodeId directory, Name name) const {
  const Entries* names = entries(directory);
  const NodeId* id = names != nullptr ? find_in(*names, std::string_view(name)) : nullptr;
  return id != nullptr ? record(*id) : nullptr;
}

const Record* State::find(std::string_view view_path) const {
  const Record* found = record(kRootId);
  NodeId directory = kRootId;
  for (size_t start = 0, end = 0; start < view_path.size(); start = end + 1) {
    end = std::min(view_path.find('/', start), view_path.size());
    if (end == start) continue;
    found = child(directory, Name(view_path.substr(start, end - start)));
    if (found == nullptr) break;
    directory = found->id;
  }
  return found;
}

const State::Claims* State::claims_in(std::string_view workspace_directory) const {
  return find_in(claims_, workspace_directory);
}

const Base* State::claim(std::string_view workspace_path) const {
  return claim(parent_of(workspace_path), name_of(workspace_path));
}

const Base* State::claim(std::string_view workspace_directory, Name name) const {
  const Claims* claims = claims_in(workspace_directory);
  return claims != nullptr ? find_in(*claims, std::string_view(name)) : nullptr;
}

const Record* State::record_of_link(const Identity& identity) const {
  for (const NodeId id : {first_id(identity), hashed_id(identity, 1)}) {
    const Record* staged = record(id);
    if (staged != nullptr && staged->origin && staged->origin->version.identity == identity &&
        staged->origin->version.attributes.links > 1) {
      return staged;
    }
  }
  return nullptr;
}

State::Match State::match(const Version& version) const {
  // A file with a single link that appears under a new name was moved there by the user. It is shown as a separate file
  // from the one that the stage changed.
  if (version.attributes.links > 1 && !S_ISDIR(version.attributes.mode)) {
    if (const Record* staged = record_of_link(version.identity)) return {staged->id, staged};
  }
  NodeId id = first_id(version.identity);
  for (uint64_t salt = 1; records_.contains(id); ++salt) id = hashed_id(version.identity, salt);
  return {id, nullptr};
}

const Base* State::claim_of_origin(const Record& record) const {
  const Base* base = record.origin ? claim(record.origin->path) : nullptr;
  return base != nullptr && base->version.identity == record.origin->version.identity ? base : nullptr;
}

void for_each_entry(const State& state, const std::function<void(const std::string&, const Record&)>& visit) {
  // This uses an explicit stack instead of recursion, since a tree can be of any depth.
  std::vector<std::pair<NodeId, std::string>> pending{{kRootId, ""}};
  std::unordered_set<NodeId> entered;  // A damaged journal could hold a loop.
  while (!pending.empty()) {
    const auto [directory, parent] = std::move(pending.back());
    pending.pop_back();
    const State::Entries* entries = state.entries(directory);
    if (entries == nullptr || !entered.insert(directory).second) continue;
    for (const auto& [name, id] : *entries) {
      const Record* record = state.record(id);
      if (record == nullptr) continue;
      std::string path = join(parent, name);
      visit(path, *record);
      if (record->is_directory()) pending.emplace_back(id, std::move(path));
    }
  }
}

bool same_xattrs(Xattrs one, Xattrs other) {
  const auto is_label = [](const auto& xattr) { return xattr.first == "security.selinux"; };
  std::erase_if(one, is_label);
  std::erase_if(other, is_label);
  return one == other;
}

Record borrowing_record(NodeId id, std::string workspace_path, const Version& version) {
  return {.id = id, .attributes = version.attributes, .own = 0, .origin = Origin{std::move(workspace_path), version}};
}

Attributes merge_attributes(const Record& record, const Attributes& live) {
  const Attributes& staged = record.attributes;
  if (!record.borrows() || !same_type(live, staged)) return staged;
  Attributes merged = live;
  merged.ctime = std::max(live.ctime, staged.ctime);
  if (record.is_directory()) {
    merged.mtime = std::max(live.mtime, staged.mtime);
  } else {
    merged.links = staged.links;
  }
  if (record.owns(kOwnMode)) merged.mode = staged.mode;
  if (record.owns(kOwnOwner)) std::tie(merged.uid, merged.gid) = std::tie(staged.uid, staged.gid);
  if (record.owns(kOwnAtime)) merged.atime = staged.atime;
  // If the user has edited the file since the stage set its mtime, the user's mtime shows. Otherwise `make` would miss
  // the edit.
  const bool edited_since = live.mtime != record.origin->version.attributes.mtime && live.ctime > staged.ctime;
  if (record.owns(kOwnMtime) && !edited_since) merged.mtime = staged.mtime;
  return merged;
}

Transaction difference(const State& from, const State& to) {
  Transaction steps;
  for (const auto& [id, record] : from.records()) {
    if (to.record(id) == nullptr) steps.emplace_back(Drop{id});
  }
  for (const auto& [id, record] : to.records()) {
    const Record* old = from.record(id);
    if (old == nullptr || *old != record) steps.emplace_back(Put{record});
  }
  for_each_unmatched(from.all_entries(), to.all_entries(), false, [&](NodeId directory, const auto& name, NodeId) {
    steps.emplace_back(Unlink{directory, name});
  });
  for_each_unmatched(to.all_entries(), from.all_entries(), true, [&](NodeId directory, const auto& name, NodeId id) {
    steps.emplace_back(Link{directory, name, id});
  });
  for_each_unmatched(from.all_claims(), to.all_claims(), false, [&](const auto& directory, const auto& name, auto&) {
    steps.emplace_back(Release{join(directory, name)});
  });
  for_each_unmatched(to.all_claims(), from.all_claims(), true,
                     [&](const auto& directory, const auto& name, auto& base) {
                       steps.emplace_back(Claim{join(directory, name), base});
                     });
  return steps;
}

}  // namespace stage::layer
