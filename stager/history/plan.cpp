#include "stager/history/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/codec.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/history/checkpoints.h"
#include "state/fields.h"
#include "state/record_fields.h"

namespace stage::stager {
namespace {

constexpr std::string_view kMagic = "stage plan\n";
constexpr uint32_t kNanosecondsASecond = 1'000'000'000;
constexpr uint64_t kFormat = 3;

template <typename T>
const T* find_at(const std::vector<T>& sorted, const Place& place) {
  const auto found = std::ranges::lower_bound(sorted, place, {}, &T::place);
  return found != sorted.end() && found->place == place ? &*found : nullptr;
}

}  // namespace

// clang-format off
void fields(auto& io, Is<Image> auto& v) { io(v.version, v.xattrs, v.target, v.digest); }
void fields(auto& io, Is<Place> auto& v) { io(v.volume, v.path); }
void fields(auto& io, Is<PlannedMove> auto& v) {
  io(v.place, v.before, v.after, v.in_place, v.keeps_time, v.git_index, v.git_locked, v.scratch, v.surviving_name);
  io(v.time_rank, v.old_time);
}
void fields(auto& io, Is<Settlement> auto& v) {
  io(v.place, v.before, v.applied, v.is_no_op, v.merged, v.taken, v.rest);
}
void fields(auto& io, Is<RefUpdate> auto& v) { io(v.repository, v.name, v.before, v.after); }
// These are only the fields of the header. The lists follow them, so that a reader can stop early.
void fields(auto& io, Is<Plan> auto& v) {
  io(v.action, v.stage, v.time, v.entry, v.changes, v.before, v.source, v.token);
}
// clang-format on

namespace {

void read_lists_of_format_1(FieldReader& read, Plan& plan) {
  uint64_t count = 0;
  for (read(plan.scratches, plan.locks, count); count > 0; --count) {
    PlannedMove& v = plan.moves.emplace_back();
    read(v.place, v.before, v.after, v.in_place, v.keeps_time, v.git_index, v.git_locked, v.scratch, v.surviving_name);
  }
  for (read(count); count > 0; --count) {
    Settlement& v = plan.settlements.emplace_back();
    layer::NodeId record = 0;
    bool had_no_entry = false;
    read(v.place, record, had_no_entry, v.is_no_op, v.merged, v.taken, v.rest);
    if (had_no_entry) v.before.record = layer::Record{.id = record};
  }
}

}  // namespace

std::string_view name_of(Action action) {
  constexpr std::array<std::string_view, 6> kNames{"apply", "discard", "restore", "undo", "land", "sync"};
  return kNames.at(static_cast<size_t>(action));
}

const PlannedMove* Plan::move_at(const Place& place) const {
  return find_at(moves, place);
}

const Settlement* Plan::settlement_at(const Place& place) const {
  return find_at(settlements, place);
}

std::string describe(const Plan& plan) {
  if (plan.action == Action::restore) return "the restore of " + ref_of(plan.source);
  if (plan.action == Action::sync) return "the sync";
  if (plan.action == Action::land) return "the landing of " + count_of(plan.commits, "commit");
  return fmt::format("the {} of {}", name_of(plan.action),
                     plan.commits > 0 ? count_of(plan.commits, "commit") : count_of(plan.changes, "change"));
}

std::string encode_plan(const Plan& plan) {
  std::string body;
  FieldWriter{body}(plan, plan.commits, plan.base_before, plan.base_after, plan.undoes_with_previous);
  FieldWriter{body}(plan.scratches, plan.locks, plan.moves, plan.settlements);
  FieldWriter{body}(plan.refs, plan.staged_commit, plan.index_listing, plan.kept_edits);
  std::string bytes(kMagic);
  FieldWriter{bytes}(kFormat, hash64(body), body);
  return bytes;
}

Plan decode_plan(std::string_view bytes, const std::string& path, bool with_lists) {
  uint64_t format = 0;
  try {
    if (!bytes.starts_with(kMagic)) Decoder::malformed();
    Decoder frame(bytes.substr(kMagic.size()));
    format = frame.number();
    if (format == 0 || format > kFormat) Decoder::malformed();
    const uint64_t checksum = frame.number();
    const std::string_view body = frame.text();
    if (hash64(body) != checksum) Decoder::malformed();
    Plan plan;
    FieldReader read(body);
    read(plan);
    if (format > 2) read(plan.commits, plan.base_before, plan.base_after, plan.undoes_with_previous);
    plan.needs_journal_marks = format == 1;
    if (with_lists && format == 1) read_lists_of_format_1(read, plan);
    if (with_lists && format > 1) read(plan.scratches, plan.locks, plan.moves, plan.settlements);
    if (with_lists && format > 2) read(plan.refs, plan.staged_commit, plan.index_listing, plan.kept_edits);
    // The checksum does not cover the format number. If that was damaged into a smaller one, bytes are left over.
    if (with_lists && !read.at_end()) Decoder::malformed();
    return plan;
  } catch (const Error&) {
    if (format > kFormat) {
      throw Error(
          fmt::format("{} has format {}, and this release reads only up to {}", printable(path), format, kFormat),
          "use the newer release of stage that wrote it");
    }
    throw Error(
        fmt::format("{} is damaged", printable(path)),
        fmt::format("the files that it displaced are in {}\nsave those that you need, then remove that directory",
                    printable(parent_of(path))),
        ExitCode::error, EIO);
  }
}

std::string shown_path(const Place& place) {
  if (place.volume == store::Volume::git) return join(".git", place.path);
  return place.path.empty() ? "." : place.path;
}

std::span<const Settlement> settlements_in(const Plan& plan, store::Volume volume) {
  const auto volume_of = [](const Settlement& settlement) { return settlement.place.volume; };
  return {std::ranges::lower_bound(plan.settlements, volume, {}, volume_of),
          std::ranges::upper_bound(plan.settlements, volume, {}, volume_of)};
}

void set_new_times(Plan& plan, Time committed) {
  for (PlannedMove& move : plan.moves) {
    if (move.time_rank != 0) move.after->version.attributes.mtime = ranked_time(committed, move.time_rank);
  }
}

Time ranked_time(Time start, uint32_t rank) {
  const uint64_t nanoseconds = uint64_t{start.nanoseconds()} + rank;
  return {start.seconds() + static_cast<int64_t>(nanoseconds / kNanosecondsASecond),
          static_cast<uint32_t>(nanoseconds % kNanosecondsASecond)};
}

}  // namespace stage::stager
