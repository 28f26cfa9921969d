#include "data/manifest.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "state/fields.h"

namespace stage::layer {

// clang-format off
void fields(auto& io, Is<PinnedEntry> auto& v) { io(v.version, v.stamp, v.source, v.holder, v.object, v.target, v.xattrs, v.moved_from, v.fingerprint); }
void fields(auto& io, Is<PinnedRepository> auto& v) {
  io(v.work_tree, v.is_in_git_volume, v.directory, v.checkout, v.uses_sha256, v.commit);
}
void fields(auto& io, Is<IgnoreRules> auto& v) { io(v.directory, v.text, v.is_top, v.ignores_case); }
void fields(auto& io, Is<BaseInfo> auto& v) {
  io(v.kind, v.commit, v.branch, v.pinned_at, v.old_time, v.parent, v.unapplied, v.applied_mark, v.git_holder);
  io(v.holders, v.held, v.repositories, v.rules);
}
// clang-format on

namespace {

constexpr std::string_view kMagic = "stage base ";
constexpr unsigned kFormat = 1;

[[noreturn]] void throw_damaged(const std::string& path, std::string_view how) {
  throw Error(fmt::format("the stage's pinned base {} is {}", printable(path), how),
              "put that file back from a backup, or remove the stage: stage rm --force NAME", ExitCode::error, EIO);
}

uint64_t word_at(std::string_view bytes, size_t index) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + index * sizeof word, sizeof word);
  return word;
}

}  // namespace

uint64_t stamp_of(uint64_t inode, uint64_t size, Time mtime, Time ctime) {
  const std::array<uint64_t, 6> words{inode,
                                      size,
                                      static_cast<uint64_t>(mtime.seconds()),
                                      mtime.nanoseconds(),
                                      static_cast<uint64_t>(ctime.seconds()),
                                      ctime.nanoseconds()};
  return hash64({reinterpret_cast<const char*>(words.data()), sizeof words}) | 1;
}

uint64_t stamp_of(const Version& version) {
  const Attributes& attributes = version.attributes;
  return stamp_of(version.identity.inode, attributes.size, attributes.mtime, attributes.ctime);
}

std::string encode_manifest(const BaseInfo& info, const PinnedTree& tree) {
  std::string bytes = fmt::format("{}{}\n", kMagic, kFormat);
  const size_t checksum_at = bytes.size();
  bytes.append(sizeof(uint64_t), '\0');
  Encoder out(bytes);
  std::string part;
  FieldWriter{part}(info);
  out.text(part);

  std::vector<uint64_t> inodes;
  for (const auto& [directory, entries] : tree) {
    for (const auto& [name, entry] : entries) inodes.push_back(entry.version.identity.inode);
  }
  std::ranges::sort(inodes);
  out.text({reinterpret_cast<const char*>(inodes.data()), inodes.size() * sizeof(uint64_t)});

  std::string row;
  for (const auto& [directory, entries] : tree) {
    part.clear();
    for (const auto& [name, entry] : entries) {
      row.clear();
      FieldWriter{row}(entry);
      FieldWriter{part}(name, row);
    }
    out.text(directory);
    out.text(part);
  }
  const uint64_t checksum = hash64(std::string_view(bytes).substr(checksum_at + sizeof checksum));
  std::memcpy(&bytes[checksum_at], &checksum, sizeof checksum);
  return bytes;
}

PinnedEntry Manifest::Row::entry() const {
  PinnedEntry decoded;
  FieldReader{bytes}(decoded);
  return decoded;
}

Version Manifest::Row::version() const {
  Version decoded;
  FieldReader{bytes}(decoded);
  return decoded;
}

std::string manifest_copy_path(const std::string& path) {
  return path + ".copy";
}

Manifest::Manifest(const std::string& path) {
  try {
    load(path);
  } catch (const Error& error) {
    if (error.cause() != EIO || !exists(manifest_copy_path(path))) throw;
    load(manifest_copy_path(path));
  }
}

void Manifest::load(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY);
  if (!file && errno == ENOENT) throw_damaged(path, "missing");
  if (!file) throw_system_error("open", path);
  const auto size = static_cast<size_t>(stat_of(file.get()).st_size);
  if (size == 0) throw_damaged(path, "empty");
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
  if (start == MAP_FAILED) throw_system_error("map", path);
  mapped_ = {static_cast<const char*>(start), size};
  try {
    parse(path);
  } catch (...) {
    munmap(start, size);
    throw;
  }
}

Manifest::~Manifest() {
  munmap(const_cast<char*>(mapped_.data()), mapped_.size());  // It fails only for a range that was never mapped.
}

void Manifest::parse(const std::string& path) {
  const size_t end = mapped_.substr(0, 32).find('\n');
  if (!mapped_.starts_with(kMagic) || end == std::string_view::npos) throw_damaged(path, "damaged");
  unsigned format = 0;
  std::from_chars(mapped_.data() + kMagic.size(), mapped_.data() + end, format);
  if (format > kFormat) {
    throw Error(fmt::format("{} is in base format {}, and this version of stage reads up to format {}; it was left "
                            "untouched",
                            printable(path), format, kFormat),
                "use the newer version of stage that wrote it");
  }
  const std::string_view rest = mapped_.substr(end + 1);
  if (rest.size() < sizeof(uint64_t) || hash64(rest.substr(sizeof(uint64_t))) != word_at(rest, 0)) {
    throw_damaged(path, "damaged");
  }
  Decoder in(rest.substr(sizeof(uint64_t)));
  FieldReader{in.text()}(info_);
  inodes_ = in.text();
  while (!in.at_end()) {
    Directory& directory = directories_[in.text()];
    directory.bytes = in.text();
  }
}

const std::vector<Manifest::Row>* Manifest::rows_in(std::string_view directory) const {
  const auto found = directories_.find(directory);
  if (found == directories_.end()) return nullptr;
  const Directory& listed = found->second;
  std::call_once(listed.indexed, [&] {
    for (Decoder in(listed.bytes); !in.at_end();) listed.rows.push_back({in.text(), in.text()});
    listed.rows.shrink_to_fit();
  });
  return &listed.rows;
}

const Manifest::Row* Manifest::find(std::string_view directory, Name name) const {
  const std::vector<Row>* rows = rows_in(directory);
  if (rows == nullptr) return nullptr;
  const auto found = std::ranges::lower_bound(*rows, std::string_view(name), {}, &Row::name);
  return found != rows->end() && found->name == name ? &*found : nullptr;
}

std::vector<std::string_view> Manifest::directories() const {
  std::vector<std::string_view> paths;
  for (const auto& [path, directory] : directories_) paths.push_back(path);
  return paths;
}

bool Manifest::uses_inode(uint64_t number) const {
  size_t low = 0;
  for (size_t high = inodes_.size() / sizeof number; low < high;) {
    const size_t middle = (low + high) / 2;
    const uint64_t found = word_at(inodes_, middle);
    if (found == number) return true;
    if (found < number) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return false;
}

PinnedTree Manifest::tree() const {
  PinnedTree decoded;
  for (const auto& [path, directory] : directories_) {
    auto& entries = decoded[std::string(path)];
    for (const Row& row : *rows_in(path)) entries.emplace_hint(entries.end(), row.name, row.entry());
  }
  return decoded;
}

}  // namespace stage::layer
