#include "stager/git/refs.h"

#include <set>

#include "stager/git/binary.h"
#include "stager/git/conventions.h"
#include "stager/git/file_kinds.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

// Removes the first line from `text`, and returns it with its newline.
std::string_view take_line(std::string_view& text) {
  const size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
  return std::exchange(text, text.substr(size)).substr(0, size);
}

std::string_view without_line_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of("\n\r ") + 1);
}

RefValue find_in(const PackedRefs& refs, std::string_view name) {
  const auto found = refs.find(name);
  return found == refs.end() ? RefValue() : found->second;
}

}  // namespace

// A line of a reflog starts with the old value and the new one.
RefValue last_logged(std::string_view log) {
  log = without_line_end(log);
  log.remove_prefix(log.rfind('\n') + 1);
  const size_t space = log.find(' ');
  return space == std::string_view::npos ? RefValue() : std::string(log.substr(space + 1, space));
}

RefValue parse_ref(const std::optional<std::string>& bytes) {
  return bytes ? RefValue(without_line_end(*bytes)) : std::nullopt;
}

PackedRefs parse_packed_refs(std::string_view bytes) {
  PackedRefs refs;
  while (!bytes.empty()) {
    const std::string_view line = without_line_end(take_line(bytes));
    const size_t space = line.find(" refs/");
    if (space == std::string_view::npos) continue;
    // Skip a name such as refs/../x: a staged packed-refs is untrusted, and its names are used as paths.
    const std::string_view name = line.substr(space + 1);
    if (normalize("/" + std::string(name)).substr(1) != name || name.find('\0') != std::string_view::npos) continue;
    refs.emplace(name, line.substr(0, space));
  }
  return refs;
}

std::string without_packed_ref(std::string_view bytes, std::string_view name) {
  const std::string ending = " " + std::string(name);
  std::string kept;
  for (bool dropping = false; !bytes.empty();) {
    const std::string_view line = take_line(bytes);
    // A line that starts with "^" gives the peeled value of the tag above it, and goes with that tag.
    dropping = line.starts_with('^') ? dropping : without_line_end(line).ends_with(ending);
    if (!dropping) kept += line;
  }
  return kept;
}

std::string branch_in(const RefValue& value) {
  const std::string name = value && value->starts_with(kSymbolic) ? value->substr(kSymbolic.size()) : "";
  return name.starts_with("refs/") && normalize("/" + name).substr(1) == name ? name : "";
}

std::string short_ref_name(std::string_view name) {
  for (const std::string_view prefix : {"refs/heads/", "refs/"}) {
    if (name.starts_with(prefix)) return std::string(name.substr(prefix.size()));
  }
  return std::string(name);
}

Refs::Refs(const layer::Snapshot& snapshot, std::string directory)
    : snapshot_(snapshot),
      directory_(std::move(directory)),

      repository_(snapshot, directory_) {
  const GitFile tables = file("reftable/tables.list");
  uses_reftable_ = tables.in_workspace() || tables.in_stage();
  const GitFile packed = file("packed-refs");
  base_ = stage_ = user_ = parse_packed_refs(packed.in_workspace().value_or(""));
  if (packed.is_staged()) {
    stage_ = parse_packed_refs(packed.in_stage().value_or(""));
    base_ = parse_packed_refs(packed.in_base().value_or(""));
  } else if (const auto present = snapshot.workspace().stat(join(directory_, "packed-refs"))) {
    repacked_unseen_ = present->attributes.mtime > oldest_change(snapshot, directory_).value_or(Time{});
  }
}

const RefStacks& Refs::stacks(const std::string& checkout) const {
  const auto table = [&](std::string_view name) { return file(join(join(checkout, "reftable"), name)); };
  return stacks_.try_emplace(checkout, table).first->second;
}

