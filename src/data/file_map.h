#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/extents.h"
#include "state/record.h"

// How a large file is stored: a data file that takes each write at its end, and a map with a row for each change. Both
// only grow, so the first rows of a map are an earlier version, which is still whole. docs/architecture.md has the
// bytes.
namespace stage::layer {

// A data file has a checksum for each stretch of this size.
constexpr uint64_t kCheckedBlock = 32 << 10;
// A file lies over at most this many earlier ones, less one.
constexpr size_t kMostLevels = 32;

// `areas` is DataStore::areas_directory().
std::string data_path(const std::string& areas, const Blob& blob);
std::string map_path(const std::string& areas, const Blob& blob);

// One data file and its map, as far as `blob` reaches.
struct Level {
  Blob blob;
  uint64_t length = 0;              // of the data
  std::vector<uint64_t> checksums;  // the last is of what there is of its block
  // Set for a lowest level whose extents lie in a LinkedOrigin of this name. Its own data file is empty.
  std::string origin;
};

// One version of a large file.
struct Layout {
  std::vector<Level> levels;  // the oldest first; the last is its own
  Extents extents;

  const Blob& blob() const { return levels.back().blob; }
  // Starts a level on top of those that are there.
  void add_level(Blob blob);
  // Takes in the next row of the top level's map. Throws Error if the changes are none.
  void apply(std::string_view changes);
};

// The changes of one row, which take effect together.
class MapRow {
 public:
  // Only as the first change in a map.
  MapRow& over(const Blob& earlier);
  // The same, for a level that is the first `size` bytes of a LinkedOrigin.
  MapRow& origin(std::string_view name, uint64_t size);
  // That stretch of the origin is no hole.
  MapRow& borrowed(uint64_t at, uint64_t length);
  // The next bytes of the data file go to `at`. There is a checksum for each block that they touch.
  MapRow& data(uint64_t at, uint64_t length, const std::vector<uint64_t>& checksums);
  MapRow& hole(uint64_t at, uint64_t length);
  MapRow& size(uint64_t size);

  std::string_view changes() const { return changes_; }
  // As it is stored after the rows of `blob`.
  std::string bytes_after(const Blob& blob) const;

 private:
  std::string changes_;
};

// Throws Error, with cause EIO, if a map is missing or damaged, or a data file is missing or too short.
Layout read_layout(const std::string& areas, const Blob& blob);
// The earlier versions that a blob lies over, as far as they can be read.
std::vector<Blob> blobs_under(const std::string& areas, const Blob& blob);
// The name of the LinkedOrigin that a level is, if it is one.
std::optional<std::string> origin_of(const std::string& areas, const Blob& level);
// The latest version, from `blob` on, whose rows and data are whole.
Blob latest_whole_version(const std::string& areas, const Blob& blob);
// True if `blob` is whole, given that the first `trusted` bytes of its map and their data are. Earlier levels are left
// out.
bool is_whole_beyond(const std::string& areas, const Blob& blob, uint64_t trusted);

}  // namespace stage::layer
