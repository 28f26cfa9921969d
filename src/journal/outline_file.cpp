#include "journal/outline_file.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_set>

#include "base/error.h"
#include "state/fields.h"

namespace stage::layer {

// clang-format off
void fields(auto& io, Is<Page> auto& v) { io(v.offset, v.size, v.hash); }
void fields(auto& io, Is<Fold> auto& v) { io(v.entries, v.leaves, v.files, v.oldest, v.page); }
void fields(auto& io, Is<OutlineFile::Point> auto& v) {
  io(v.end, v.anchor, v.steps, v.compacted_steps, v.digest, v.hash_of_ends);
}
// clang-format on

namespace {

constexpr std::string_view kKey = "outline 2";
// Deeper directories are not folded, which bounds the recursion.
constexpr size_t kDeepest = 1000;

constexpr uint64_t kFirstLine = 16;
constexpr uint64_t kLastFrames = 32 << 10;

// The index from nodes to their folded directories is a sorted array of these. Files that were made one after another
// in a directory have consecutive ids, and share one element.
struct Siblings {
  NodeId first = 0;
  NodeId last = 0;
  NodeId directory = 0;
};

std::string name_for(store::Volume volume) {
  return std::string(name_of(volume)) + ".outline";
}

uint64_t hash_of_ends(int journal, uint64_t end) {
  const uint64_t start = end - std::min(end, kLastFrames);
  return digest_of(journal, 0, kFirstLine).low ^ digest_of(journal, start, end - start).low;
}

// A part of the state: its steps, and the folds among its directories.
std::string encode_part(std::string_view steps, const Folds& folds) {
  std::string bytes;
  FieldWriter out(bytes);
  out(steps);
  for (const auto& [id, fold] : folds) out(id, fold);
  return bytes;
}

Transaction decode_part(std::string_view bytes, Folds& folds) {
  FieldReader in(bytes);
  std::string_view encoded;
  in(encoded);
  Transaction steps;
  decode(encoded, steps);
  while (!in.at_end()) {
    NodeId id = 0;
    in(id);
    in(folds[id]);
  }
  return steps;
}

class Writer {
 public:
  Writer(const State& state, store::Volume volume) : state_(state) {
    if (volume != store::Volume::git) visit(kRootId, 0);
  }

  std::string head(const OutlineFile::Point& point) {
    std::string bytes;
    FieldWriter{bytes}(point, state_.records().size(), add_page(index()), encode_part(unfolded_steps(), folds_));
    return bytes;
  }

  const std::string& pages() const { return pages_; }

 private:
  // True if the record may go on a page: the stage made it, it has a single name, and it is not being written.
  static bool is_plain(const Record* record) {
    return record != nullptr && State::is_new_id(record->id) && !record->origin && !record->growing &&
           (record->is_directory() || record->attributes.links <= 1);
  }

  static bool is_repository(const State::Entries& entries) {
    return entries.contains(".git") ||
           (entries.contains("HEAD") && (entries.contains("objects") || entries.contains("commondir")));
  }

  // Folds what can be folded under a directory. True if the directory itself could be. A git repository never is, since
  // `status` has to look into it.
  bool visit(NodeId directory, size_t depth) {
    const Record* record = state_.record(directory);
    const auto* entries = state_.entries(directory);
    bool is_whole = is_plain(record) && directory != kRootId;
    if (entries == nullptr) return is_whole;
    if (depth > kDeepest || !visited_.insert(directory).second || (is_whole && is_repository(*entries))) return false;
    for (const auto& [name, id] : *entries) {
      const Record* inner = state_.record(id);
      const bool is_directory = inner != nullptr && inner->is_directory();
      is_whole &= name != ".git" && (is_directory ? visit(id, depth + 1) : is_plain(inner));
    }
    if (is_whole) fold(*record, *entries);
    return is_whole;
  }

  void fold(const Record& directory, const State::Entries& entries) {
    Fold fold{.oldest = directory.attributes.ctime};
    std::string steps;
    Folds inner_folds;
    for (const auto& [name, id] : entries) {
      const Record& record = *state_.record(id);
      encode(Put{record}, steps);
      encode(Link{directory.id, name, id}, steps);
      directories_.emplace(id, directory.id);
      Fold inner{0, 1, record.is_directory() ? 0U : 1U, record.attributes.ctime};
      if (auto folded = folds_.extract(id)) inner = inner_folds.insert(std::move(folded)).position->second;
      fold.entries += inner.entries + 1;
      fold.leaves += inner.leaves;
      fold.files += inner.files;
      fold.oldest = std::min(fold.oldest, inner.oldest);
    }
    fold.page = add_page(encode_part(steps, inner_folds));
    folds_.emplace(directory.id, fold);
  }