std::vector<std::string> Refs::candidates(const std::vector<std::string_view>& paths) const {
  if (uses_reftable_) {
    std::vector<std::string> names = stacks("").differing();
    std::erase_if(names, [](const std::string& name) { return !name.starts_with("refs/"); });
    return names;
  }
  std::set<std::string> names;
  for (const std::string_view path : paths) {
    const std::string_view name = relative_to(path, directory_);
    if (name.starts_with("refs/") && !name.ends_with(".lock") && file(name).is_staged()) names.emplace(name);
  }
  // Also take each loose ref that the stage has deleted. If the user has packed it since, both sides lack the file, so
  // `paths` does not list it.
  for (const auto& [claimed, claims] : snapshot_.state().all_claims()) {
    if (!is_within(claimed, join(directory_, "refs"))) continue;
    for (const auto& [name, base] : claims) {
      if (S_ISREG(base.version.attributes.mode) && !name.ends_with(".lock"))
        names.insert(join(relative_to(claimed, directory_), name));
    }
  }
  for (const auto& [one, other] : {std::pair(&base_, &stage_), std::pair(&stage_, &base_)}) {
    for (const auto& [name, value] : *one) {
      if (find_in(*other, name) != value) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

RefValue Refs::users(const std::string& name) const {
  if (uses_reftable_) {
    const auto [checkout, inner] = split_checkout(name);
    return stacks(checkout).compare(inner).user;
  }
  const RefValue loose = parse_ref(file(name).in_workspace());
  return loose ? loose : find_in(user_, name);
}

std::vector<std::string> Refs::users_in_the_way(const std::string& name) const {
  std::vector<std::string> names;
  for (std::string_view above = parent_of(name); !above.empty(); above = parent_of(above)) names.emplace_back(above);
  const auto add_those_under = [&, prefix = name + "/"](const auto& refs) {
    for (auto ref = refs.lower_bound(prefix); ref != refs.end() && ref->first.starts_with(prefix); ++ref) {
      names.push_back(ref->first);
    }
  };
  if (uses_reftable_) add_those_under(stacks("").users().refs);
  add_those_under(user_);
  for (std::vector<std::string> pending{name}; !pending.empty();) {
    const std::string reached = std::move(pending.back());
    pending.pop_back();
    for (const DirectoryEntry& entry : snapshot_.workspace().list(join(directory_, reached))) {
      pending.push_back(names.emplace_back(join(reached, entry.name)));
    }
  }
  std::erase_if(names, [&](const std::string& other) { return !users(other); });
  return names;
}

RefMap Refs::users_branches() const {
  RefMap branches;
  for (const std::string& name : users_in_the_way("refs/heads")) branches.emplace(name, *users(name));
  return branches;
}

IndexChange Refs::index_change(const std::string& checkout) const {
  const auto [known, is_new] = index_changes_.try_emplace(checkout);
  if (is_new) known->second = compare_index(file(join(checkout, "index")));
  return known->second;
}

bool Refs::contains(const RefValue& descendant, const RefValue& ancestor) {
  if (!names_object(descendant.value_or("")) || !names_object(ancestor.value_or(""))) return false;
  return descendant == ancestor || is_ancestor(repository(), *ancestor, *descendant);
}

Ref Refs::compare(const std::string& name) {
  const auto [checkout, inner] = split_checkout(name);
  Ref ref = uses_reftable_ ? stacks(checkout).compare(inner) : compare_files(name);
  if (!ref.diverged()) return ref;
  // If the stage's commit builds on the user's, treat that as a fast-forward from the user's value. The exception is a
  // branch that the user has moved back on purpose.
  const bool is_branch = name.starts_with("refs/heads/") || name.starts_with("refs/remotes/");
  const bool went_forward = ref.base == kUnknownRef || (is_branch && (!ref.base || contains(ref.user, ref.base)));
  if (went_forward && contains(ref.stage, ref.user)) ref.base = ref.user;
  return ref;
}

Ref Refs::compare_files(const std::string& name) const {
  const GitFile loose = file(name);
  Ref ref{.stage = parse_ref(loose.in_stage()), .user = users(name)};
  // The stage has touched neither the loose nor the packed ref, so it has the user's value.
  if (!loose.is_staged() && find_in(stage_, name) == find_in(base_, name)) return {ref.user, ref.user, ref.user};
  // Without a loose file the stage has the packed value, unless it deleted the loose ref. Deleting a ref that is also
  // packed rewrites packed-refs, so an unchanged packed-refs then means that the ref is gone.
  if (!ref.stage && (loose.base() == nullptr || file("packed-refs").is_staged())) ref.stage = find_in(stage_, name);
  if (loose.base() != nullptr) {
    ref.base = base_of_loose(loose, ref);
  } else {
    ref.base = loose.is_staged() ? base_of_packed(name) : find_in(base_, name);
  }
  return ref;
}

RefValue Refs::base_of_loose(const GitFile& loose, const Ref& ref) const {
  if (auto value = parse_ref(loose.in_base())) return value;
  for (const RefValue& value : {ref.stage, ref.user}) {
    if (value && !loose.base()->has_unseen_edit && loose.base()->digest == digest_of(*value + "\n")) return value;
  }
  return RefValue(kUnknownRef);
}

RefValue Refs::base_of_packed(const std::string& name) const {
  RefValue packed = find_in(base_, name);
  if (!repacked_unseen_) return packed;
  if (const auto log = file("logs/" + name).in_base()) {
    if (auto logged = last_logged(*log)) return logged;
  }
  return packed ? RefValue(kUnknownRef) : std::nullopt;
}

}  // namespace stage::stager
