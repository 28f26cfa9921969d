#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "base/path.h"
#include "observe/counters.h"
#include "observe/zeroed.h"

namespace stage::observe {

// A node in the tree of all paths that a mount has seen. Its name is stored right after it in memory.
class Path {
 public:
  const Path* parent() const { return parent_; }
  Name name() const { return Name({reinterpret_cast<const char*>(this + 1), name_size_}); }
  std::string text() const;

  // Returns true for exactly one caller for each value of `first`: the one whose read or change is the path's first.
  bool claim(First first) { return set_flag(first == First::read ? kRead : kChanged); }

  // Visits the path's counters, which are totals since the mount began.
  template <typename Visit>
  void for_each_cell(Visit visit) const {
    for (const Cells* cells = &cells_; cells != nullptr; cells = cells->more.load()) {
      for (const auto& word : cells->words) {
        const Cell cell{word.load()};
        if (cell.word == 0) return;
        visit(cell);
      }
    }
  }

 private:
  friend class PathTable;
  static constexpr uint8_t kDirty = 1;
  static constexpr uint8_t kRead = 2;
  static constexpr uint8_t kChanged = 4;

  // A block of counters. Each word is taken by the first request that needs it, in order. Most paths need only one
  // block.
  struct Cells {
    std::array<std::atomic<uint64_t>, 7> words{};
    std::atomic<Cells*> more = nullptr;
  };
  // A hash table with linear probing, at most three quarters full.
  struct Children {
    std::span<std::atomic<Path*>> slots;
    size_t count = 0;  // guarded by the table's mutex
  };

  bool set_flag(uint8_t flag) { return (flags_.load() & flag) == 0 && (flags_.fetch_or(flag) & flag) == 0; }

  const Path* parent_ = nullptr;  // immutable
  std::atomic<Children*> children_ = nullptr;
  Path* next_dirty_ = nullptr;  // owned by the thread that set kDirty, and then by take_dirty()
  Cells cells_;
  uint32_t hash_ = 0;       // immutable
  uint16_t name_size_ = 0;  // immutable
  std::atomic<uint8_t> flags_ = 0;
};

// Owns all Paths. Only adding a path takes a lock. Nothing is freed before the table is, so readers need no lock.
class PathTable {
 public:
  explicit PathTable(size_t limit) : limit_(limit) {}
  ~PathTable();

  Path& root() { return root_; }
  Path* child(Path& parent, Name name, bool must_keep);
  size_t size() const { return size_.load(std::memory_order_relaxed); }

  void add(Path& path, Op op, Tally tally, uint64_t amount);

  // take_dirty() visits the paths that were counted since its last call, and for_each() visits all. Only one thread may
  // call them. A path that is counted during or after its visit is dirty again.
  using Visit = std::function<void(const Path&)>;
  void take_dirty(const Visit& visit);
  void for_each(const Visit& visit);

 private:
  static Path* find(const Path& parent, Name name, uint32_t hash);
  Path::Cells& cells_after(Path::Cells& cells);
  void mark_dirty(Path& path);
  // The caller of these three must hold mutex_.
  void* allocate(size_t size);
  Path::Children& room_in(Path& parent);
  static void insert(Path::Children& children, Path& path);

  // An extra block of counters for a path. All are linked in one list, so that they can be freed.
  struct MoreCells : Path::Cells {
    MoreCells* previous = nullptr;
  };

  const size_t limit_;
  Path root_;
  std::atomic<Path*> dirty_ = nullptr;
  std::atomic<MoreCells*> more_cells_ = nullptr;
  std::atomic<size_t> size_ = 1;

  std::mutex mutex_;
  std::list<Zeroed<std::byte>> blocks_;  // guarded by mutex_
  std::span<std::byte> unused_;          // guarded by mutex_
};

}  // namespace stage::observe