  Page add_page(std::string_view bytes) {
    const Page page{pages_.size(), bytes.size(), hash64(bytes)};
    pages_ += bytes;
    return page;
  }

  std::string index() const {
    std::vector<std::pair<NodeId, NodeId>> sorted(directories_.begin(), directories_.end());
    std::ranges::sort(sorted);
    std::vector<Siblings> runs;
    for (const auto& [id, directory] : sorted) {
      if (runs.empty() || runs.back().directory != directory || runs.back().last + 1 != id)
        runs.push_back({id, id, directory});
      runs.back().last = id;
    }
    return {reinterpret_cast<const char*>(runs.data()), runs.size() * sizeof(Siblings)};
  }

  std::string unfolded_steps() const {
    std::string steps;
    for (const auto& [id, record] : state_.records()) {
      if (!directories_.contains(id)) encode(Put{record}, steps);
    }
    for (const auto& [directory, entries] : state_.all_entries()) {
      if (directories_.contains(directory) || folds_.contains(directory)) continue;
      for (const auto& [name, id] : entries) encode(Link{directory, name, id}, steps);
    }
    for (const auto& [directory, claims] : state_.all_claims()) {
      for (const auto& [name, base] : claims) encode(Claim{join(directory, name), base}, steps);
    }
    for (const Mark& mark : state_.marks()) encode(AddMark{mark}, steps);
    encode(SetBase{state_.base()}, steps);
    encode(Advance{state_.epoch(), state_.next_id()}, steps);
    return steps;
  }

  const State& state_;
  std::unordered_set<NodeId> visited_;
  Folds folds_;                                     // the folded directories whose parents are not folded
  std::unordered_map<NodeId, NodeId> directories_;  // for each node on a page, its directory
  std::string pages_;
};

}  // namespace

bool OutlineFile::save(const store::Stage& stage, store::Volume volume, const State& state, int journal, Point point) {
  point.digest = digest_of(journal, 0, point.end);
  point.hash_of_ends = hash_of_ends(journal, point.end);
  Writer writer(state, volume);
  const std::string head = writer.head(point);
  return store::save_cache(stage, name_for(volume), kKey, head, writer.pages());
}

std::optional<OutlineFile> OutlineFile::open(const store::Stage& stage, store::Volume volume, int journal, Check check,
                                             State& state, Folds& folds) {
  auto cached = store::read_cache(stage, name_for(volume), kKey);
  if (!cached) return std::nullopt;
  OutlineFile file(std::move(*cached));
  try {
    FieldReader in(file.cached_.value);
    in(file.point_);
    if (!file.fits(journal, check)) return std::nullopt;
    std::string_view unfolded;
    in(file.records_, file.index_page_, unfolded);
    state.apply(decode_part(unfolded, folds));
  } catch (const Error&) {
    return std::nullopt;  // Another release has saved it.
  }
  return file;
}

bool OutlineFile::fits(int journal, Check check) const {
  return static_cast<uint64_t>(stat_of(journal).st_size) >= point_.end &&
         hash_of_ends(journal, point_.end) == point_.hash_of_ends &&
         (check == Check::ends || digest_of(journal, 0, point_.end) == point_.digest);
}

std::string OutlineFile::read(const Page& page) const {
  std::string bytes(page.size, '\0');
  bytes.resize(read_at(cached_.file.get(), bytes, cached_.appendix + page.offset));
  if (hash64(bytes) != page.hash) throw_system_error("read the stage's cache", {}, kBadPage);
  return bytes;
}

Transaction OutlineFile::read_page(const Page& page, Folds& folds) const {
  return decode_part(read(page), folds);
}

void OutlineFile::unfold(NodeId directory, State& state, Folds& folds) const {
  if (const auto fold = folds.extract(directory)) state.apply(read_page(fold.mapped().page, folds));
}

std::optional<NodeId> OutlineFile::directory_of(NodeId node) {
  if (index_.empty()) index_ = read(index_page_);
  for (size_t low = 0, high = index_.size() / sizeof(Siblings); low < high;) {
    const size_t middle = (low + high) / 2;
    Siblings run;
    std::memcpy(&run, &index_[middle * sizeof run], sizeof run);
    if (run.first <= node && node <= run.last) return run.directory;
    if (node < run.first) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return std::nullopt;
}

}  // namespace stage::layer
