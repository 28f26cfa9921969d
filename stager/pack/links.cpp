#include "stager/pack/links.h"

#include <optional>

#include "stager/git/side_files.h"

namespace stage::pack {
namespace {

void require_inner(const std::string& path, const std::string& target) {
  if (!target.empty() && leads_out(path, target)) refuse_link(path, target);
}

// Follows the link as the kernel would. Returns nullopt if it leaves the workspace. A loop counts as staying inside.
std::optional<std::string> resolve(const stager::SideFiles& view, const std::string& path, std::string_view target,
                                   int& hops_left) {
  if (target.starts_with('/')) return std::nullopt;
  std::optional<std::string> place(parent_of(path));
  while (place && !target.empty() && hops_left > 0) {
    const std::string_view name = target.substr(0, target.find('/'));
    target.remove_prefix(std::min(target.size(), name.size() + 1));
    if (name.empty() || name == ".") continue;
    if (name == ".." && place->empty()) return std::nullopt;
    place = name == ".." ? std::string(parent_of(*place)) : join(*place, name);
    if (const auto inner = is_inner_path(*place) ? view.link_target(*place) : std::nullopt)
      place = resolve(view, *place, *inner, --hops_left);
  }
  return place;
}

}  // namespace

void require_inner_links(const Bases& bases) {
  for (const Base& base : bases) {
    for (const auto& [path, entry] : base.entries) require_inner(path, entry.target);
    for (const View& view : base.views) {
      for (const auto& [path, entry] : view.edits) require_inner(path, entry ? entry->target : "");
    }
  }
}

void require_inner_links(const store::Stage& stage) {
  constexpr int kMostHops = 41;
  const layer::Snapshot snapshot(stage);
  const stager::SideFiles view(snapshot, stager::GitSide::stage);
  snapshot.for_each_entry([&](const std::string& path, const layer::Record& record) {
    int hops_left = kMostHops;
    if (S_ISLNK(record.attributes.mode) && !resolve(view, path, record.target, hops_left))
      refuse_link(path, record.target);
  });
}

}  // namespace stage::pack
