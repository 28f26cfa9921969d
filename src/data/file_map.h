#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/extents.h"
#include "state/record.h"

// How a large file is stored. Each write is appended to a *data file*, and a row in a *map* file says where in the file
// those bytes belong. Both only grow, so any prefix of the map describes a complete earlier version. A file may also
// start from a frozen version of another; the data files that it then reads from are its *levels*. docs/architecture.md
// has the format.
namespace stage::layer {

// A data file has a checksum for each block of this size.
constexpr uint64_t kCheckedBlock = 32 << 10;
// A file has at most this many levels, counting its own.
constexpr size_t kMostLevels = 32;

// `areas` is DataStore::areas_directory().
std::string data_path(const std::string& areas, const Blob& blob);
std::string map_path(const std::string& areas, const Blob& blob);

// One level of a large file: a data file and its map, up to the version that `blob` names.
struct Level {
  Blob blob;
  uint64_t length = 0;              // of the data
  std::vector<uint64_t> checksums;  // one for each block; the last block may be incomplete
  // Set for a lowest level whose extents lie in a LinkedOrigin of this name. Its own data file is empty.
  std::string origin;
};

// One version of a large file.
struct Layout {
  std::vector<Level> levels;  // the oldest first; the last is its own
  Extents extents;

  const Blob& blob() const { return levels.back().blob; }
  // Adds an empty level on top of the present ones.
  void add_level(Blob blob);
  // Applies the next row of the top level's map. Throws Error if `changes` is malformed.
  void apply(std::string_view changes);
};

// The changes of one row, which take effect together.
class MapRow {
 public:
  // The file starts as a copy of `earlier`. This must be the first change in a map.
  MapRow& over(const Blob& earlier);
  // This level consists of the first `size` bytes of a LinkedOrigin. This too must be the first change in a map.
  MapRow& origin(std::string_view name, uint64_t size);
  // This range of the LinkedOrigin holds data, and is not a hole.
  MapRow& borrowed(uint64_t at, uint64_t length);
  // The next bytes of the data file go to `at`. There is a checksum for each block that they touch.
  MapRow& data(uint64_t at, uint64_t length, const std::vector<uint64_t>& checksums);
  MapRow& hole(uint64_t at, uint64_t length);
  MapRow& size(uint64_t size);

  std::string_view changes() const { return changes_; }
  // The row in its stored form, to follow the rows of `blob`. Its checksum is seeded with that of the row before.
  std::string bytes_after(const Blob& blob) const;

 private:
  std::string changes_;
};

// Throws Error, with cause EIO, if a map is missing or damaged, or a data file is missing or too short.
Layout read_layout(const std::string& areas, const Blob& blob);
// The blobs of the levels under `blob`, nearest first, as far as their maps can be read.
std::vector<Blob> blobs_under(const std::string& areas, const Blob& blob);
// The name of the LinkedOrigin that a level is, if it is one.
std::optional<std::string> origin_of(const std::string& areas, const Blob& level);
// The latest version of a file, `blob` or later, whose rows and data all reached the disk.
Blob latest_whole_version(const std::string& areas, const Blob& blob);
// True if the rows and data of `blob` are complete. The first `trusted` bytes of its map, their data, and the levels
// under it are not checked.
bool is_whole_beyond(const std::string& areas, const Blob& blob, uint64_t trusted);

}  // namespace stage::layer
