#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace stage::layer {

// A byte range of a file that is stored contiguously in one data file.
struct Extent {
  uint64_t length = 0;
  uint64_t offset = 0;  // in the data file
  size_t level = 0;     // which data file
};

// Where each byte of a file lies. What no extent covers is a hole.
class Extents {
 public:
  using Map = std::map<uint64_t, Extent>;  // by their start in the file; none overlaps another

  void put(uint64_t start, Extent extent);
  void clear(uint64_t start, uint64_t end);

  const Map& all() const { return extents_; }
  // The first extent that ends after `at`.
  Map::const_iterator from(uint64_t at) const;
  uint64_t bytes() const { return bytes_; }
  uint64_t bytes_in(size_t level) const { return level < bytes_by_level_.size() ? bytes_by_level_[level] : 0; }
  uint64_t bytes_between(uint64_t start, uint64_t end) const;

 private:
  Map extents_;
  uint64_t bytes_ = 0;
  std::vector<uint64_t> bytes_by_level_;
};

}  // namespace stage::layer
