#include "stager/apply/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "base/codec.h"
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/history/checkpoints.h"

namespace stage::stager {
namespace {

constexpr std::string_view kMagic = "stage plan\n";
constexpr uint64_t kFormat = 1;

// The fields of each type in their stored order, for both directions.
template <typename Value, typename Codec>
void fields(Value& v, Codec& code) {
  using T = std::remove_const_t<Value>;
  if constexpr (std::is_same_v<T, Digest>) {
    code(v.low, v.high);
  } else if constexpr (std::is_same_v<T, layer::Version>) {
    auto& a = v.attributes;
    code(v.identity.inode, v.identity.birth, v.identity.device);
    code(a.size, a.blocks, a.atime, a.mtime, a.ctime, a.mode, a.uid, a.gid, a.links, a.rdev);
  } else if constexpr (std::is_same_v<T, layer::Blob>) {
    code(v.area, v.file, v.offset, v.size, v.epoch);
  } else if constexpr (std::is_same_v<T, Image>) {
    code(v.version, v.xattrs, v.target, v.digest);
  } else if constexpr (std::is_same_v<T, Place>) {
    code(v.volume, v.path);
  } else if constexpr (std::is_same_v<T, Move>) {
    code(v.place, v.before, v.after, v.in_place, v.keeps_time, v.git_index, v.git_locked, v.scratch, v.twin);
  } else if constexpr (std::is_same_v<T, Settlement>) {
    code(v.place, v.record, v.unclaimed_name, v.idle, v.merged, v.taken, v.rest);
  } else if constexpr (std::is_same_v<T, Plan>) {
    code(v.deed, v.stage, v.time, v.entry, v.changes, v.before, v.source, v.token);
  } else {
    code(v.first, v.second);
  }
}

class Writer {
 public:
  explicit Writer(std::string& out) : encoder_(out) {}

  template <typename... Values>
  void operator()(const Values&... values) {
    (write(values), ...);
  }

 private:
  void write(const std::string& text) { encoder_.text(text); }
  void write(Time time) { (*this)(int64_t{time.seconds}, uint32_t{time.nanoseconds}); }
  template <typename T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <typename T>
  void write(const std::vector<T>& values) {
    write(values.size());
    for (const T& value : values) write(value);
  }
  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      encoder_.number(static_cast<uint64_t>(value));
    } else {
      fields(value, *this);
    }
  }

  Encoder encoder_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : decoder_(bytes) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

 private:
  void read(std::string& text) { text = decoder_.text(); }
  void read(Time& time) { time = {static_cast<int64_t>(decoder_.number()), static_cast<uint32_t>(decoder_.number())}; }
  template <typename T>
  void read(std::optional<T>& value) {
    if (decoder_.number() != 0) read(value.emplace());
  }
  template <typename T>
  void read(std::vector<T>& values) {
    for (uint64_t left = decoder_.number(); left > 0; --left) read(values.emplace_back());
  }
  template <typename T>
  void read(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(decoder_.number());
    } else {
      fields(value, *this);
    }
  }

  Decoder decoder_;
};

}  // namespace

std::string_view name_of(Deed deed) {
  constexpr std::array<std::string_view, 4> kNames{"apply", "discard", "restore", "undo"};
  return kNames.at(static_cast<size_t>(deed));
}

const Move* Plan::move_at(const Place& place) const {
  const auto found = std::ranges::lower_bound(moves, place, {}, &Move::place);
  return found != moves.end() && found->place == place ? &*found : nullptr;
}

const Settlement* Plan::settlement_at(const Place& place) const {
  const auto found = std::ranges::lower_bound(settlements, place, {}, &Settlement::place);
  return found != settlements.end() && found->place == place ? &*found : nullptr;
}

std::string describe(const Plan& plan) {
  if (plan.deed == Deed::restore) return "the restore of " + ref_of(plan.source);
  return fmt::format("the {} of {}", name_of(plan.deed), count_of(plan.changes, "change"));
}

std::string encode_plan(const Plan& plan) {
  std::string body;
  Writer{body}(plan, plan.scratches, plan.locks, plan.moves, plan.settlements);
  std::string bytes(kMagic);
  Writer{bytes}(kFormat, hash64(body), body);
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
    Reader read(body);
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

}  // namespace stage::stager
