#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_writer.h"

// What is observed, in the terms that the server, the catalogue and the reports share.
namespace stage::observe {

// Batches store the numbers of this and the other enums here, so add new values at the end.
// clang-format off
enum class Op : uint8_t {
  lookup, getattr, setattr, access, readlink, open, create, read, write, opendir, readdir, mknod, mkdir, unlink,
  rmdir, symlink, link, rename_from, rename_to, getxattr, listxattr, setxattr, removexattr, fallocate,
};
// clang-format on
constexpr Op kLastOp = Op::fallocate;
constexpr size_t kOpCount = static_cast<size_t>(kLastOp) + 1;

enum class Mode : uint8_t { fast, exact, light };
enum class Outcome : uint8_t { succeeded, failed, denied };
// Whether a request was the first read or the first change of its path, in its mount.
enum class First : uint8_t { no, read, change };

std::string_view name_of(Op op);
std::string_view name_of(Mode mode);
std::string_view name_of(Outcome outcome);
// Returns "" for First::no.
std::string_view name_of(First first);
std::optional<Op> op_named(std::string_view name);

// The pseudo-rule under which every operation that changes something is counted.
constexpr std::string_view kStageRule = "fs.stage";

// What a counter counts. Each request adds to exactly one of the first five, so that the sums in Counters are
// consistent at any moment. An "effect" is a change that succeeded, and an "uncertain effect" one that failed.
enum class Tally : uint8_t {
  succeeded,
  failed,
  denied,
  effect,
  uncertain_effect,
  bytes_read,
  bytes_written,
  for_writing
};
constexpr size_t kTallyCount = static_cast<size_t>(Tally::for_writing) + 1;

struct Counters {
  uint64_t succeeded = 0;
  uint64_t failed = 0;
  uint64_t denied = 0;
  uint64_t effects = 0;
  uint64_t uncertain_effects = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t for_writing =
      0;  // allowed requests that changed nothing but would fail under `readonly`; kept only for paths

  uint64_t allowed() const { return succeeded + failed; }
  uint64_t hits() const { return allowed() + denied; }
  void add(Tally tally, uint64_t amount);
  Counters& operator+=(const Counters& other);
  bool operator==(const Counters&) const = default;
};

// One counter of a path, packed into a word. The low byte names the operation and the Tally, and the rest is the
// amount. A word of 0 is an unused cell.
struct Cell {
  static constexpr int kTallyBits = 3;
  static constexpr int kKeyBits = 8;

  static uint8_t key_of(Op op, Tally tally) { return static_cast<int>(op) << kTallyBits | static_cast<int>(tally); }
  uint8_t key() const { return static_cast<uint8_t>(word); }
  Op op() const { return static_cast<Op>(key() >> kTallyBits); }
  Tally tally() const { return static_cast<Tally>(key() & ((1 << kTallyBits) - 1)); }
  uint64_t amount() const { return word >> kKeyBits; }

  uint64_t word = 0;
};

// A request that is logged one by one: the first read or change of a path, or a hit on a rule. A request that matches
// several rules makes an event for each.
struct Event {
  // Returns "denied", "warned" or "allowed".
  std::string_view verdict() const;

  int64_t time_ms = 0;
  std::string path;
  Op op = Op::lookup;
  Outcome outcome = Outcome::succeeded;
  First first = First::no;
  std::string rule;  // the rule's id; empty if no rule matched
  // These are 0 and empty if the caller could not be observed, as when the kernel writes a mapped page back.
  int pid = 0;
  std::string program;
};

// These write their fields into a JSON object that the caller has begun.
void write_fields(JsonWriter& json, const Counters& counters, bool has_reads = true);
void write_fields(JsonWriter& json, const Event& event);

}  // namespace stage::observe
