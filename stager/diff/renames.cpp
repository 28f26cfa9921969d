#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "stager/diff/deltas.h"

namespace stage::stager {
namespace {

// These limits are git's defaults for finding renames.
constexpr int kLeastSimilarity = 50;
constexpr size_t kMostPairs = size_t{1000} * 1000;
constexpr size_t kLongestPiece = 64;

// A file cut into lines, and long lines into pieces: the hash and size of each, sorted.
struct Fingerprint {
  std::vector<std::pair<uint32_t, uint32_t>> pieces;
  uint64_t size = 0;
};

Fingerprint fingerprint_of(const Side& side) {
  const std::string bytes = side.size <= kLargestText ? side.bytes().value_or("") : "";
  Fingerprint print{.size = side.size};
  const bool is_text = !looks_binary(bytes);
  for (std::string_view rest = bytes; !rest.empty();) {
    std::string_view piece = rest.substr(0, kLongestPiece);
    piece = piece.substr(0, std::min(piece.find('\n'), piece.size() - 1) + 1);
    rest.remove_prefix(piece.size());
    // Line ends are not hashed, so that a file whose CRLF became LF still counts as similar.
    const size_t line_end = is_text && piece.ends_with("\r\n") ? 2 : piece.ends_with('\n') ? 1 : 0;
    print.pieces.emplace_back(hash64(piece.substr(0, piece.size() - line_end)), piece.size() - line_end / 2);
  }
  std::sort(print.pieces.begin(), print.pieces.end());
  return print;
}

// For two files that differ: the percentage of the larger one that is in both, at most 99.
int similarity_of(const Fingerprint& one, const Fingerprint& other) {
  uint64_t common = 0;
  for (auto a = one.pieces.begin(), b = other.pieces.begin(); a != one.pieces.end() && b != other.pieces.end();) {
    const auto order = *a <=> *b;
    if (order == 0) common += a->second;
    if (order <= 0) ++a;
    if (order >= 0) ++b;
  }
  return static_cast<int>(std::min<uint64_t>(99, common * 100 / std::max<uint64_t>({one.size, other.size, 1})));
}

bool same_type(const Side& one, const Side& other) {
  return (one.mode & S_IFMT) == (other.mode & S_IFMT);
}

bool same_name(const Delta& one, const Delta& other) {
  return stage::name_of(one.path()) == stage::name_of(other.path());
}

class Pairing {
 public:
  explicit Pairing(Deltas& deltas) {
    for (Delta& delta : deltas) {
      if (!delta.after) deleted_.push_back(&delta);
      if (!delta.before) added_.push_back(&delta);
    }
    // After `mv link other; mkdir link; touch link/x`, git apply writes link/x only if the patch deletes the symlink.
    // So that deletion must not become a rename.
    std::erase_if(deleted_,
                  [&](const Delta* delta) { return S_ISLNK(delta->before->mode) && adds_under(delta->path()); });
  }

  void pair_moved() {
    std::map<std::string, Delta*> by_path;
    for (Delta* delta : deleted_) by_path.emplace(delta->path(), delta);
    for (Delta* added : added_) {
      const auto found = by_path.find(added->moved_from);
      if (found == by_path.end() || !found->second->before) continue;
      const Side& before = *found->second->before;
      if (!same_type(before, *added->after)) continue;
      const bool same = same_content(before, *added->after);
      pair(*found->second, *added, same ? 100 : similarity_of(fingerprint_of(before), fingerprint_of(*added->after)));
    }
    forget_paired();
  }

  void pair_equal() {
    std::map<uint64_t, std::pair<std::vector<Delta*>, std::vector<Delta*>>> by_size;
    for (Delta* delta : deleted_) by_size[delta->before->size].first.push_back(delta);
    for (Delta* delta : added_) by_size[delta->after->size].second.push_back(delta);
    by_size.erase(0);  // All empty files are equal, so that is no sign of a rename.
    for (const auto& [size, group] : by_size) {
      if (!group.first.empty() && !group.second.empty()) pair_by_digest(group.first, group.second);
    }
    forget_paired();
  }

