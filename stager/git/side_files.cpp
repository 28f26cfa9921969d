#include "stager/git/side_files.h"

#include <algorithm>

#include "layer/compare.h"

namespace stage::stager {

bool SideFiles::sees_workspace(const std::string& path) const {
  if (side_ == GitSide::workspace) return true;
  const layer::State& state = snapshot_.state();
  if (state.claim(path) != nullptr) return false;
  // A staged directory without a claim is merged with the workspace's of that name, so the base has it if the workspace
  // does.
  if (const layer::Record* record = state.find(path)) {
    return side_ == GitSide::base && (record->is_directory() || (record->borrows() && record->origin->path == path));
  }
  if (side_ == GitSide::base) return true;
  for (std::string_view above = parent_of(path); !above.empty(); above = parent_of(above)) {
    const layer::Record* record = state.find(above);
    if (record != nullptr && !record->is_directory()) return false;
    if (state.claim(above) != nullptr && (record == nullptr || !record->borrows())) return false;
  }
  return true;
}

uint32_t SideFiles::type_at(const std::string& path) const {
  if (sees_workspace(path)) {
    const auto version = snapshot_.workspace().stat(path);
    return version ? layer::type_of(*version) : 0;
  }
  if (side_ == GitSide::base) {
    const layer::Base* base = snapshot_.state().claim(path);
    return base != nullptr ? layer::type_of(base->version) : 0;
  }
  const layer::Record* record = snapshot_.state().find(path);
  return record != nullptr ? record->attributes.mode & S_IFMT : 0;
}

bool SideFiles::has(const std::string& path) const {
  return type_at(path) != 0;
}

bool SideFiles::is_directory(const std::string& path) const {
  if (side_ == GitSide::base && snapshot_.state().claims_in(path) != nullptr) return true;
  return S_ISDIR(type_at(path));
}

bool SideFiles::is_unstaged(const std::string& path) const {
  if (side_ == GitSide::workspace) return true;
  if (!sees_workspace(path) || snapshot_.state().find(path) != nullptr) return false;
  if (!is_directory(path)) return true;
  return std::ranges::none_of(snapshot_.state().all_claims(),
                              [&](const auto& in) { return is_within(in.first, path); });
}

std::optional<std::string> SideFiles::link_target(const std::string& path) const {
  if (!S_ISLNK(type_at(path))) return std::nullopt;
  if (sees_workspace(path)) return snapshot_.workspace().read_link(path);
  return side_ == GitSide::stage ? std::optional(snapshot_.state().find(path)->target) : std::nullopt;
}

std::optional<layer::Content> SideFiles::content(const std::string& path) const {
  if (!S_ISREG(type_at(path))) return std::nullopt;
  const layer::Workspace& workspace = snapshot_.workspace();
  if (sees_workspace(path)) return workspace_content(workspace, path);
  const layer::Record* record = snapshot_.state().find(path);
  if (side_ == GitSide::stage) return staged_content(snapshot_, *record);

  const layer::Base& base = *snapshot_.state().claim(path);
  if (base.has_unseen_edit) return std::nullopt;
  if (auto text = kept_text(snapshot_, base)) return text;
  const auto present = workspace.stat(path);
  if (present && holds_base(workspace, path, *present, base)) return workspace_content(workspace, path);
  auto staged = record != nullptr && record->is_file() ? staged_content(snapshot_, *record) : std::nullopt;
  return staged && base.digest == staged->digest() ? staged : std::nullopt;
}

std::string SideFiles::text(const std::string& path) const {
  const auto bytes = content(path);
  return bytes ? bytes->read_all() : "";
}

std::set<std::string> SideFiles::list(const std::string& path) const {
  std::set<std::string> names;
  for (DirectoryEntry& entry : snapshot_.workspace().list(path)) names.insert(std::move(entry.name));
  const layer::State& state = snapshot_.state();
  if (const auto* claims = side_ == GitSide::base ? state.claims_in(path) : nullptr) {
    for (const auto& [name, base] : *claims) names.insert(name);
  }
  const layer::Record* record = side_ == GitSide::workspace ? nullptr : state.find(path);
  if (const auto* entries = record != nullptr ? state.entries(record->id) : nullptr) {
    for (const auto& [name, id] : *entries) names.insert(name);
  }
  std::erase_if(names,
                [&](const std::string& name) { return !has(join(path, name)) && !is_directory(join(path, name)); });
  return names;
}

}  // namespace stage::stager
