#include "observe/path_table.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/hash.h"

namespace stage::observe {
namespace {

constexpr size_t kBlockSize = 1 << 20;
constexpr size_t kFewestSlots = 4;

template <typename T>
void push(std::atomic<T*>& top, T& item, T*& link) {
  link = top.load(std::memory_order_relaxed);
  while (!top.compare_exchange_weak(link, &item)) {
  }
}

}  // namespace

std::string Path::text() const {
  size_t size = 0;
  for (const Path* path = this; path->parent_ != nullptr; path = path->parent_) size += path->name_size_ + 1;
  std::string text(std::max<size_t>(size, 1) - 1, '/');
  for (const Path* path = this; path->parent_ != nullptr; path = path->parent_) {
    size -= path->name_size_ + 1;
    path->name().copy(&text[size], path->name_size_);
  }
  return text;
}

PathTable::~PathTable() {
  for (MoreCells* cells = more_cells_.load(); cells != nullptr;) delete std::exchange(cells, cells->previous);
}

Path* PathTable::find(const Path& parent, Name name, uint32_t hash) {
  const Path::Children* children = parent.children_.load(std::memory_order_acquire);
  if (children == nullptr) return nullptr;
  for (size_t at = hash;; ++at) {
    Path* path = children->slots[at & (children->slots.size() - 1)].load(std::memory_order_acquire);
    if (path == nullptr || (path->hash_ == hash && path->name() == name)) return path;
  }
}

void* PathTable::allocate(size_t size) {
  size = (size + alignof(Path) - 1) / alignof(Path) * alignof(Path);
  if (size > unused_.size()) unused_ = blocks_.emplace_back(std::max(size, kBlockSize));
  return std::exchange(unused_, unused_.subspan(size)).data();
}

void PathTable::insert(Path::Children& children, Path& path) {
  const size_t mask = children.slots.size() - 1;
  size_t at = path.hash_ & mask;
  while (children.slots[at].load(std::memory_order_relaxed) != nullptr) at = (at + 1) & mask;
  children.slots[at].store(&path, std::memory_order_release);
  ++children.count;
}

Path::Children& PathTable::room_in(Path& parent) {
  Path::Children* old = parent.children_.load(std::memory_order_relaxed);
  if (old != nullptr && 4 * old->count < 3 * old->slots.size()) return *old;

  using Slot = std::atomic<Path*>;
  const size_t size = old == nullptr ? kFewestSlots : 2 * old->slots.size();
  void* place = allocate(sizeof(Path::Children));
  auto* grown = new (place) Path::Children{{static_cast<Slot*>(allocate(size * sizeof(Slot))), size}};
  std::uninitialized_value_construct(grown->slots.begin(), grown->slots.end());
  for (const Slot& slot : old != nullptr ? old->slots : std::span<Slot>()) {
    if (Path* path = slot.load(std::memory_order_relaxed)) insert(*grown, *path);
  }
  parent.children_.store(grown, std::memory_order_release);
  return *grown;
}

Path* PathTable::child(Path& parent, Name name, bool must_keep) {
  const auto hash = static_cast<uint32_t>(hash64(name));
  if (Path* known = find(parent, name, hash)) return known;

  const std::lock_guard lock(mutex_);
  if (Path* known = find(parent, name, hash)) return known;
  if (size() >= limit_ && !must_keep) return nullptr;
  Path::Children& children = room_in(parent);
  auto* path = new (allocate(sizeof(Path) + name.size())) Path;
  path->parent_ = &parent;
  path->hash_ = hash;
  path->name_size_ = static_cast<uint16_t>(name.size());
  name.copy(reinterpret_cast<char*>(path + 1), name.size());
  insert(children, *path);
  size_.store(size() + 1, std::memory_order_relaxed);
  return path;
}

Path::Cells& PathTable::cells_after(Path::Cells& cells) {
  Path::Cells* more = cells.more.load();
  if (more != nullptr) return *more;
  auto fresh = std::make_unique<MoreCells>();
  if (!cells.more.compare_exchange_strong(more, fresh.get())) return *more;
  push(more_cells_, *fresh, fresh->previous);
  return *fresh.release();
}

// A request adds to a counter and then tests kDirty; take_dirty() clears kDirty and then reads the counters. Only
// sequential consistency guarantees that one of them sees the other's write. On x86 it costs no more than a relaxed
// addition.
void PathTable::mark_dirty(Path& path) {
  if (path.set_flag(Path::kDirty)) push(dirty_, path, path.next_dirty_);
}

void PathTable::add(Path& path, Op op, Tally tally, uint64_t amount) {
  const uint8_t key = Cell::key_of(op, tally);
  const uint64_t step = amount << Cell::kKeyBits;
  for (Path::Cells* cells = &path.cells_;; cells = &cells_after(*cells)) {
    for (auto& word : cells->words) {
      Cell cell{word.load(std::memory_order_relaxed)};
      if (cell.word == 0 && word.compare_exchange_strong(cell.word, step | key)) return mark_dirty(path);
      if (cell.key() != key) continue;
      word.fetch_add(step);
      return mark_dirty(path);
    }
  }
}

void PathTable::take_dirty(const Visit& visit) {
  Path* rest = dirty_.exchange(nullptr);
  const auto take = [&] {
    Path* path = std::exchange(rest, rest->next_dirty_);
    path->flags_.fetch_and(~Path::kDirty);
    return path;
  };
  try {
    while (rest != nullptr) visit(*take());
  } catch (...) {
    while (rest != nullptr) mark_dirty(*take());  // Put the rest back, or they would never be visited.
    throw;
  }
}

void PathTable::for_each(const Visit& visit) {
  for (std::vector<const Path*> waiting{&root_}; !waiting.empty();) {
    const Path* path = waiting.back();
    waiting.pop_back();
    visit(*path);
    const Path::Children* children = path->children_.load(std::memory_order_acquire);
    if (children == nullptr) continue;
    for (const auto& slot : children->slots) {
      if (const Path* child = slot.load(std::memory_order_acquire)) waiting.push_back(child);
    }
  }
}

}  // namespace stage::observe
