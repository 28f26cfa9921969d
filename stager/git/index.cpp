#include "stager/git/index.h"

#include <fmt/core.h>

#include <vector>

#include "base/codec.h"
#include "base/error.h"
#include "stager/git/directories.h"

// The format is in gitformat-index(5). libgit2 reads an index only from a file, and neither a split nor a sparse one.
namespace stage::stager {
namespace {

class IndexReader {
 public:
  IndexReader(std::string_view bytes, size_t hash_size) : rest_(bytes), hash_size_(hash_size) {}

  std::string meaning() {
    take(4);
    version_ = number(4);
    for (uint32_t left = number(4); left > 0; --left) read_entry();
    while (rest_.size() > hash_size_) {
      const std::string_view signature = take(4);
      const std::string_view data = take(number(4));
      if (signature == "TREE") read_trees(data);
      is_split_ |= signature == "link";
      // One that starts with a capital is a cache.
      if (signature[0] < 'A' || signature[0] > 'Z') meaning_.append(signature).append(data);
    }
    if (rest_.size() != hash_size_) Decoder::malformed();
    return std::move(meaning_);
  }

  // These two hold after meaning().
  const std::vector<std::string_view>& objects() const { return objects_; }
  bool is_split() const { return is_split_; }

 private:
  static constexpr uint32_t kExtended = 0x4000;
  static constexpr uint32_t kNameLength = 0x0fff;

  std::string_view take(size_t size) {
    if (size > rest_.size()) Decoder::malformed();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  uint32_t number(size_t size) {
    uint32_t value = 0;
    for (const unsigned char byte : take(size)) value = value << 8 | byte;
    return value;
  }

  void read_entry() {
    const size_t start = rest_.size();
    take(24);  // ctime, mtime, device, inode
    meaning_ += take(4);
    take(12);  // owner, size
    meaning_ += objects_.emplace_back(take(hash_size_));
    const uint32_t flags = number(2);
    const uint32_t more_flags = (flags & kExtended) != 0 ? number(2) : 0;

    name_.resize(version_ < 4 ? 0 : name_.size() - std::min(name_.size(), read_offset()));
    name_ += take(rest_.find('\0'));
    if (!name_.empty() && (flags & kNameLength) != std::min<size_t>(name_.size(), kNameLength)) Decoder::malformed();
    take(version_ < 4 ? 8 - (start - rest_.size()) % 8 : 1);

    Encoder encoder(meaning_);
    encoder.number(more_flags << 16 | (flags & ~(kExtended | kNameLength)));
    encoder.text(name_);
  }

  void read_trees(std::string_view data) {
    const std::string_view after = std::exchange(rest_, data);
    while (!rest_.empty()) {
      take(rest_.find('\0'));
      take(1);
      const bool is_valid = !take(rest_.find('\n')).starts_with('-');
      take(1);
      if (is_valid) objects_.push_back(take(hash_size_));
    }
    rest_ = after;
  }

  size_t read_offset() {
    size_t value = 0;
    for (uint32_t byte = number(1);; byte = number(1)) {
      value += byte & 0x7f;
      if (byte < 0x80) return value;
      value = (value + 1) << 7;
    }
  }

  std::string_view rest_;
  size_t hash_size_;
  uint32_t version_ = 0;
  std::string name_;
  std::string meaning_;
  std::vector<std::string_view> objects_;
  bool is_split_ = false;
};

std::optional<std::string> meaning_of(IndexReader& reader) {
  try {
    return reader.meaning();
  } catch (const Error&) {
    return std::nullopt;
  }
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

Digest digest_of_index(std::string_view bytes) {
  if (looks_like_index(bytes)) {
    for (const size_t hash_size : {20, 32}) {
      IndexReader reader(bytes, hash_size);
      if (const auto meaning = meaning_of(reader)) return digest_of(*meaning);
    }
  }
  return digest_of(bytes);
}

bool same_index(std::string_view bytes, std::string_view other_bytes) {
  return digest_of_index(bytes) == digest_of_index(other_bytes);
}

std::optional<std::unordered_set<std::string>> objects_in_index(std::string_view bytes) {
  for (const size_t hash_size : {20, 32}) {
    IndexReader reader(bytes, hash_size);
    if (!looks_like_index(bytes) || !meaning_of(reader) || reader.is_split()) continue;
    std::unordered_set<std::string> ids;
    for (const std::string_view object : reader.objects()) {
      std::string id;
      for (const unsigned char byte : object) id += fmt::format("{:02x}", byte);
      ids.insert(std::move(id));
    }
    return ids;
  }
  return std::nullopt;
}

}  // namespace stage::stager
