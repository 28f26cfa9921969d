#include "stager/pack/home_layer.h"

#include <algorithm>

#include "base/text.h"
#include "stager/changes/home_work.h"
#include "stager/run/sharing.h"

namespace stage::pack {
namespace {

constexpr const char* kSharedReason = "logins and conversations do not travel";

home::Sharing sharing_of_all_profiles(const std::string& root) {
  home::Sharing sharing;
  for (const run::Profile& profile : run::known_profiles()) sharing.add(run::sharing_of(profile, root));
  return sharing;
}

// Returns why a path must stay out of the pack, or "" if it may travel.
std::string reason_to_stay(const std::string& path, const stager::Change& change, const home::Sharing& sharing,
                           const Secrets& secrets) {
  if (!is_inner_path(path) || !may_travel(path) || is_within(path, ".git")) return "git's own files do not travel";
  if (sharing.kind_of(path, change.is_directory()) != home::Sharing::Kind::none) return kSharedReason;
  if (!change.is_directory() && (secrets.covers(path) || secrets.covers_source_of(change.record)))
    return "it is a secret; pack with --include-secrets to take it";
  const bool is_special = change.record != nullptr && type_of(change.new_type()) == Type::none;
  return is_special ? "fifos, sockets and devices do not travel" : "";
}

}  // namespace

Entries export_home(const store::Stage& stage, const Secrets& secrets,
                    const std::function<std::string(const layer::Content&)>& store, Notes& notes) {
  const auto root = stage.root(store::Volume::home);
  if (!root) return {};
  const layer::Snapshot snapshot(stage, store::Volume::home);
  if (snapshot.damage()) throw Error(*snapshot.damage(), "pack it without --include-home");
  home::Sharing sharing = sharing_of_all_profiles(*root);
  sharing.add(home::shared_so_far(stage));
  Entries entries;
  for (const stager::Change& change : stager::find_home_changes(snapshot)) {
    if (change.path.empty()) continue;
    if (std::string why = reason_to_stay(change.path, change, sharing, secrets); !why.empty()) {
      if (!change.is_directory()) notes.left_out.push_back({"~/" + change.path, std::move(why)});
      continue;
    }
    if (!change.old_path.empty() && reason_to_stay(change.old_path, change, sharing, secrets).empty())
      entries.try_emplace(change.old_path);
    Entry entry{type_of(change.new_type())};
    if (change.record != nullptr) entry = {entry.type, change.attributes.mode & ACCESSPERMS, "", change.record->target};
    const auto content = entry.type == Type::file ? snapshot.content(*change.record) : std::nullopt;
    if (content) entry.sha256 = store(*content);
    if (content || entry.type != Type::file) entries[change.path] = std::move(entry);
  }
  return entries;
}

layer::State import_home(const store::Stage& stage, Entries entries, StoredFiles& files, Notes& notes) {
  const std::string root = real_path(environment_variable("HOME").value_or("/")).value_or("/");
  if (root == "/") throw Error("--include-home needs a home directory; nothing was made", "set $HOME to one");
  const home::Sharing sharing = sharing_of_all_profiles(root);
  std::erase_if(entries, [&](const auto& named) {
    const auto& [path, entry] = named;
    // An entry may not take its bytes from the receiver's home. It could otherwise move a key to a name that no rule
    // hides.
    if (!entry.from.empty() || !entry.link.empty() || (entry.type == Type::file && entry.sha256.empty()))
      refuse("is damaged: its home layer takes bytes from the home directory: ~/" + printable(path));
    const bool is_shared = sharing.kind_of(path, entry.type == Type::directory) != home::Sharing::Kind::none;
    if (is_shared) notes.left_out.push_back({"~/" + path, kSharedReason});
    return is_shared;
  });
  stage.set_root(store::Volume::home, root);
  const layer::Snapshot lower(stage, store::Volume::home, layer::State(), nullptr);
  const Base none;
  return ViewImport(lower, none, files, std::nullopt).next_state(layer::State(), entries, {});
}

}  // namespace stage::pack
