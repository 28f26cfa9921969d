#include "stager/pack/view_import.h"

#include <fmt/core.h>
#include <unistd.h>

#include "data/pinned_base.h"
#include "data/workspace_lower.h"
#include "layer/compare.h"
#include "stager/history/view_edit.h"
#include "stager/pin/carry.h"
#include "state/invariants.h"
#include "state/rebase.h"

namespace stage::pack {
namespace {

using layer::Record;
using layer::Version;

constexpr uint32_t kPermissions = 07777;

uint32_t bits_of(Type type) {
  return type == Type::file ? S_IFREG : type == Type::directory ? S_IFDIR : type == Type::symlink ? S_IFLNK : 0;
}

void set_blob(Record& record, const layer::Blob& blob) {
  record.blob = blob;
  record.attributes.size = blob.size;
  record.attributes.blocks = (blob.size + S_BLKSIZE - 1) / S_BLKSIZE;
}

std::optional<Digest> digest_in(std::string_view digits) {
  constexpr size_t kHalf = 16;
  if (digits.empty()) return std::nullopt;
  const auto half = [&](size_t start) { return std::stoull(std::string(digits.substr(start, kHalf)), nullptr, 16); };
  return Digest{half(kHalf), half(0)};
}

}  // namespace

const layer::Blob& StoredFiles::blob(const std::string& sha256) {
  auto found = blobs_.find(sha256);
  if (found == blobs_.end()) found = blobs_.emplace(sha256, area_.store(arrival_.file(sha256))).first;
  return found->second;
}

ViewImport::ViewImport(const layer::Snapshot& lower, const Base& base, StoredFiles& files,
                       std::optional<std::string> git_directory)
    : lower_(lower),
      workspace_(lower.workspace()),
      base_(base),
      files_(files),
      git_directory_(std::move(git_directory)) {}

// Converts a path of the pack to one in this volume. Returns nullopt if it belongs to another volume.
std::optional<std::string> ViewImport::path_of(const std::string& name) const {
  if (!is_within(name, ".git")) return lower_.volume() == store::Volume::git ? std::nullopt : std::optional(name);
  return git_directory_ ? std::optional(join(*git_directory_, relative_to(name, ".git"))) : std::nullopt;
}

// Returns the version at a path only if the base has pinned it. The receiver's ignored files show in the base too, but
// a pack knows nothing of them, and may not replace or move them.
std::optional<Version> ViewImport::pinned_at(const std::string& path) const {
  const auto pinned = workspace_.pinned();
  return !pinned || pinned->manifest().find(path) != nullptr ? workspace_.stat(path) : std::nullopt;
}

void ViewImport::require_directories_above(const std::string& name, const Entries& entries) const {
  for (std::string above(parent_of(name)); !above.empty() && above != ".git"; above = std::string(parent_of(above))) {
    if (entries.contains(above)) return;
    const auto version = workspace_.stat(*path_of(above));
    if (!version || is_directory(version)) continue;
    refuse(fmt::format("has {} behind {}, which here is {}", printable(name), printable(above),
                       S_ISLNK(version->attributes.mode) ? "a symlink" : "no directory"),
           "do not use it");
  }
}

layer::State ViewImport::next_state(const layer::State& present, const Entries& entries,
                                    const GitStaging::Files& git_files) {
  next_id_ = std::max(next_id_, present.next_id());
  std::set<std::string_view> moved_away;
  for (const auto& [name, entry] : entries) moved_away.insert(entry.from);
  std::erase_if(made_, [&](const auto& made) { return !entries.contains(made.first); });

  layer::WantedView view{layer::State()};
  for (const auto& [name, entry] : entries) {
    const auto path = path_of(name);
    if (!path) continue;
    if (entry.type != Type::none) require_directories_above(name, entries);
    const auto [found, is_new] = made_.try_emplace(name);
    Made& made = found->second;
    if (is_new || made.entry != entry || made.is_moved_away != moved_away.contains(name))
      made = {entry, moved_away.contains(name), make(name, *path, entry, moved_away.contains(name))};
    const layer::Shown& named = entry.link.empty() ? made.shown : made_.at(entry.link).shown;
    if (named.record) view.show(*path, *named.record);
    if (made.shown.base) view.set_base(*path, made.shown.base);
  }
  for (const auto& [path, blob] : git_files) add_git_file(path, blob, view);

  layer::State counters = present;
  counters.apply(layer::Advance{present.epoch(), next_id_});
  layer::State state = least_state(counters, view, layer::WorkspaceLower(workspace_, lower_.data()));
  if (const auto fault = check_invariants(state)) refuse(fmt::format("is damaged: {}", *fault));
  return state;
}

layer::Shown ViewImport::make(const std::string& name, const std::string& path, const Entry& entry,
                              bool is_moved_away) {
  const auto there = workspace_.stat(path);
  if (is_lfs_path(name) && there) return {};
  if (entry.type == Type::directory && is_directory(there) && !is_moved_away) {
    // The base has this directory, so use that one, wherever the sender's came from. Only a change of its mode is
    // staged.
    const uint32_t permissions = entry.mode.value_or(there->attributes.mode & kPermissions);
    const auto carried = base_.entries.find(name);
    const bool is_changed = entry.from.empty() && carried != base_.entries.end() &&
                            carried->second.type == Type::directory && carried->second.mode != permissions &&
                            pinned_at(path);
    if (!is_changed) return {};
    Record record = layer::borrowing_record(lower_.state().match(*there).id, path, *there);
    record.own |= layer::kOwnMode;
    record.attributes.mode = S_IFDIR | permissions;
    return {record, layer::Base{*there}};
  }
  layer::Shown shown{std::nullopt, claim_for(name, path, entry)};
  if (shown.base) shown.base->has_unseen_edit = entry.has_unseen_edit;
  if (entry.type != Type::none && entry.link.empty()) shown.record = record_for(path, entry, is_moved_away);
  return shown;
}

std::optional<layer::Base> ViewImport::claim_for(const std::string& name, const std::string& path, const Entry& entry) {
  const auto version = pinned_at(path);
  if (!version) return std::nullopt;
  const auto found = base_.entries.find(name);
  const bool is_in_base = found == base_.entries.end() || (found->second.is_known() && !is_within(name, ".git"));
  // A bare version is enough here. In $HOME, which is not pinned, nothing is ever merged, so none of the receiver's
  // files is read.
  if (is_directory(version) || !workspace_.pinned() || (is_in_base && entry.sha256.empty() && entry.target.empty()))
    return layer::Base{*version};
  auto own = stager::base_at(workspace_, path, files_.area());
  if (is_in_base || !own) return own;

  // The sender's stage started from another version than this base has. Make a claim that looks as if the user had
  // edited the file since.
  const BaseEntry& carried = found->second;
  if (carried.type == Type::none) return std::nullopt;
  layer::Base base{*version, digest_in(carried.xxh128)};
  if (!carried.sha256.empty()) base = stager::base_of_blob(*version, files_.blob(carried.sha256), lower_.data());
  if (!carried.target.empty()) base.digest = digest_of(carried.target);
  if (base.digest && base.digest == own->digest) return own;
  base.version.identity = {};
  base.version.attributes.mtime = base.version.attributes.ctime = {};
  return base;
}

Record ViewImport::new_record(uint32_t mode, Time time) {
  return {next_id_++, {0, 0, time, time, Time::now(), mode, geteuid(), getegid(), 1}};
}

Record ViewImport::record_for(const std::string& path, const Entry& entry, bool is_moved_away) {
  const std::string& source = entry.from.empty() ? path : entry.from;
  auto version = pinned_at(source);
  if (version && layer::type_of(*version) != bits_of(entry.type)) version.reset();
  const uint32_t usual = entry.type == Type::file ? 0644 : 0755;
  const uint32_t permissions = entry.mode.value_or(version ? version->attributes.mode & kPermissions : usual);
  const uint32_t mode = bits_of(entry.type) | (entry.type == Type::symlink ? ACCESSPERMS : permissions);
  const bool has_base_bytes = entry.type == Type::file && entry.sha256.empty();
  const auto content = has_base_bytes && version ? workspace_content(workspace_, source) : std::nullopt;
  if (has_base_bytes && !content) {
    refuse(fmt::format("needs {} from its base commit, and the checkout here leaves that out", printable(source)),
           "unpack it in a clone that is not sparse, and has its submodules");
  }

  const bool has_origin = version && (is_directory(version) || version->attributes.links == 1) &&
                          (!entry.from.empty() || (has_base_bytes && !is_moved_away));
  const layer::NodeId id = has_origin ? lower_.state().match(*version).id : 0;
  Record record;
  if (has_origin && (has_base_bytes || entry.type == Type::directory)) {
    record = layer::borrowing_record(id, source, *version);
    record.own =
        (mode != version->attributes.mode ? layer::kOwnMode : 0) | (entry.xattrs.empty() ? 0 : layer::kOwnXattrs);
    record.attributes.mode = mode;
  } else {
    // Choose times so that the next build does its work: an ignored file, built elsewhere, gets an old time, and a
    // source gets the present.
    record =
        new_record(mode, entry.is_ignored && workspace_.pinned() ? workspace_.pinned()->info().old_time : Time::now());
    if (has_origin) std::tie(record.id, record.origin) = std::tuple(id, layer::Origin{source, *version});
    if (entry.type == Type::file) set_blob(record, content ? files_.area().store(*content) : files_.blob(entry.sha256));
    if (entry.type == Type::symlink) record.attributes.size = entry.target.size();
    record.target = entry.target;
  }
  record.xattrs = entry.xattrs;
  return record;
}

void ViewImport::add_git_file(const std::string& path, const std::optional<layer::Blob>& blob,
                              layer::WantedView& view) {
  const auto [found, is_new] = git_files_.try_emplace(path);
  layer::Shown& shown = found->second;
  if (const auto content = is_new ? workspace_content(workspace_, path) : std::nullopt)
    shown.base = stager::base_of_blob(*workspace_.stat(path), files_.area().store(*content), lower_.data());
  if (blob && (!shown.record || shown.record->blob != *blob)) {
    // The index gets the time of the pin. Git re-reads each file that is at least as new as the index, which then
    // includes every edit in the view.
    const bool is_index = name_of(path) == "index" && name_of(parent_of(path)) != "heads";
    const bool is_object = name_of(parent_of(path)) == "pack" && name_of(path).starts_with("pack-");
    shown.record =
        new_record(S_IFREG | (is_object ? 0444 : 0644), is_index ? workspace_.pinned()->info().pinned_at : Time::now());
    set_blob(*shown.record, *blob);
  }
  if (blob) view.show(path, *shown.record);
  if (shown.base) view.set_base(path, shown.base);
}

}  // namespace stage::pack
