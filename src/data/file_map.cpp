#include "data/file_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/codec.h"
#include "base/error.h"
#include "base/fd.h"
#include "data/content.h"
#include "state/fields.h"

namespace stage::layer {
namespace {

// The numbers are part of the format.
enum class Change : uint8_t { over = 0, data = 1, hole = 2, size = 3, origin = 4, borrowed = 5 };

constexpr size_t kWord = sizeof(uint64_t);
constexpr uint64_t kLongestFirstRow = 128;

Blob without_rows(const Blob& blob) {
  return {.area = blob.area,
          .file = blob.file,
          .epoch = blob.epoch,
          .is_checked = true,
          .checksum = uint64_t{blob.area} << 32 | blob.file};
}

// Reads up to `most` bytes from the start of a file. Returns none if the file is missing.
std::string read_start(const std::string& path, uint64_t most) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW);
  if (!file && errno != ENOENT) throw_system_error("open", path);
  if (!file) return {};
  std::string bytes(std::min<uint64_t>(most, stat_of(file.get()).st_size), '\0');
  bytes.resize(read_at(file.get(), bytes, 0));
  return bytes;
}

// The changes in the row that follows `blob` in `map`. Returns nothing if there is no such row, or its checksum is
// wrong.
std::optional<std::string_view> next_row(std::string_view map, const Blob& blob) {
  if (blob.offset >= map.size()) return std::nullopt;
  std::string_view changes;
  try {
    changes = Decoder(map.substr(blob.offset)).text();
  } catch (const Error&) {
    return std::nullopt;
  }
  const size_t end = changes.data() + changes.size() - map.data();
  uint64_t checksum = 0;
  if (map.size() - end < kWord) return std::nullopt;
  std::memcpy(&checksum, &map[end], kWord);
  return checksum == hash64(changes, blob.checksum) ? std::optional(changes) : std::nullopt;
}

std::optional<Blob> blob_under(std::string_view map, const Blob& blob) {
  const auto changes = next_row(map, without_rows(blob));
  if (!changes || changes->empty()) return std::nullopt;
  Decoder in(*changes);
  if (in.choice(Change::borrowed) != Change::over) return std::nullopt;
  Blob earlier;
  FieldReader{in.text()}(earlier);
  return earlier;
}

// Applies the rows that end by `end`, up to the first unsound one.
void apply_rows(Layout& layout, std::string_view map, uint64_t end) {
  while (const auto changes = next_row(map.substr(0, end), layout.blob())) layout.apply(*changes);
}

void add_data(Layout& layout, Decoder& in) {
  Level& top = layout.levels.back();
  const uint64_t at = in.number();
  const uint64_t length = in.number();
  const std::string_view checksums = in.text();
  const uint64_t first = top.length / kCheckedBlock;
  const uint64_t end = (top.length + length + kCheckedBlock - 1) / kCheckedBlock;
  if (length == 0 || length > INT64_MAX || at > INT64_MAX || checksums.size() != (end - first) * kWord) {
    Decoder::malformed();
  }
  top.checksums.resize(end);
  std::memcpy(&top.checksums[first], checksums.data(), checksums.size());
  layout.extents.put(at, {length, top.length, layout.levels.size() - 1});
  top.length += length;
  top.blob.size = std::max(top.blob.size, at + length);
}

// Checks a data file against a map's rows as those are applied, reading each block once.
class DataCheck {
 public:
  explicit DataCheck(const std::string& path) : file_(try_open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW)) {
    if (!file_ && errno != ENOENT) throw_system_error("open", path);
  }

  // True if the blocks from the one that holds `start` on are as `level` says.
  bool matches(const Level& level, uint64_t start) {
    for (uint64_t block = start / kCheckedBlock; start < level.length && block < level.checksums.size(); ++block) {
      if (!file_) return false;
      buffer_.resize(std::min(kCheckedBlock, level.length - block * kCheckedBlock));
      if (read_at(file_.get(), buffer_, block * kCheckedBlock) != buffer_.size()) return false;
      if (hash64(buffer_) != level.checksums[block]) return false;
      sound_ = std::max(sound_, block * kCheckedBlock + buffer_.size());
    }
    return true;
  }
  // Where the blocks that have matched end.
  uint64_t sound() const { return sound_; }

 private:
  Fd file_;
  std::string buffer_;
  uint64_t sound_ = 0;
};

// The layout of the top level alone, from the rows that end by `end`. The file's size is right even without the lower
// levels, since the first row sets it.
Layout top_level(std::string_view map, const Blob& blob, uint64_t end) {
  Layout layout;
  layout.add_level(blob);
  apply_rows(layout, map, end);
  return layout;
}

}  // namespace

std::string data_path(const std::string& areas, const Blob& blob) {
  return fmt::format("{}/{:08x}/{}", areas, blob.area, blob.file);
}

std::string map_path(const std::string& areas, const Blob& blob) {
  return data_path(areas, blob) + ".map";
}

void Layout::add_level(Blob blob) {
  levels.push_back({without_rows(blob)});
}

void Layout::apply(std::string_view changes) {
  Blob& top = levels.back().blob;
  for (Decoder in(changes); !in.at_end();) {
    switch (in.choice(Change::borrowed)) {
      case Change::over: {
        Blob earlier;
        FieldReader{in.text()}(earlier);
        top.size = earlier.size;
        break;
      }
      case Change::data:
        add_data(*this, in);
        break;
      case Change::hole: {
        const uint64_t at = in.number();
        extents.clear(at, at + in.number());
        break;
      }
      case Change::size:
        top.size = in.number();
        extents.clear(top.size, UINT64_MAX);
        break;
      case Change::origin:
        levels.back().origin = in.text();
        top.size = in.number();
        break;
      case Change::borrowed: {
        const uint64_t at = in.number();
        extents.put(at, {in.number(), at, levels.size() - 1});
        break;
      }
    }
  }
  std::string length;
  Encoder(length).number(changes.size());
  top.offset += length.size() + changes.size() + kWord;
  top.checksum = hash64(changes, top.checksum);
}

