#include "layer/holder.h"

#include <algorithm>
#include <list>

#include "layer/compare.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

void drop_tree(const State& state, NodeId directory, const std::string& name, const Record& record,
               Transaction& steps) {
  if (const State::Entries* entries = state.entries(record.id)) {
    for (const auto& [inner_name, id] : *entries) {
      if (const Record* inner = state.record(id)) drop_tree(state, record.id, inner_name, *inner, steps);
    }
  }
  steps.emplace_back(Unlink{directory, name});
  if (record.is_directory() || record.attributes.links <= 1) {
    steps.emplace_back(Drop{record.id});
    return;
  }
  // Its other names keep the record.
  Record remaining = record;
  --remaining.attributes.links;
  steps.emplace_back(Put{std::move(remaining)});
}

}  // namespace

// One call of hold(). It first does all that drops the lock, and then keeps the lock up to the commit.
class Holder::Holding {
 public:
  Holding(Holder& holder, Lock& lock) : holder_(holder), layer_(holder.layer_), lock_(lock) {}

  // The node lives as long as this object. Null if nothing is there.
  Node* find(std::string_view path) {
    Node* node = &layer_.root();
    for (const Name name : components_of(path)) {
      if (node == nullptr || !node->directory) return nullptr;
      node = pins_.emplace_back(layer_.resolve(lock_, *node, name)).get();
    }
    return node;
  }

  void prepare(const Copy& copy) {
    std::string_view above = parent_of(copy.path);
    Node* directory = find(above);
    while (directory == nullptr) directory = find(above = parent_of(above));
    if (!directory->directory) return;
    const Node* present = find(copy.path);
    if (present != nullptr && present->directory) return;
    Prepared& prepared = prepared_.emplace_back(Prepared{&copy, directory, above});
    layer_.unlocked(lock_, [&] {
      prepared.blob = store(copy.bytes);
      prepared.base = {copy.version, digest_of(copy.base_bytes ? *copy.base_bytes : copy.bytes),
                       copy.base_bytes ? store(*copy.base_bytes) : prepared.blob};
    });
  }

  void commit(const std::vector<Node*>& staged) {
    for (const Prepared& prepared : prepared_) layer_.stage_directory(lock_, *prepared.directory);
    Transaction steps;
    for (Node* node : staged) {
      if (node->record == nullptr || node->is_orphan() || node->record->owns(kHeld)) continue;
      Record record = layer_.draft(lock_, *node);
      record.own |= kHeld;
      steps.emplace_back(Put{std::move(record)});
    }
    for (Prepared& prepared : prepared_) add_steps(prepared, steps);
    if (steps.empty()) return;
    layer_.commit(lock_, steps);
    for (const auto& [path, id] : made_) holder_.withdraw(lock_, path);
    for (const Prepared& prepared : prepared_) {
      if (prepared.kept_node == nullptr) {
        holder_.withdraw(lock_, prepared.copy->path);
        continue;
      }
      layer_.keep_descriptor(lock_, *prepared.kept_node, nullptr);
      layer_.invalidate(lock_, *prepared.kept_node, true);
    }
  }

 private:
  struct Prepared {
    const Copy* copy;
    Node* directory;  // the nearest that is there
    std::string_view directory_path;
    Blob blob;
    Base base;
    Node* kept_node = nullptr;
  };

  // The blob is frozen from the start, so a record and its base can share it.
  Blob store(std::string_view bytes) {
    if (bytes.empty()) return {};
    layer_.space_.require(bytes.size());
    const Blob blob = layer_.area_.pack(bytes);
    layer_.space_.account(static_cast<int64_t>(bytes.size()));
    return blob;
  }

  // One that is missing is staged as a directory on the way that the user has since removed.
  NodeId provide_directory(const Prepared& prepared, std::string_view path, Transaction& steps) {
    if (path == prepared.directory_path) return prepared.directory->id;
    if (const auto known = made_.find(path); known != made_.end()) return known->second;
    const NodeId parent = provide_directory(prepared, parent_of(path), steps);
    const NodeId id = made_[std::string(path)] = layer_.state_.next_id() + layer_.unsaved_ids_++;
    steps.emplace_back(Put{borrowing_record(id, std::string(path), {.attributes = prepared.directory->attributes()})});
    steps.emplace_back(Link{parent, std::string(name_of(path)), id});
    if (layer_.state_.claim(path) != nullptr) steps.emplace_back(Release{std::string(path)});
    return id;
  }

