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

namespace stage::stager {
namespace {

constexpr std::string_view kMagic = "stage plan\n";
constexpr uint64_t kFormat = 1;

template <typename T>
const T* find_at(const std::vector<T>& sorted, const Place& place) {
  const auto found = std::ranges::lower_bound(sorted, place, {}, &T::place);
  return found != sorted.end() && found->place == place ? &*found : nullptr;
}

}  // namespace

using layer::Is;

// clang-format off
void fields(auto& io, Is<Image> auto& v) { io(v.version, v.xattrs, v.target, v.digest); }
void fields(auto& io, Is<Place> auto& v) { io(v.volume, v.path); }
void fields(auto& io, Is<Move> auto& v) {
  io(v.place, v.before, v.after, v.in_place, v.keeps_time, v.git_index, v.git_locked, v.scratch, v.twin);
}
void fields(auto& io, Is<Settlement> auto& v) {
  io(v.place, v.record, v.unclaimed_name, v.idle, v.merged, v.taken, v.rest);
}
// Its lists follow, and can be left unread.
void fields(auto& io, Is<Plan> auto& v) {
  io(v.action, v.stage, v.time, v.entry, v.changes, v.before, v.source, v.token);
}
// clang-format on

std::string_view name_of(Action action) {
  constexpr std::array<std::string_view, 4> kNames{"apply", "discard", "restore", "undo"};
  return kNames.at(static_cast<size_t>(action));
}

const Move* Plan::move_at(const Place& place) const {
  return find_at(moves, place);
}

const Settlement* Plan::settlement_at(const Place& place) const {
  return find_at(settlements, place);
}

std::string describe(const Plan& plan) {
  if (plan.action == Action::restore) return "the restore of " + ref_of(plan.source);
  return fmt::format("the {} of {}", name_of(plan.action), count_of(plan.changes, "change"));
}

std::string encode_plan(const Plan& plan) {
  std::string body;
  layer::FieldWriter{body}(plan, plan.scratches, plan.locks, plan.moves, plan.settlements);
  std::string bytes(kMagic);
  layer::FieldWriter{bytes}(kFormat, hash64(body), body);
  return bytes;
}

Plan decode_plan(std::string_view bytes, const std::string& path, bool with_lists) {
  uint64_t format = 0;
  try {
    if (!bytes.starts_with(kMagic)) Decoder::malformed();
    Decoder frame(bytes.substr(kMagic.size()));
    format = frame.number();
    if (format != kFormat) Decoder::malformed();
    const uint64_t checksum = frame.number();
    const std::string_view body = frame.text();
    if (hash64(body) != checksum) Decoder::malformed();
    Plan plan;
    layer::FieldReader read(body);
    read(plan);
    if (with_lists) read(plan.scratches, plan.locks, plan.moves, plan.settlements);
    return plan;
  } catch (const Error&) {
    if (format > kFormat) {
      throw Error(fmt::format("{} has format {}, and this release reads only {}", printable(path), format, kFormat),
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

}  // namespace stage::stager
