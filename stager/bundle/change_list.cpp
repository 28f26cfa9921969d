#include "stager/bundle/change_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/fields.h"
#include "stager/changes/changes_json.h"
#include "stager/diff/sha256.h"
#include "stager/history/checkpoints.h"
#include "state/expansion.h"

namespace stage::bundle {
namespace {

using layer::Record;

constexpr size_t kSamplePaths = 20;
// Larger files get no hash. An agent can make a huge sparse file at no cost, and hashing it would take for ever.
constexpr uint64_t kLargestHashed = uint64_t{4} << 30;
// Up to this many bytes are hashed in a few milliseconds, so they are worth neither putting off nor caching.
constexpr uint64_t kLittle = 256 << 10;

// Returns a cache key that changes whenever the file's bytes do, or nullopt if they could change without a trace.
std::optional<std::string> version_key(const layer::Snapshot& snapshot, const Record& record) {
  if (!record.borrows()) {
    return snapshot.state().is_frozen(record.blob) ? std::optional(layer::encode({layer::Put{record}})) : std::nullopt;
  }
  const auto live = snapshot.data().stat(*record.origin, snapshot.workspace());
  if (!live || !layer::is_settled(*live)) return std::nullopt;
  const layer::Attributes& now = live->attributes;
  return fmt::format("{} {} {} {} {}.{}", live->identity.device, live->identity.inode, live->identity.birth, now.size,
                     now.ctime.seconds(), now.ctime.nanoseconds());
}

// Returns the hash from the catalogue, or computes and stores it. If the catalogue fails, the hash is just not cached.
std::string remembered_hash(store::Catalogue& catalogue, const std::string& key, const layer::Content& content) {
  std::optional<std::string> hash;
  try {
    if ((hash = catalogue.known_hash(key))) return *hash;
    catalogue.remember_hash(key, *(hash = stager::sha256_of(content)));
    return *hash;
  } catch (const Error&) {
    return hash ? *hash : stager::sha256_of(content);
  }
}

std::optional<std::string> hash_of(const layer::Snapshot& snapshot, const Record& record, store::Catalogue* catalogue) {
  try {
    const auto content = snapshot.content(record);
    if (!content || content->size > kLargestHashed) return std::nullopt;
    const auto key = catalogue != nullptr && content->size > kLittle ? version_key(snapshot, record) : std::nullopt;
    return key ? remembered_hash(*catalogue, *key, *content) : stager::sha256_of(*content);
  } catch (const Error&) {
    return std::nullopt;  // The hash is null for an unreadable file, such as one that was only moved.
  }
}

std::string json_of(const stager::Change& change) {
  std::string text;
  JsonWriter json(text);
  write_change_keys(json.begin_object(JsonWriter::Layout::one_line), change);
  json.end_object();
  text.pop_back();
  return text;
}

void add_hash(std::string& object, const std::optional<std::string>& hash) {
  object.insert(object.size() - 1, hash ? fmt::format(R"(, "sha256": "{}")", *hash) : R"(, "sha256": null)");
}

// Visits each path under a folded directory as a change. Everything there is new and ignored, or it would not be
// folded.
template <typename Visit>
void for_each_change_under(const layer::State& state, const std::string& top, Visit visit) {
  for (std::vector<std::pair<const Record*, std::string>> pending{{state.find(top), top}}; !pending.empty();) {
    const auto [directory, path] = std::move(pending.back());
    pending.pop_back();
    const auto* entries = directory != nullptr ? state.entries(directory->id) : nullptr;
    if (entries == nullptr) continue;
    for (const auto& [name, id] : *entries) {
      const Record* record = state.record(id);
      visit(stager::Change{
          .path = join(path, name), .record = record, .attributes = record->attributes, .ignored = true});
      if (record->is_directory()) pending.emplace_back(record, join(path, name));
    }
  }
}

// The stored fields of a ChangeList::Item. That type is private, so it cannot have an overload of fields().
void item_fields(auto& io, auto& item) {
  io(item.path, item.json, up_to(item.lacks, decltype(item.lacks)::contents));
}

}  // namespace

ChangeList::ChangeList(const StagedFiles& files, store::Catalogue* catalogue) : mark_(files.mark) {
  if (mark_) mark_time_ms_ = files.overview.snapshot().state().marks().back().time.unix_ms();
  const stager::Changes& changes = files.overview.changes();
  const auto is_frozen_file = [&](const stager::Change& change) {
    return mark_ && S_ISREG(change.new_type()) && !change.record->borrows();
  };
  uint64_t bytes = 0;
  for (const stager::Change& change : changes) bytes += is_frozen_file(change) ? change.attributes.size : 0;
  for (const stager::Change& change : changes) {
    Item& item = items_.emplace_back(Item{change.path, json_of(change)});
    if (change.folded) {
      item.lacks = Lacks::contents;
    } else if (bytes > kLittle && is_frozen_file(change)) {
      item.lacks = Lacks::hash;
    } else if (S_ISREG(change.new_type())) {
      add_hash(item.json, hash_of(files.overview.snapshot(), *change.record, catalogue));
    }
  }
}

ChangeList::ChangeList(std::string_view bytes) {
  FieldReader read(bytes);
  read(mark_.emplace(), mark_time_ms_);
  while (!read.at_end()) item_fields(read, items_.emplace_back());
}

std::string ChangeList::encode() const {
  std::string bytes;
  FieldWriter write(bytes);
  write(mark_.value(), mark_time_ms_);
  for (const Item& item : items_) item_fields(write, item);
  return bytes;
}

bool ChangeList::is_complete() const {
  return std::ranges::all_of(items_, [](const Item& item) { return item.lacks == Lacks::nothing; });
}

bool ChangeList::complete(const store::Stage& stage, store::Catalogue* catalogue) {
  if (is_complete()) return true;
  // Use the state exactly as it was stored, since later changes of the workspace are no part of the run.
  const auto read_stored = [&](layer::State& stored, const layer::Snapshot& snapshot) {
    if (is_at_mark(snapshot)) complete(snapshot, catalogue);
    stored = {};
  };
  if (std::ranges::count(stager::checkpoints_of(stage), mark_, &layer::Mark::id) > 0)
    layer::Snapshot(stage, store::Volume::workspace, mark_, read_stored);  // NOLINT(bugprone-unused-raii)
  if (is_complete()) return true;
  for (Item& item : items_) {
    if (std::exchange(item.lacks, Lacks::nothing) == Lacks::hash) add_hash(item.json, std::nullopt);
  }
  return false;
}

bool ChangeList::is_at_mark(const layer::Snapshot& snapshot) const {
  return !snapshot.damage() && snapshot.state().marks().back().time.unix_ms() == mark_time_ms_;
}

void ChangeList::complete(const layer::Snapshot& snapshot, store::Catalogue* catalogue) {
  std::vector<Item> unfolded;
  for (Item& item : items_) {
    if (item.lacks == Lacks::hash) {
      const Record* record = snapshot.state().find(item.path);
      add_hash(item.json, record != nullptr ? hash_of(snapshot, *record, catalogue) : std::nullopt);
    } else if (item.lacks == Lacks::contents) {
      for_each_change_under(snapshot.state(), item.path, [&](const stager::Change& change) {
        Item& inner = unfolded.emplace_back(Item{change.path, json_of(change)});
        if (change.record->is_file()) add_hash(inner.json, hash_of(snapshot, *change.record, catalogue));
      });
    }
    item.lacks = Lacks::nothing;
  }
  items_.insert(items_.end(), std::make_move_iterator(unfolded.begin()), std::make_move_iterator(unfolded.end()));
  std::ranges::sort(items_, {}, &Item::path);
}

std::string ChangeList::text() const {
  std::string text;
  JsonWriter json(text);
  std::vector<std::string_view> samples;
  json.begin_object().key("filesystem").begin_object().key("changes").begin_array();
  for (const Item& item : items_) {
    if (samples.size() < kSamplePaths) samples.emplace_back(item.path);
    json.raw(item.json);
  }
  json.end_array().field("sample_paths", samples).end_object().end_object();
  text.erase(text.rfind("\n  }"));
  return text.erase(0, text.find("\"changes\""));
}

}  // namespace stage::bundle
