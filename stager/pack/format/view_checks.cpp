#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/pack/format/views.h"

namespace stage::pack {
namespace {

// Each view is built whole, so the work is the number of checkpoints times their paths. It may be this many times
// Limits::count.
constexpr uint64_t kViewsOfLargest = 50;

[[noreturn]] void refuse_entry(std::string_view path, std::string_view fault) {
  refuse(fmt::format("is damaged: {} {}", printable(path), fault));
}

const Entry* find(const Entries& entries, std::string_view path) {
  return find_value(entries, path);
}

void require_sound(const std::string& path, const Entry& entry, const Entries& entries) {
  if (entry.type == Type::none) {
    if (!entry.from.empty() || !entry.link.empty()) refuse_entry(path, "is deleted, and yet moved or linked");
    return;
  }
  for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
    const Entry* parent = find(entries, above);
    if (parent == nullptr) continue;
    if (parent->type == Type::directory) break;  // That directory's own check covers the rest.
    refuse_entry(path, parent->type == Type::symlink ? "lies behind a symlink" : "lies in what is no directory");
  }
  if (!entry.from.empty() && (entry.from == path || find(entries, entry.from) == nullptr))
    refuse_entry(path, "is moved from a path that stays");
  if (is_lfs_path(path) && (entry.type != Type::file || entry.sha256 != name_of(path) || !entry.from.empty()))
    refuse_entry(path, "has other bytes than its name says");
  if (entry.link.empty()) return;
  const Entry* first = find(entries, entry.link);
  if (first == nullptr || entry.link >= path || first->type != Type::file || entry.type != Type::file ||
      first->sha256.empty() || first->sha256 != entry.sha256 || !first->link.empty() || !first->from.empty() ||
      !entry.from.empty() || is_within(path, ".git") || is_within(entry.link, ".git")) {
    refuse_entry(path, "is a hard link to another file than it holds");
  }
}

void require_sound(const Entries& entries) {
  std::set<std::string_view> moved;
  for (const auto& [path, entry] : entries) {
    require_sound(path, entry, entries);
    if (entry.from.empty()) continue;
    if (!moved.insert(entry.from).second) refuse_entry(entry.from, "is moved twice");
    if (is_within(path, ".git") || is_within(entry.from, ".git")) refuse_entry(path, "is moved into or out of .git");
  }
}

}  // namespace

bool is_lfs_path(std::string_view path) {
  constexpr size_t kDigits = 64;
  const std::string_view id = name_of(path);
  return is_hexadecimal(id, kDigits) &&
         path == fmt::format(".git/lfs/objects/{}/{}/{}", id.substr(0, 2), id.substr(2, 2), id);
}

bool may_travel(std::string_view path) {
  if (is_lfs_path(path) || path == ".git/info/exclude") return true;
  if (is_within(path, ".git/hooks")) path = relative_to(path, ".git");
  const std::vector<Name> names = components_of(path);
  return std::none_of(names.begin(), names.end(),
                      [](Name name) { return name.size() == 4 && lower_case(name) == ".git"; });
}

// Any ".." after another name counts as leading out, as in a/../b: if `a` is itself a symlink, the ".." may start from
// anywhere.
bool leads_out(std::string_view path, std::string_view target) {
  if (target.starts_with('/')) return true;
  size_t depth = std::count(path.begin(), path.end(), '/');
  bool has_descended = false;
  while (!target.empty()) {
    const std::string_view name = target.substr(0, target.find('/'));
    target.remove_prefix(std::min(target.size(), name.size() + 1));
    if (name == ".." && (has_descended || depth-- == 0)) return true;
    has_descended = has_descended || (name != ".." && name != "." && !name.empty());
  }
  return false;
}

void refuse_link(std::string_view path, std::string_view target) {
  refuse(fmt::format("has a symlink that leads out of the workspace: {} -> {}", printable(path), printable(target)),
         "if you trust it, unpack it with --allow-outside-links");
}

void require_sound(const Bases& bases, const Limits& limits) {
  const auto is_empty = [](const Base& base) { return base.views.empty(); };
  if (bases.empty() || std::any_of(bases.begin(), bases.end(), is_empty) || bases.back().views.back().checkpoint)
    refuse("is damaged: it lacks the stage's present state");
  uint64_t work = 0;
  for (const Base& base : bases) {
    Entries entries;
    for (const View& view : base.views) {
      if (!view.checkpoint && &view != &bases.back().views.back()) refuse("is damaged: a checkpoint has no id");
      if (view.edits.empty() && !view.git) continue;
      view.apply_to(entries);
      work += entries.size();
      require_count(work / kViewsOfLargest, "paths and checkpoints", limits);
      require_sound(entries);
    }
  }
}

}  // namespace stage::pack