  void pair_similar() {
    std::erase_if(deleted_, [](const Delta* delta) { return !S_ISREG(delta->before->mode); });
    std::erase_if(added_, [](const Delta* delta) { return !S_ISREG(delta->after->mode); });
    if (deleted_.empty() || added_.empty() || deleted_.size() * added_.size() > kMostPairs) return;
    std::vector<Fingerprint> old_prints;
    old_prints.reserve(deleted_.size());
    for (const Delta* delta : deleted_) old_prints.push_back(fingerprint_of(*delta->before));

    std::vector<std::tuple<int, bool, size_t, size_t>> candidates;  // the best sort first
    for (size_t to = 0; to < added_.size(); ++to) {
      const Fingerprint print = fingerprint_of(*added_[to]->after);
      for (size_t from = 0; from < deleted_.size(); ++from) {
        const auto [smaller, larger] = std::minmax(print.size, old_prints[from].size);
        const int score = smaller * 100 < larger * kLeastSimilarity ? 0 : similarity_of(old_prints[from], print);
        if (score >= kLeastSimilarity)
          candidates.emplace_back(-score, !same_name(*deleted_[from], *added_[to]), from, to);
      }
    }
    std::sort(candidates.begin(), candidates.end());
    for (const auto& [score, other_name, from, to] : candidates) {
      if (deleted_[from]->before && !added_[to]->before) pair(*deleted_[from], *added_[to], -score);
    }
  }

 private:
  using Key = std::tuple<uint32_t, uint64_t, uint64_t>;

  static std::optional<Key> key_of(const Side& side) {
    std::optional<Digest> digest;
    if (S_ISLNK(side.mode) || side.merged) {
      if (const auto bytes = side.bytes()) digest = digest_of(*bytes);
    } else if (const auto content = side.content()) {
      digest = content->digest();
    }
    return digest ? std::optional(Key{side.mode & S_IFMT, digest->low, digest->high}) : std::nullopt;
  }

  // Pairs files with equal contents. If there are several, one with the same file name is preferred.
  static void pair_by_digest(const std::vector<Delta*>& deleted, const std::vector<Delta*>& added) {
    std::multimap<std::pair<Key, std::string>, Delta*> sources;
    for (Delta* delta : deleted) {
      if (const auto key = key_of(*delta->before))
        sources.insert({{*key, std::string(stage::name_of(delta->path()))}, delta});
    }
    for (Delta* delta : added) {
      const auto key = key_of(*delta->after);
      if (!key) continue;
      auto source = sources.find({*key, std::string(stage::name_of(delta->path()))});
      if (source == sources.end()) source = sources.lower_bound({*key, ""});
      if (source == sources.end() || source->first.first != *key) continue;
      pair(*source->second, *delta, 100);
      sources.erase(source);
    }
  }

  static void pair(Delta& deleted, Delta& added, int similarity) {
    added.before = std::exchange(deleted.before, std::nullopt);
    added.similarity = similarity;
  }

  bool adds_under(const std::string& directory) const {
    const auto is_before = [](const Delta* delta, const std::string& path) { return delta->path() < path; };
    const auto first = std::lower_bound(added_.begin(), added_.end(), directory + "/", is_before);
    return first != added_.end() && is_within((*first)->path(), directory);
  }

  void forget_paired() {
    std::erase_if(deleted_, [](const Delta* delta) { return !delta->before; });
    std::erase_if(added_, [](const Delta* delta) { return delta->before.has_value(); });
  }

  std::vector<Delta*> deleted_;
  std::vector<Delta*> added_;
};

}  // namespace

void find_renames(Deltas& deltas) {
  Pairing pairing(deltas);
  pairing.pair_moved();
  pairing.pair_equal();
  pairing.pair_similar();
  std::erase_if(deltas, [](const Delta& delta) { return !delta.before && !delta.after; });
}

}  // namespace stage::stager
