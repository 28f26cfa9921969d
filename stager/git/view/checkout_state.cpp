#include "stager/git/view/checkout_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "stager/git/index.h"
#include "stager/git/refs.h"
#include "stager/git/reftable.h"

namespace stage::stager {
namespace {

constexpr size_t kDeepestSymbolicRef = 5;  // as in git
constexpr size_t kMostSummaries = 32;

std::string key_of(char kind, uint64_t number, const layer::Attributes& attributes) {
  return fmt::format("{}{}:{}:{}.{}", kind, number, attributes.size, attributes.mtime.seconds(),
                     attributes.mtime.nanoseconds());
}

// Returns the values of the refs in a reftable, or nullopt if it cannot be read. It leaves out ORIG_HEAD and
// AUTO_MERGE, which git writes as a side effect, and the refs that were copied from the user's table.
template <typename Read>
std::optional<std::map<std::string, std::string>> refs_in_reftable(Read read) {
  auto stack = read_stack(read);
  if (!stack) return std::nullopt;
  std::map<std::string, std::string> values;
  for (const auto& [name, ref] : stack->refs) {
    if (ref.value && ref.index != kUsersRefIndex && name != "ORIG_HEAD" && name != "AUTO_MERGE")
      values.emplace(name, *ref.value);
  }
  // Older stashes exist only in the reflog of refs/stash, so count that log as one more value.
  for (const auto& [index, entry] : stack->logs["refs/stash"]) {
    if (entry) values["logs/refs/stash"] += entry->new_id;
  }
  return values;
}

}  // namespace

std::string branch_named_by(const std::optional<std::string>& head) {
  const std::string name = branch_in(parse_ref(head));
  // With a reftable, the HEAD file is a placeholder that names refs/heads/.invalid.
  const bool is_valid = name.find("/.") == std::string::npos && name.find('\0') == std::string::npos;
  return is_valid && components_of(name).size() > 2 ? name : "";
}

std::optional<std::string> packed_ref_in(const std::optional<std::string>& packed, std::string_view name) {
  const size_t end = packed ? packed->find(fmt::format(" {}\n", name)) : std::string::npos;
  if (end == std::string::npos) return std::nullopt;
  const size_t start = packed->rfind('\n', end) + 1;
  return packed->substr(start, end - start) + "\n";
}

std::vector<std::string> CheckoutState::branches(const CheckoutPaths& checkout,
                                                 const std::optional<std::string>& head) const {
  std::vector<std::string> names;
  std::string name = branch_named_by(head);
  for (const std::string_view file : {"rebase-merge/head-name", "rebase-apply/head-name"}) {
    if (name.empty()) name = branch_named_by("ref: " + files_.in_view(checkout.own(file)).value_or(""));
  }
  while (!name.empty() && names.size() < kDeepestSymbolicRef) {
    names.push_back(name);
    name = branch_named_by(files_.in_view(checkout.shared(name)));
  }
  return names;
}

std::optional<std::string> CheckoutState::ref_in_view(const CheckoutPaths& checkout, const std::string& name) const {
  const auto loose = files_.in_view(checkout.shared(name));
  return loose ? loose : packed_ref_in(files_.in_view(checkout.shared("packed-refs")), name);
}

std::optional<std::string> CheckoutState::ref_in_workspace(const CheckoutPaths& checkout,
                                                           const std::string& name) const {
  const auto loose = files_.in_workspace(checkout.shared(name));
  return loose ? loose : packed_ref_in(files_.in_workspace(checkout.shared("packed-refs")), name);
}

bool CheckoutState::is_ref_changed(const CheckoutPaths& checkout, const std::string& name) const {
  const std::string loose = checkout.shared(name);
  const std::string packed = checkout.shared("packed-refs");
  if (files_.base(loose)) {
    const auto base = files_.in_base(loose);
    return !base || base != ref_in_view(checkout, name);
  }
  if (!files_.is_staged(loose) && (!files_.is_staged(packed) || files_.in_view(loose))) return false;
  return ref_in_view(checkout, name) != packed_ref_in(files_.in_base(packed), name);
}

CheckoutState::IndexSummary CheckoutState::summarize(const CheckoutPaths& checkout, const std::string& key,
                                                     const Read& read) {
  if (const auto known = summaries_.find(key); known != summaries_.end()) return known->second;
  const auto bytes = read();
  if (!bytes) return {digest_of("")};
  const auto index = parse_index(*bytes, [&](const std::string& name) {
    const std::string path = checkout.own(name);
    auto shared = files_.in_view(path);
    return shared ? shared : files_.in_base(path);
  });
  if (!index) return {digest_of("?" + *bytes)};
  std::string rows;
  for (const IndexRow& row : index->rows) {
    const std::array<uint32_t, 2> numbers{row.flags, row.mode};
    rows.append(reinterpret_cast<const char*>(numbers.data()), sizeof numbers).append(row.id).append(row.path) += '\0';
  }
  if (summaries_.size() >= kMostSummaries) summaries_.clear();
  return summaries_[key] = {digest_of(rows), index->shared_file};
}

CheckoutState::IndexSummary CheckoutState::summary_in_view(const CheckoutPaths& checkout, const std::string& path) {
  // The record of a file that is still being written has an old size and time, so the cache key is a digest of the
  // bytes.
  auto bytes = files_.in_view(path);
  const Digest digest = digest_of(bytes.value_or(""));
  return summarize(checkout, fmt::format("b{}:{}", digest.low, digest.high), [&] { return std::move(bytes); });
}

CheckoutState::IndexSummary CheckoutState::summary_of(const CheckoutPaths& checkout, const Moment::File* index) {
  if (index == nullptr) return {digest_of("")};
  return summarize(checkout, key_of('w', index->version.identity.inode, index->version.attributes),
                   [&] { return index->read(); });
}

bool CheckoutState::is_index_changed(const CheckoutPaths& checkout) {
  const std::string path = checkout.own("index");
  const auto record = files_.record(path);
  const auto base = files_.base(path);
  if (!record) return base.has_value();
  if (base && base->text == record->blob) return false;
  const Digest before =
      !base ? digest_of("")
            : summarize(checkout, key_of('w', base->version.identity.inode, base->version.attributes), [&] {
                return files_.in_base(path);
              }).rows;
  return summary_in_view(checkout, path).rows != before;
}

bool CheckoutState::is_reftable_changed(const std::string& directory) const {
  const std::string stack = join(directory, "reftable");
  if (!files_.is_changed(join(stack, "tables.list"))) return false;
  const auto before = refs_in_reftable([&](std::string_view name) { return files_.in_base(join(stack, name)); });
  const auto now = refs_in_reftable([&](std::string_view name) { return files_.in_view(join(stack, name)); });
  return !before || !now || *before != *now;
}

bool CheckoutState::is_changed_beside_index(const CheckoutPaths& checkout) const {
  if (files_.is_changed(checkout.own("HEAD"))) return true;
  for (const std::string& name : branches(checkout, files_.in_view(checkout.own("HEAD")))) {
    if (is_ref_changed(checkout, name)) return true;
  }
  for (const std::string_view name : kOperationNames) {
    for (const std::string& path : files_.staged_files(checkout.own(name))) {
      if (files_.is_changed(path)) return true;
    }
  }
  return is_reftable_changed(checkout.directory);
}

bool CheckoutState::is_changed(const CheckoutPaths& checkout) {
  return is_changed_beside_index(checkout) || is_index_changed(checkout);
}

bool CheckoutState::has_user_moved(const CheckoutPaths& checkout) const {
  const std::string head = checkout.own("HEAD");
  const std::string branch = branch_named_by(files_.in_view(head));
  const std::string list = checkout.shared("reftable/tables.list");
  return files_.in_view(head) != files_.in_workspace(head) || files_.in_view(list) != files_.in_workspace(list) ||
         (!branch.empty() && ref_in_view(checkout, branch) != ref_in_workspace(checkout, branch));
}

bool CheckoutState::is_committed_by_user(const CheckoutPaths& checkout) {
  const std::string index = checkout.own("index");
  if (!files_.is_outdated(index) || is_changed_beside_index(checkout)) return false;
  Moment now(files_.workspace());
  // The user must have committed. If they have only run the same `git add`, they may still take it back.
  return has_user_moved(checkout) &&
         summary_of(checkout, now.file(index)).rows == summary_in_view(checkout, index).rows;
}

}  // namespace stage::stager