  void add_steps(Prepared& prepared, Transaction& steps) {
    const Copy& copy = *prepared.copy;
    const Name name = name_of(copy.path);
    Record record{.attributes = copy.version.attributes, .own = kOwnAll | kHeld, .blob = prepared.blob};
    record.attributes.links = 1;
    record.attributes.size = copy.bytes.size();
    record.attributes.blocks = blocks_for(copy.bytes.size());

    // The kernel may go on using the node that it has for a moment, so a file that stays the same keeps its node.
    const NodeId directory = provide_directory(prepared, parent_of(copy.path), steps);
    Node* node = holder_.known_node(lock_, copy.path);
    const bool is_same = node != nullptr && node->borrows() && node->version.identity == copy.version.identity &&
                         node->attributes().links == 1 && copy.version.attributes.links == 1 && !copy.base_bytes &&
                         layer_.nodes_.find(node->id) == node;
    if (is_same) {
      record.id = node->id;
      record.origin = Origin{copy.path, copy.version};
      prepared.kept_node = node;
    } else {
      if (const Record* old = layer_.state_.child(directory, name))
        drop_tree(layer_.state_, directory, std::string(name), *old, steps);
      record.id = layer_.state_.next_id() + layer_.unsaved_ids_++;
    }
    const NodeId id = record.id;
    steps.emplace_back(Claim{copy.path, prepared.base});
    steps.emplace_back(Put{std::move(record)});
    steps.emplace_back(Link{directory, std::string(name), id});
  }

  Holder& holder_;
  Layer& layer_;
  Lock& lock_;
  std::list<Layer::Pin> pins_;
  std::list<Prepared> prepared_;
  StringMap<NodeId> made_;  // directories
};

const Workspace& Holder::workspace() const {
  return layer_.workspace_;
}

void Holder::inspect(const std::function<void(const State&)>& look) const {
  const Lock lock = layer_.enter();
  look(layer_.state_);
}

