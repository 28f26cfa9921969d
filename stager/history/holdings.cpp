#include "stager/history/holdings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/codec.h"
#include "base/files.h"
#include "stager/changes/outline.h"
#include "stager/history/references.h"
#include "stager/history/undo_history.h"

namespace stage::stager {
namespace {

using store::Volume;

constexpr uint64_t kMuchWritten = 1 << 20;
constexpr uint32_t kMarksBetweenMeasurings = 64;

uint64_t usage_of(const store::Stage& stage, std::initializer_list<std::string_view> names) {
  uint64_t bytes = 0;
  for (const std::string_view name : names) bytes += disk_usage(stage.file(name));
  return bytes;
}

// The data that was made after an outline's checkpoint, and that a mark or the present state holds.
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

// What the workspace volume and the plans refer to.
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
    // Every apply, discard and undo removes a mark too.
    if (std::holds_alternative<layer::RemoveMark>(step)) layer::encode(step, key);
  }
  if (!is_frozen) return measure();  // The server may still free what the outline holds.
  const uint64_t later = later_data(stage, *outline);
  if (const auto cached = store::read_cache(stage, "size", key)) return Decoder(cached->value).number() + later;
  const uint64_t bytes = measure();
  std::string earlier;
  Encoder(earlier).number(bytes - std::min(bytes, later));
  store::save_cache(stage, "size", key, earlier);
  return bytes;
}

}  // namespace

Holdings holdings_of(const store::Stage& stage) {
  References references;
  uint64_t counted = 0;
  const auto added = [&] {
    const uint64_t before = std::exchange(counted, std::max(counted, references.bytes(stage)));
    return counted - before;
  };
  Holdings holdings{.undo = usage_of(stage, {"undo"}),
                    .home = usage_of(stage, {"home.journal", "home.journal.opened"}),
                    .records = usage_of(stage, {"catalogue.db", "catalogue.db-wal", "catalogue.db-shm"})};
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
  return holdings;
}

uint64_t size_of_stage(const store::Stage& stage) {
  References others;
  for (const Volume volume : {Volume::git, Volume::home}) others.add_volume(stage, volume);
  const uint64_t data = workspace_data(stage) + others.bytes(stage);
  return data + disk_usage(stage.directory());
}

uint64_t size_for_quota(const store::Stage& stage) {
  const uint64_t size = size_of_stage(stage);
  return size - std::min(size, usage_of(stage, {"tmp", "cache", "reserve", "server.log"}));
}

Holdings recent_holdings(const store::Stage& stage, uint32_t mark, uint64_t bytes_written) {
  const std::string key = fmt::format("{} {}", mark / kMarksBetweenMeasurings, next_undo_entry(stage));
  const auto cached = bytes_written < kMuchWritten ? store::read_cache(stage, "holdings", key) : std::nullopt;
  if (cached) {
    Decoder in(cached->value);
    return {in.number(), in.number(), in.number(), in.number(), in.number()};
  }
  const Holdings found = holdings_of(stage);
  std::string bytes;
  for (const uint64_t part : {found.changes, found.undo, found.checkpoints, found.home, found.records}) {
    Encoder(bytes).number(part);
  }
  store::save_cache(stage, "holdings", key, bytes);
  return found;
}

}  // namespace stage::stager
