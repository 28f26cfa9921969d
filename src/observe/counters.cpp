#include "observe/counters.h"

#include <algorithm>

#include "base/text.h"

namespace stage::observe {
namespace {

constexpr std::array<std::string_view, kOpCount> kOpNames{
    "lookup", "getattr",     "setattr",   "access",   "readlink",  "open",     "create",      "read",
    "write",  "opendir",     "readdir",   "mknod",    "mkdir",     "unlink",   "rmdir",       "symlink",
    "link",   "rename_from", "rename_to", "getxattr", "listxattr", "setxattr", "removexattr", "fallocate"};

}  // namespace

std::string_view name_of(Op op) {
  return kOpNames.at(static_cast<size_t>(op));
}

std::string_view name_of(Mode mode) {
  return std::array{"fast", "exact", "light"}.at(static_cast<size_t>(mode));
}

std::string_view name_of(Outcome outcome) {
  return std::array{"succeeded", "failed", "denied"}.at(static_cast<size_t>(outcome));
}

std::string_view name_of(First first) {
  return std::array{"", "read", "change"}.at(static_cast<size_t>(first));
}

std::optional<Op> op_named(std::string_view name) {
  const auto* found = std::find(kOpNames.begin(), kOpNames.end(), name);
  if (found == kOpNames.end()) return std::nullopt;
  return static_cast<Op>(found - kOpNames.begin());
}

void Counters::add(Tally tally, uint64_t amount) {
  if (tally == Tally::succeeded || tally == Tally::effect) succeeded += amount;
  if (tally == Tally::failed || tally == Tally::uncertain_effect) failed += amount;
  if (tally == Tally::denied) denied += amount;
  if (tally == Tally::effect) effects += amount;
  if (tally == Tally::uncertain_effect) uncertain_effects += amount;
  if (tally == Tally::bytes_read) bytes_read += amount;
  if (tally == Tally::bytes_written) bytes_written += amount;
  if (tally == Tally::for_writing) for_writing += amount;
}

Counters& Counters::operator+=(const Counters& other) {
  succeeded += other.succeeded;
  failed += other.failed;
  denied += other.denied;
  effects += other.effects;
  uncertain_effects += other.uncertain_effects;
  bytes_read += other.bytes_read;
  bytes_written += other.bytes_written;
  for_writing += other.for_writing;
  return *this;
}

std::string_view Event::verdict() const {
  if (outcome == Outcome::denied) return "denied";
  return rule.starts_with("fs.warn.") ? "warned" : "allowed";
}

void write_fields(JsonWriter& json, const Counters& counters, bool has_reads) {
  json.field("hits", counters.hits()).field("allowed", counters.allowed()).field("denied", counters.denied);
  json.field("succeeded", counters.succeeded).field("failed", counters.failed);
  json.field("effects", counters.effects).field("uncertain_effects", counters.uncertain_effects);
  json.field("bytes_read", has_reads ? std::optional(counters.bytes_read) : std::nullopt);
  json.field("bytes_written", counters.bytes_written);
}

void write_fields(JsonWriter& json, const Event& event) {
  json.field("time_unix_ms", event.time_ms).path("path", event.path).field("op", name_of(event.op));
  json.field("verdict", event.verdict()).field("outcome", name_of(event.outcome));
  json.field("rule", unless_empty(event.rule)).field("first", unless_empty(name_of(event.first)));
  json.field("pid", event.pid != 0 ? std::optional(event.pid) : std::nullopt);
  json.field("program", unless_empty(event.program));
}

}  // namespace stage::observe
