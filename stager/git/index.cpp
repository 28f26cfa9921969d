#include "stager/git/index.h"

#include <algorithm>

#include "base/codec.h"
#include "base/error.h"
#include "base/path.h"
#include "stager/git/binary.h"
#include "stager/git/file_kinds.h"

// The format is described in gitformat-index(5). We parse it here because libgit2 reads an index only from a file, and
// reads neither a split nor a sparse one.
namespace stage::stager {
namespace {

// One index file, with its rows in file order. A split index consists of two such files.
struct IndexFile {
  size_t hash_size = 0;
  std::vector<IndexRow> rows;
  std::vector<std::string> trees;
  // The "link" extension of a split index: the shared file's id, and which of its rows are deleted or replaced.
  std::string_view link;
  std::string required;  // the extensions that a reader must understand; the others are only caches
};

class IndexReader {
 public:
  IndexReader(std::string_view bytes, size_t hash_size) : in_(bytes), file_{hash_size} {}

  IndexFile read() {
    in_.take(4);
    version_ = in_.number(4);
    for (uint64_t left = in_.number(4); left > 0; --left) read_row();
    while (in_.rest().size() > file_.hash_size) {
      const std::string_view signature = in_.take(4);
      const std::string_view data = in_.take(in_.number(4));
      if (signature == "TREE") read_trees(BinaryReader(data));
      if (signature == "link") file_.link = data;
      if (signature[0] < 'A' || signature[0] > 'Z') file_.required.append(signature).append(data);
    }
    if (in_.rest().size() != file_.hash_size) Decoder::malformed();
    return std::move(file_);
  }

 private:
  static constexpr uint64_t kExtended = 0x4000;
  static constexpr uint64_t kNameLength = 0x0fff;

  void read_row() {
    const size_t start = in_.rest().size();
    IndexRow& row = file_.rows.emplace_back();
    for (Time* time : {&row.ctime, &row.mtime}) {
      const auto seconds = static_cast<int64_t>(in_.number(4));
      *time = {seconds, static_cast<uint32_t>(in_.number(4))};
    }
    in_.take(4);  // device
    row.inode = in_.number(4);
    row.mode = in_.number(4);
    in_.take(8);  // owner
    row.size = in_.number(4);
    row.id = in_.id(file_.hash_size);
    const uint64_t flags = in_.number(2);
    const uint64_t more_flags = (flags & kExtended) != 0 ? in_.number(2) : 0;
    row.flags = more_flags << 16 | (flags & ~(kExtended | kNameLength));

    name_.resize(version_ < 4 ? 0 : name_.size() - std::min<size_t>(name_.size(), in_.varint()));
    name_ += in_.take(in_.rest().find('\0'));
    if (!name_.empty() && (flags & kNameLength) != std::min<size_t>(name_.size(), kNameLength)) Decoder::malformed();
    in_.take(version_ < 4 ? 8 - (start - in_.rest().size()) % 8 : 1);
    row.path = name_;
  }

  void read_trees(BinaryReader trees) {
    while (!trees.rest().empty()) {
      trees.take_until('\0');
      if (!trees.take_until('\n').starts_with('-')) file_.trees.push_back(trees.id(file_.hash_size));
    }
  }

  BinaryReader in_;
  IndexFile file_;
  uint64_t version_ = 0;
  std::string name_;
};

std::optional<IndexFile> read_index_file(std::string_view bytes) {
  if (!looks_like_index(bytes)) return std::nullopt;
  for (const size_t hash_size : {20, 32}) {
    try {
      return IndexReader(bytes, hash_size).read();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the file does not say which hash it uses
    }
  }
  return std::nullopt;
}

// Decodes the first `size` bits of an EWAH bitmap. Each marker word gives a run of all-zero or all-one words, and the
// number of literal words that follow.
std::vector<bool> read_bitmap(BinaryReader& in, size_t size) {
  std::vector<bool> bits;
  if (!in.rest().empty()) {
    in.take(4);
    BinaryReader words(in.take(8 * in.number(4)));
    in.take(4);
    while (!words.rest().empty() && bits.size() < size) {
      const uint64_t marker = words.number(8);
      bits.resize(std::min<uint64_t>(size, bits.size() + 64 * (marker >> 1 & 0xffff'ffff)), (marker & 1) != 0);
      for (uint64_t left = marker >> 33; left > 0; --left) {
        const uint64_t word = words.number(8);
        for (int bit = 0; bit < 64; ++bit) bits.push_back((word >> bit & 1) != 0);
      }
    }
  }
  bits.resize(size);
  return bits;
}

// Combines the two files of a split index. `own` starts with nameless rows, which in order replace the shared rows that
// the second bitmap marks. The rest of `own` is added.
std::vector<IndexRow> joined_rows(std::vector<IndexRow> own, std::vector<IndexRow> shared, BinaryReader bitmaps) {
  const std::vector<bool> deleted = read_bitmap(bitmaps, shared.size());
  const std::vector<bool> replaced = read_bitmap(bitmaps, shared.size());
  std::vector<IndexRow> rows;
  auto next = own.begin();
  for (size_t at = 0; at < shared.size(); ++at) {
    if (replaced[at]) {
      if (next == own.end()) Decoder::malformed();
      next->path = std::move(shared[at].path);
      shared[at] = std::move(*next++);
    }
    if (!deleted[at]) rows.push_back(std::move(shared[at]));
  }
  rows.insert(rows.end(), next, own.end());
  return rows;
}

}  // namespace

bool is_git_index(store::Volume volume, std::string_view path) {
  if (stage::name_of(path) != "index" || (volume != store::Volume::git && !is_in_git(path))) return false;
  const std::string inside = "/" + std::string(volume == store::Volume::git ? path : path.substr(path.rfind(".git/")));
  return inside.find("/refs/") == std::string::npos;
}

bool looks_like_index(std::string_view bytes) {
  return bytes.starts_with("DIRC");
}

// Plans in the undo history store these digests, so the bytes that are hashed must never change.
Digest digest_of_index(std::string_view bytes) {
  const auto file = read_index_file(bytes);
  if (!file) return digest_of(bytes);
  std::string meaning;
  for (const IndexRow& row : file->rows) {
    append_number(meaning, row.mode, 4);
    append_id(meaning, row.id, file->hash_size);
    Encoder encoder(meaning);
    encoder.number(row.flags);
    encoder.text(row.path);
  }
  return digest_of(meaning + file->required);
}

bool same_index(std::string_view bytes, std::string_view other_bytes) {
  return digest_of_index(bytes) == digest_of_index(other_bytes);
}

std::optional<Index> parse_index(std::string_view bytes, const SharedIndexReader& shared) {
  auto file = read_index_file(bytes);
  if (!file || (!file->link.empty() && file->link.size() < file->hash_size)) return std::nullopt;
  Index index{std::move(file->rows), std::move(file->trees)};
  BinaryReader link(file->link);
  if (const std::string id = file->link.empty() ? "" : link.id(file->hash_size); names_object(id)) {
    index.shared_file = "sharedindex." + id;
    const std::string shared_bytes = shared(index.shared_file).value_or("");
    auto rest = read_index_file(shared_bytes);
    if (!rest) return std::nullopt;
    try {
      index.rows = joined_rows(std::move(index.rows), std::move(rest->rows), link);
    } catch (const Error&) {
      return std::nullopt;
    }
  }
  if (!std::ranges::is_sorted(index.rows)) std::ranges::sort(index.rows);
  return index;
}

}  // namespace stage::stager
