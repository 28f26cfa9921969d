#include "state/invariants.h"

#include <fmt/core.h>

#include <cstdlib>
#include <unordered_map>

#include "base/log.h"
#include "base/text.h"

namespace stage::layer {
namespace {

constexpr size_t kRecordsATransaction = 32;

// What is wrong with a record, worded to follow "record N at PATH". Null if nothing is.
const char* fault_of(const State& state, const Record& record, size_t names) {
  if (!record.owns(kOwnContent) && !record.origin) return "has no content of its own, and no origin";
  if (record.borrows() && record.blob.area != 0) return "borrows, and yet has a blob";
  if (record.id == kRootId) {
    return record.is_directory() && record.borrows() && record.origin->path.empty() ? nullptr : "is not the workspace";
  }
  if (names == 0 && !record.is_workspace_link()) return "has no name";
  if (record.is_directory()) {
    if (names > 1) return "is a directory with several names";
    const bool shares_origin = record.borrows() && state.borrower_of(record.origin->path) != &record;
    return shares_origin ? "borrows from the same directory as another" : nullptr;
  }
  if (state.entries(record.id) != nullptr) return "has entries, and is no directory";
  if (!record.origin && record.attributes.links != names) return "has a wrong count of links";
  if (record.attributes.links < names) return "has more names than links";
  const bool has_wrong_size = record.is_file() && !record.borrows() && record.blob.size != record.attributes.size;
  return has_wrong_size && !record.growing ? "has another size than its blob" : nullptr;
}

}  // namespace

std::optional<std::string> check_invariants(const State& state) {
  // For each record: its number of names, and one of them.
  std::unordered_map<NodeId, std::pair<size_t, std::string>> names;
  size_t reached = 0;
  for_each_entry(state, [&](const std::string& path, const Record& record) {
    ++reached;
    auto& [count, example] = names[record.id];
    if (count++ == 0) example = path;
  });
  for (const auto& [directory, entries] : state.all_entries()) reached -= entries.size();
  if (reached != 0) return "an entry has no record, or lies in a directory that no path leads to";
  for (const auto& [id, record] : state.records()) {
    const auto& [count, path] = names[id];
    const char* fault = record.id != id ? "is stored under another id" : fault_of(state, record, count);
    if (fault != nullptr) return fmt::format("record {} at '{}' {}", id, printable(path), fault);
  }
  return std::nullopt;
}

void InvariantChecker::check_now(const State& state) {
  static const bool is_wanted = std::getenv("STAGE_CHECK_INVARIANTS") != nullptr;
  if (const auto fault = is_wanted ? check_invariants(state) : std::nullopt) {
    log::error("broken invariant: " + *fault);
    std::abort();
  }
}

void InvariantChecker::after_transaction(const State& state) {
  if (++unchecked_ * kRecordsATransaction < state.count_records()) return;
  unchecked_ = 0;
  check_now(state);
}

}  // namespace stage::layer