std::optional<Record> Holder::record(const std::string& path) const {
  const Lock lock = layer_.enter();
  const Record* found = layer_.state_.find(path);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::optional<Base> Holder::base(const std::string& path) const {
  const Lock lock = layer_.enter();
  const Base* found = layer_.state_.claim(path);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::optional<std::string> Holder::text_of(const Base& base) const {
  if (!base.text) return std::nullopt;
  try {
    std::string bytes = layer_.data_.open(*base.text).read_all();
    if (base.digest == digest_of(bytes)) return bytes;
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
  }
  return std::nullopt;
}

bool Holder::shows_workspace(const std::string& path) const {
  const Lock lock = layer_.enter();
  return layer::shows_workspace(layer_.state_, path) && !layer_.is_masked(parent_of(path), name_of(path));
}

std::optional<std::string> Holder::read(const std::string& path) const {
  Lock lock = layer_.enter();
  const Record* record = layer_.state_.find(path);
  if (record != nullptr && !record->is_file()) return std::nullopt;
  if (record != nullptr && !record->borrows()) {
    const Space::Hold hold = layer_.space_.hold();
    Node* node = layer_.nodes_.find(record->id);
    const Content content = node != nullptr && node->record == record ? layer_.source_of(lock, *node, false).content
                                                                      : layer_.data_.open(record->blob);
    lock.unlock();
    return content.read_all();
  }
  const std::string source = record != nullptr ? record->origin->path : path;
  lock.unlock();
  if (record == nullptr && !shows_workspace(path)) return std::nullopt;
  const auto content = workspace_content(layer_.workspace_, source);
  return content ? std::optional(content->read_all()) : std::nullopt;
}

void Holder::hold(const std::vector<Copy>& copies, const std::vector<std::string>& staged) {
  if (copies.empty() && staged.empty()) return;
  Lock lock = layer_.enter();
  Holding holding(*this, lock);
  for (const Copy& copy : copies) holding.prepare(copy);
  std::vector<Node*> nodes;
  for (const std::string& path : staged) {
    const Record* record = layer_.state_.find(path);
    if (record == nullptr || record->owns(kHeld)) continue;
    if (Node* node = holding.find(path)) nodes.push_back(node);
  }
  holding.commit(nodes);
}

void Holder::let_go(const std::vector<std::string>& paths) {
  const Lock lock = layer_.enter();
  const State& state = layer_.state_;
  Transaction steps;
  for (const std::string& path : paths) {
    const Record* record = state.find(path);
    const Base* base = state.claim(path);
    if (record != nullptr)
      drop_tree(state, state.find(parent_of(path))->id, std::string(name_of(path)), *record, steps);
    if (base != nullptr) steps.emplace_back(Release{path});
    if ((record == nullptr || !record->is_directory()) && (base == nullptr || !S_ISDIR(base->version.attributes.mode)))
      continue;
    for (const auto& [directory, claims] : state.all_claims()) {
      if (!stage::is_within(directory, path)) continue;
      for (const auto& [name, inner] : claims) steps.emplace_back(Release{join(directory, name)});
    }
  }
  if (steps.empty()) return;
  // A node frees its own blob once the last reader has closed it.
  std::vector<Record> unused;
  for (const Step& step : steps) {
    const auto* drop = std::get_if<Drop>(&step);
    if (drop != nullptr && layer_.nodes_.find(drop->id) == nullptr) unused.push_back(*state.record(drop->id));
  }
  layer_.opened_.forget(steps);
  layer_.commit(lock, steps);
  for (const Record& record : unused) layer_.discard_blob(lock, record);
  for (const std::string& path : paths) withdraw(lock, path);
}

void Holder::undelete(const std::string& directory, const std::vector<std::string>& paths) {
  Lock lock = layer_.enter();
  Transaction steps;
  for (const std::string& path : paths) {
    const Base* base = layer_.state_.claim(path);
    const Record* record = layer_.state_.find(path);
    if (base == nullptr) continue;
    if (record != nullptr) {
      // A directory that was removed and made again shows the entries of both.
      if (!record->is_directory() || record->origin || !S_ISDIR(base->version.attributes.mode)) continue;
      Record merged = *record;
      merged.origin = Origin{path, base->version};
      merged.own = 0;
      steps.emplace_back(Put{std::move(merged)});
    }
    steps.emplace_back(Release{path});
  }
  if (steps.empty()) return;
  layer_.commit(lock, steps);
  lock.unlock();
  forget_tree(directory);
}

void Holder::mask(std::set<std::string, std::less<>> paths) {
  const Lock lock = layer_.enter();
  std::vector<std::string> changed;
  std::ranges::set_symmetric_difference(paths, layer_.masked_, std::back_inserter(changed));
  layer_.masked_ = std::move(paths);
  for (const std::string& path : changed) {
    Node* node = known_node(lock, path);
    if (node == nullptr || node->record == nullptr) {
      withdraw(lock, path);
    } else if (node->directory) {
      std::vector<std::string> unstaged;
      for (const auto& [name, child] : node->directory->children) {
        if (child == nullptr || child->record == nullptr) unstaged.push_back(join(path, name));
      }
      for (const std::string& inner : unstaged) withdraw(lock, inner);
      layer_.invalidate_tree(lock, *node);
    }
  }
}

void Holder::catch_up(const std::string& path) {
  const auto live = layer_.workspace_.stat(path);
  const Lock lock = layer_.enter();
  Node* node = known_node(lock, path);
  if (node != nullptr && node->record == nullptr && (!live || live->identity != node->version.identity))
    withdraw(lock, path);
}

void Holder::forget_tree(const std::string& directory) {
  const Lock lock = layer_.enter();
  if (Node* node = known_node(lock, directory); node != nullptr && node->directory) layer_.invalidate_tree(lock, *node);
}

// Null unless the kernel may know the path.
Node* Holder::known_node(const Lock& /*lock*/, std::string_view path) const {
  Node* node = &layer_.root();
  for (const Name name : components_of(path)) {
    if (node == nullptr || !node->directory) return nullptr;
    node = NodeTable::child(*node, name);
  }
  return node;
}

// For a name that now means something else.
void Holder::withdraw(const Lock& lock, std::string_view path) {
  const Layer::Pin directory(layer_, known_node(lock, parent_of(path)));
  if (!directory || !directory->directory) return;
  const Name name = name_of(path);
  if (Node* node = NodeTable::child(*directory, name)) node->superseded = true;
  layer_.listener_.name_changed(*directory, name);
  layer_.nodes_.detach(*directory, name);
  directory->directory->extra_subdirectories.reset();
  layer_.invalidate(lock, *directory, true);
}

}  // namespace stage::layer
