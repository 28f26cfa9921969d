#include "stager/diff/archive.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <tar.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "stager/changes/damage.h"

namespace stage::stager {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kChunk = 1 << 18;
constexpr char kExtendedType = 'x';

struct Field {
  size_t offset;
  size_t size;
};
constexpr Field kName{0, 100}, kMode{100, 8}, kUid{108, 8}, kGid{116, 8}, kSize{124, 12}, kMtime{136, 12},
    kChecksum{148, 8}, kType{156, 1}, kLink{157, 100}, kMagic{257, 6}, kVersion{263, 2}, kMajor{329, 8}, kMinor{337, 8};

std::string padding_after(uint64_t size) {
  return std::string((kBlock - size % kBlock) % kBlock, '\0');
}

// A ustar header. What does not fit its field goes into a pax record before it.
class Header {
 public:
  Header(std::string_view name, char type, uint64_t size) {
    text(kName, "path", name);
    number(kSize, "size", static_cast<int64_t>(size));
    for (const Field field : {kMode, kUid, kGid, kMtime}) number(field, {}, 0);
    put(kType, {&type, 1});
    put(kMagic, TMAGIC);
    put(kVersion, TVERSION);
  }

  void text(Field field, std::string_view key, std::string_view value) {
    put(field, value);
    if (value.size() <= field.size) return;
    if (!is_utf8(value)) extend("hdrcharset", "BINARY");
    extend(key, value);
  }

  void number(Field field, std::string_view key, int64_t value) {
    const bool fits = value >= 0 && value >> (3 * (field.size - 1)) == 0;
    put(field, fmt::format("{:0{}o}", fits ? value : 0, field.size - 1));
    if (!fits) extend(key, std::to_string(value));
  }

  // Adds a pax record. It starts with its own length, which counts the digits of that length too.
  void extend(std::string_view key, std::string_view value) {
    const std::string rest = fmt::format(" {}={}\n", key, value);
    size_t length = rest.size();
    while (length != rest.size() + std::to_string(length).size()) ++length;
    records_ += std::to_string(length) + rest;
  }

  std::string finish() {
    put(kChecksum, std::string(kChecksum.size, ' '));
    unsigned sum = 0;
    for (const char byte : block_) sum += static_cast<unsigned char>(byte);
    put(kChecksum, fmt::format("{:06o}", sum) + '\0');
    if (records_.empty()) return block_;
    return Header("PaxHeader", kExtendedType, records_.size()).finish() + records_ + padding_after(records_.size()) +
           block_;
  }

 private:
  void put(Field field, std::string_view value) { value.copy(block_.data() + field.offset, field.size); }

  std::string block_ = std::string(kBlock, '\0');
  std::string records_;
};

char type_flag(uint32_t mode) {
  if (S_ISDIR(mode)) return DIRTYPE;
  if (S_ISLNK(mode)) return SYMTYPE;
  if (S_ISFIFO(mode)) return FIFOTYPE;
  if (S_ISCHR(mode)) return CHRTYPE;
  return S_ISBLK(mode) ? BLKTYPE : REGTYPE;
}

std::string header_of(const layer::Snapshot& snapshot, const Change& change, const std::string* first_name,
                      uint64_t size) {
  const layer::Attributes& attributes = change.attributes;
  const std::string name = change.is_directory() ? (change.path.empty() ? "." : change.path) + "/" : change.path;
  Header header(name, first_name != nullptr ? LNKTYPE : type_flag(attributes.mode), size);
  header.number(kMode, {}, attributes.mode & ~S_IFMT);
  header.number(kUid, "uid", attributes.uid);
  header.number(kGid, "gid", attributes.gid);
  header.number(kMtime, "mtime", attributes.mtime.seconds());
  header.number(kMajor, {}, major(attributes.rdev));
  header.number(kMinor, {}, minor(attributes.rdev));
  header.text(kLink, "linkpath", first_name != nullptr ? *first_name : change.record->target);
  for (const auto& [key, value] : snapshot.xattrs(*change.record)) {
    if (key.find('=') == std::string::npos) header.extend("SCHILY.xattr." + key, value);
  }
  return header.finish();
}

// The header has promised a size, so a file that shrinks meanwhile is filled up with zeros.
void write_content(const layer::Content& content, const Sink& sink) {
  std::string buffer;
  for (uint64_t at = 0; at < content.size; at += buffer.size()) {
    buffer.assign(std::min<uint64_t>(kChunk, content.size - at), '\0');
    content.read(buffer, at);
    sink(buffer);
  }
  sink(padding_after(content.size));
}

}  // namespace

size_t write_archive(const layer::Snapshot& snapshot, const Changes& changes, const Sink& sink) {
  size_t left_out = 0;
  std::map<const layer::Record*, const std::string*> first_names;
  for (const Change& change : changes) {
    if (change.record == nullptr || S_ISSOCK(change.attributes.mode)) {
      ++left_out;
      continue;
    }
    const auto [first, is_first] = first_names.emplace(change.record, &change.path);
    if (const auto damage = is_first ? damage_of(*change.record, snapshot) : std::nullopt) {
      throw Error(fmt::format("{} {}", printable(change.path), *damage), "name the other paths, or discard this change",
                  ExitCode::error, EIO);
    }
    const auto content = is_first && change.record->is_file() ? snapshot.content(*change.record) : layer::Content{};
    if (!content) {
      throw Error(fmt::format("the bytes of {} are gone from the workspace", printable(change.path)),
                  "put the file back, or discard this change");
    }
    sink(header_of(snapshot, change, is_first ? nullptr : first->second, content->size));
    write_content(*content, sink);
  }
  sink(std::string(2 * kBlock, '\0'));
  return left_out;
}

}  // namespace stage::stager
