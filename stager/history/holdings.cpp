#include "stager/history/holdings.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/codec.h"
#include "base/files.h"
#include "stager/changes/outline.h"
#include "stager/history/free_bases.h"
#include "stager/history/references.h"
#include "stager/history/undo_history.h"
#include "state/fields.h"

namespace stage::stager {
namespace {

using store::Volume;

// Measuring a stage replays its journal. So the longer the journal, the more must have happened before we measure
// again.
constexpr uint64_t kMuchWritten = 1 << 20;
constexpr uint64_t kMarksBetweenMeasurings = 64;
constexpr uint64_t kJournalBytesForAMark = 16 << 10;

uint64_t usage_of(const store::Stage& stage, std::initializer_list<std::string_view> names) {
  uint64_t bytes = 0;
  for (const std::string_view name : names) bytes += disk_usage(stage.file(name));
  return bytes;
}

// `past` has a directory for each apply since the oldest checkpoint. None of them ever changes, so their size is
// cached.
uint64_t usage_of_past(const store::Stage& stage) {
  struct stat status {};
  if (lstat(stage.file("past").c_str(), &status) != 0) return 0;
  const std::string key =
      fmt::format("{} {} {}", status.st_mtim.tv_sec, status.st_mtim.tv_nsec, next_undo_entry(stage));
  if (const auto cached = store::read_cache(stage, "past", key)) return Decoder(cached->value).number();
  const uint64_t bytes = usage_of(stage, {"past"});
  std::string value;
  Encoder(value).number(bytes);
  store::save_cache(stage, "past", key, value);
  return bytes;
}

uint64_t usage_of_directory(const store::Stage& stage) {
  uint64_t bytes = 0;
  for (const DirectoryEntry& entry : list_directory(stage.directory()))
    bytes += entry.name == "past" ? usage_of_past(stage) : usage_of(stage, {entry.name});
  return bytes;
}

// The size of the data that was written after the outline's checkpoint, and that a mark or the present state still
// holds.
uint64_t later_data(const store::Stage& stage, const Outline& outline) {
  layer::Transaction steps = outline.later_steps();
  const auto forget_if_older = [&](layer::Blob& blob) {
    if (blob.epoch < outline.start().epoch()) blob = {};
  };
  for (layer::Step& step : steps) {
    if (auto* put = std::get_if<layer::Put>(&step)) {
      forget_if_older(put->record.blob);
      put->record.origin.reset();
    }
    auto* claim = std::get_if<layer::Claim>(&step);
    if (claim != nullptr && claim->base.text) forget_if_older(*claim->base.text);
  }
  References references;
  references.add_steps(stage, steps);
  return references.bytes(stage);
}

// The size of the data that the workspace volume and the stored plans refer to.
uint64_t workspace_data(const store::Stage& stage) {
  const auto measure = [&] {
    References references;
    references.add_volume(stage, Volume::workspace);
    references.add_undo(stage);
    references.add_past_actions(stage);
    return references.bytes(stage);
  };
  const auto outline = Outline::read(stage, Volume::workspace);
  if (!outline) return measure();
  std::string key = fmt::format("{} {}", outline->identity(), undo_entries(stage).size());
  bool is_frozen = outline->anchor() != 0;
  for (const layer::Step& step : outline->later_steps()) {
    is_frozen |= std::holds_alternative<layer::AddMark>(step);
    // Every apply, discard and undo removes a mark. Putting those steps in the key makes the cache miss after any of
    // them.
    if (std::holds_alternative<layer::RemoveMark>(step)) layer::encode(step, key);
  }
  if (!is_frozen) return measure();  // With no mark to freeze it, the server may still free the outline's data.
  const uint64_t later = later_data(stage, *outline);
  if (const auto cached = store::read_cache(stage, "size", key)) return Decoder(cached->value).number() + later;
  const uint64_t bytes = measure();
  std::string earlier;
  Encoder(earlier).number(bytes - std::min(bytes, later));
  store::save_cache(stage, "size", key, earlier);
  return bytes;
}

uint64_t size_without_bases(const store::Stage& stage) {
  References others;
  for (const Volume volume : {Volume::git, Volume::home}) others.add_volume(stage, volume);
  const uint64_t data = workspace_data(stage) + others.bytes(stage);
  return data + usage_of_directory(stage);
}

// What recent_holdings() remembers.
struct Measured {
  Holdings holdings;
  uint64_t mark = 0;
  uint64_t undo_entry = 0;
  uint64_t written_since = 0;
};

void fields(auto& io, Is<Measured> auto& v) {
  auto& held = v.holdings;
  io(held.changes, held.undo, held.checkpoints, held.home, held.records, held.base);
  io(v.mark, v.undo_entry, v.written_since);
}

}  // namespace

Holdings holdings_of(const store::Stage& stage) {
  References references;
  uint64_t counted = 0;
  const auto added = [&] {
    const uint64_t before = std::exchange(counted, std::max(counted, references.bytes(stage)));
    return counted - before;
  };
  Holdings holdings{
      .undo = usage_of(stage, {"undo"}),
      .home = usage_of(stage, {"home.journal", "home.journal.opened"}),
      .records = usage_of(stage, {"catalogue.db", "catalogue.db-wal", "catalogue.db-shm", "home.db", "own.db"})};
  const uint64_t directory = disk_usage(stage.directory());
  holdings.checkpoints = usage_of(stage, {"past"});
  holdings.changes = directory - std::min(directory, holdings.history());
  for (const Volume volume : stage.applied_volumes()) references.add_volume(stage, volume, References::At::present);
  holdings.changes += added();
  references.add_undo(stage);
  holdings.undo += added();
  for (const Volume volume : stage.applied_volumes()) references.add_volume(stage, volume);
  references.add_past_actions(stage);
  holdings.checkpoints += added();
  references.add_volume(stage, Volume::home);
  holdings.home += added();
  const BaseSizes bases = sizes_of_bases(stage);
  holdings.base = bases.present;
  holdings.undo += bases.undo;
  holdings.checkpoints += bases.checkpoints;
  return holdings;
}

uint64_t size_of_stage(const store::Stage& stage) {
  const BaseSizes bases = sizes_of_bases(stage);
  return size_without_bases(stage) + bases.present + bases.undo + bases.checkpoints;
}

uint64_t size_for_quota(const store::Stage& stage) {
  const uint64_t size = size_without_bases(stage);
  return size - std::min(size, usage_of(stage, {"tmp", "cache", "reserve", "server.log"}));
}

Holdings recent_holdings(const store::Stage& stage, uint32_t mark, uint64_t bytes_written) {
  constexpr std::string_view kKey = "holdings 2";
  const uint64_t undo_entry = next_undo_entry(stage);
  const uint64_t journal = disk_usage(stage.journal(Volume::workspace));
  const auto cached = store::read_cache(stage, "holdings", kKey);
  // A long journal is not replayed for a run that has written little, even if it has never been measured.
  Measured last{.mark = mark, .undo_entry = undo_entry, .written_since = journal < kMuchWritten ? kMuchWritten : 0};
  if (cached) FieldReader{cached->value}(last);
  last.written_since += bytes_written;
  const bool is_due = last.written_since >= std::max(kMuchWritten, journal) || last.undo_entry != undo_entry ||
                      mark - last.mark >= kMarksBetweenMeasurings + journal / kJournalBytesForAMark;
  if (is_due) last = {holdings_of(stage), mark, undo_entry};
  if (cached && !is_due && bytes_written == 0) return last.holdings;
  std::string bytes;
  FieldWriter{bytes}(last);
  store::save_cache(stage, "holdings", kKey, bytes);
  return last.holdings;
}

}  // namespace stage::stager