MapRow& MapRow::over(const Blob& earlier) {
  std::string bytes;
  FieldWriter{bytes}(earlier);
  FieldWriter{changes_}(Change::over, bytes);
  return *this;
}

MapRow& MapRow::origin(std::string_view name, uint64_t size) {
  FieldWriter{changes_}(Change::origin, name, size);
  return *this;
}

MapRow& MapRow::borrowed(uint64_t at, uint64_t length) {
  FieldWriter{changes_}(Change::borrowed, at, length);
  return *this;
}

MapRow& MapRow::data(uint64_t at, uint64_t length, const std::vector<uint64_t>& checksums) {
  FieldWriter{changes_}(Change::data, at, length);
  Encoder(changes_).text({reinterpret_cast<const char*>(checksums.data()), checksums.size() * kWord});
  return *this;
}

MapRow& MapRow::hole(uint64_t at, uint64_t length) {
  FieldWriter{changes_}(Change::hole, at, length);
  return *this;
}

MapRow& MapRow::size(uint64_t size) {
  FieldWriter{changes_}(Change::size, size);
  return *this;
}

std::string MapRow::bytes_after(const Blob& blob) const {
  std::string bytes;
  bytes.reserve(changes_.size() + 2 * kWord);
  Encoder(bytes).text(changes_);
  const uint64_t checksum = hash64(changes_, blob.checksum);
  return bytes.append(reinterpret_cast<const char*>(&checksum), kWord);
}

Layout read_layout(const std::string& areas, const Blob& blob) {
  std::vector<std::pair<Blob, std::string>> maps;
  for (std::optional<Blob> next = blob; next; next = blob_under(maps.back().second, *next)) {
    if (maps.size() == kMostLevels) throw_damaged_data(map_path(areas, blob), "damaged");
    maps.emplace_back(*next, read_start(map_path(areas, *next), next->offset));
  }
  Layout layout;
  for (auto each = maps.rbegin(); each != maps.rend(); ++each) {
    const auto& [wanted, map] = *each;
    layout.add_level(wanted);
    apply_rows(layout, map, wanted.offset);
    if (layout.blob() != wanted) {
      throw_damaged_data(map_path(areas, wanted), map.size() < wanted.offset ? "missing or cut short" : "damaged");
    }
  }
  for (size_t level = 0; level < layout.levels.size(); ++level) {
    if (layout.extents.bytes_in(level) == 0 || !layout.levels[level].origin.empty()) continue;
    const std::string path = data_path(areas, layout.levels[level].blob);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 && errno != ENOENT) throw_system_error("examine", path);
    if (status.st_nlink == 0) throw_damaged_data(path, "missing");
    if (static_cast<uint64_t>(status.st_size) < layout.levels[level].length) throw_damaged_data(path, "cut short");
  }
  return layout;
}

std::vector<Blob> blobs_under(const std::string& areas, const Blob& blob) {
  std::vector<Blob> blobs;
  for (Blob next = blob; next.has_map() && blobs.size() < kMostLevels;) {
    const auto earlier = blob_under(read_start(map_path(areas, next), kLongestFirstRow), next);
    if (!earlier) break;
    blobs.push_back(next = *earlier);
  }
  return blobs;
}

std::optional<std::string> origin_of(const std::string& areas, const Blob& level) {
  const std::string map = read_start(map_path(areas, level), kLongestFirstRow);
  const auto changes = next_row(map, without_rows(level));
  if (!changes || changes->empty()) return std::nullopt;
  Decoder in(*changes);
  return in.choice(Change::borrowed) == Change::origin ? std::optional<std::string>(in.text()) : std::nullopt;
}

Blob latest_whole_version(const std::string& areas, const Blob& blob) {
  const std::string map = read_start(map_path(areas, blob), UINT64_MAX);
  if (map.size() <= blob.offset) return blob;
  Layout known = top_level(map, blob, blob.offset);
  if (known.blob() != blob) return blob;

  Layout last = known;
  apply_rows(last, map, map.size());
  DataCheck check(data_path(areas, blob));
  if (check.matches(last.levels.back(), known.levels.back().length)) return last.blob();

  // The last version is incomplete, so go forward a row at a time. Even the first bad block may start with the intact
  // bytes of some rows, which have checksums of their own.
  const uint64_t sound = check.sound();
  Blob whole = blob;
  while (const auto changes = next_row(map, known.blob())) {
    const uint64_t start = std::max(sound, known.levels.back().length);
    known.apply(*changes);
    if (!check.matches(known.levels.back(), start)) break;
    whole = known.blob();
  }
  return whole;
}

bool is_whole_beyond(const std::string& areas, const Blob& blob, uint64_t trusted) {
  if (blob.offset <= trusted) return true;
  const std::string map = read_start(map_path(areas, blob), blob.offset);
  Layout layout = top_level(map, blob, trusted);
  const uint64_t start = layout.levels.back().length;
  apply_rows(layout, map, blob.offset);
  return layout.blob() == blob && DataCheck(data_path(areas, blob)).matches(layout.levels.back(), start);
}

}  // namespace stage::layer
