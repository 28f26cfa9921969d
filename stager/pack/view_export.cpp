#include "stager/pack/view_export.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "data/pinned_base.h"
#include "layer/compare.h"
#include "stager/changes/git_summary.h"
#include "stager/diff/sha256.h"
#include "stager/git/conventions.h"
#include "stager/pack/stream.h"
#include "stager/pin/object_hash.h"

namespace stage::pack {
namespace {

using stager::Change;

constexpr uint32_t kPackedPermissions = 0777;

uint32_t mode_in_git(uint32_t mode) {
  return S_ISLNK(mode) ? S_IFLNK : (mode & S_IXUSR) != 0 ? S_IFREG | 0755 : S_IFREG | 0644;
}

std::string key_of(const layer::Version& version) {
  const layer::Attributes& now = version.attributes;
  return fmt::format("{} {} {} {}.{}", version.identity.inode, now.mode, now.size, now.ctime.seconds(),
                     now.ctime.nanoseconds());
}

}  // namespace

ViewExport::ViewExport(ArchiveWriter& archive, const GitExport& git, const Secrets& secrets, const policy::Rules& rules,
                       bool includes_ignored)
    : archive_(archive), git_export_(git), secrets_(secrets), rules_(rules), includes_ignored_(includes_ignored) {}

void ViewExport::add(stager::Snapshots& snapshots, const GitMoment& git, const std::optional<Checkpoint>& checkpoint) {
  git_ = &git;
  committed_.clear();
  for (const stager::PathChange& change : git.committed) committed_.insert(change.path);
  entries_.clear();
  needed_.clear();
  links_.clear();
  left_out_ = {git.left_out.begin(), git.left_out.end()};
  ignored_ = 0;
  const layer::Snapshot& work_tree = snapshots[store::Volume::workspace];
  for (const store::Volume volume : work_tree.stage().applied_volumes()) add_volume(snapshots[volume]);
  add_committed(work_tree);
  link_names();
  finish_view(checkpoint);
}

void ViewExport::add_volume(const layer::Snapshot& snapshot) {
  stager::Changes changes = stager::find_changes(snapshot);
  stager::classify(changes, snapshot, rules_);
  for (const Change& change : changes) {
    if (!change.path.empty()) add_change(snapshot, change);
  }
}

std::string ViewExport::name_in_pack(const layer::Snapshot& snapshot, const std::string& path) const {
  const auto& home = git_export_.home();
  const bool is_in_home = home && home->directory.volume == snapshot.volume() && is_within(path, home->directory.path);
  if (is_in_home) return join(".git", relative_to(path, home->directory.path));
  return snapshot.volume() == store::Volume::git ? join(".git", path) : path;
}

// True if the change travels as a file. Refs, objects and the index do not, since GitExport handles them. Anything else
// that stays out gets a note.
bool ViewExport::travels(const std::string& name, const Change& change) {
  if (!is_inner_path(name)) {
    left_out_.emplace(name.substr(0, kLongestPath), "its path is too long");
    return false;
  }
  if (is_lfs_path(name))
    return git_->lfs_objects.contains(std::string(relative_to(name, ".git"))) && S_ISREG(change.new_type());
  if (may_travel(name)) return true;
  const std::vector<Name> parts = components_of(name);
  const auto& home = git_export_.home();
  if (parts[0] != ".git") {
    left_out_.emplace(name.substr(0, lower_case(name).find(".git/")) + (name.ends_with(".git") ? "" : ".git"),
                      "a repository inside the workspace does not travel, only its files");
  } else if (parts.size() > 2 && (parts[1] == "modules" || parts[1] == "worktrees")) {
    const std::string other = join(parts[1], parts[2]);
    if (!home || other != home->checkout) left_out_.emplace(join(".git", other), "only the top's own commits travel");
  } else if (change.guarded && !change.is_directory()) {
    left_out_.emplace(name, "git's settings do not travel");
  }
  return false;
}

bool ViewExport::is_secret(const std::string& name, const std::string& old_name, const Change& change) const {
  if (change.is_directory() && !S_ISREG(change.old_type())) return false;
  return secrets_.covers(name) || (!old_name.empty() && secrets_.covers(old_name)) ||
         secrets_.covers_source_of(change.record);
}

void ViewExport::add_change(const layer::Snapshot& snapshot, const Change& change) {
  const std::string name = name_in_pack(snapshot, change.path);
  const std::string old_name = change.old_path.empty() ? "" : name_in_pack(snapshot, change.old_path);
  if (change.ignored && !includes_ignored_ && !committed_.contains(name) && !stager::is_in_git(name)) {
    ignored_ += change.is_directory() ? 0 : 1;
    return;
  }
  bool has_new = travels(name, change);
  const bool has_old = !old_name.empty() && travels(old_name, change);
  // The deletion of a committed file may travel even if it is a secret, since that reveals nothing of its contents.
  const bool is_plain_deletion = change.record == nullptr && git_->tree->contains(name);
  if ((has_new || has_old) && is_secret(name, old_name, change)) {
    if (!is_plain_deletion) left_out_.emplace(name, "it is a secret; pack with --include-secrets to take it");
    if (is_plain_deletion) entries_[name] = {};
    return;
  }
  if (has_new && change.record != nullptr && type_of(change.attributes.mode) == Type::none) {
    left_out_.emplace(name, "fifos, sockets and devices do not travel");
    has_new = false;
  }
  const Described* base = nullptr;
  if (has_old) {
    base = &describe(old_name, {snapshot, change.old_path, change.old_base, change.old_present}, change.record);
    entries_.try_emplace(old_name);
  }
  if (!has_new) return;

  // Two kinds of change have no claim: another name of a changed hard link, and a directory. Their base is what the
  // workspace has now.
  const bool lacks_claim =
      change.base == nullptr && change.present &&
      (change.kind == stager::Kind::modified || (change.is_directory() && is_directory(change.present)));
  const layer::Base unclaimed{change.present.value_or(layer::Version())};
  const Described& own =
      describe(name, {snapshot, change.path, lacks_claim ? &unclaimed : change.base, change.present}, change.record);
  const bool is_linked = S_ISREG(change.new_type()) && change.attributes.links > 1 && !stager::is_in_git(name);
  const bool has_moved = has_old && !is_linked && !stager::is_in_git(name) && !stager::is_in_git(old_name);
  Entry& entry = entries_[name] = entry_of(snapshot, change,
                                           is_linked   ? ""
                                           : has_moved ? change.old_path
                                                       : change.path,
                                           has_moved ? *base : own);
  if (has_moved) entry.from = old_name;
  if (is_linked) links_[change.record].insert(name);
}

// Makes the entry for a change. If the file still has the bytes of the base's path `source`, which `base` describes,
// they are not packed.
Entry ViewExport::entry_of(const layer::Snapshot& snapshot, const Change& change, const std::string& source,
                           const Described& base) {
  Entry entry{type_of(change.new_type())};
  entry.is_ignored = change.ignored;
  entry.has_unseen_edit = change.base != nullptr && change.base->has_unseen_edit;
  if (change.record == nullptr) return entry;
  const layer::Record& record = *change.record;
  const bool is_known = !base.entry || base.entry->is_known();
  if (base.mode != change.attributes.mode || !is_known || stager::is_in_git(change.path) ||
      snapshot.volume() == store::Volume::git) {
    entry.mode = change.attributes.mode & kPackedPermissions;
  }
  entry.target = record.target;
  for (auto& xattr : snapshot.xattrs(record)) {
    if (xattr.first.starts_with("user.")) entry.xattrs.push_back(std::move(xattr));
  }
  if (entry.type != Type::file) return entry;
  const auto& present = source == change.path ? change.present : change.old_present;
  const auto origin = record.borrows() ? snapshot.data().stat(*record.origin, snapshot.workspace()) : std::nullopt;
  const bool has_base_bytes =
      base.is_present && origin && record.origin->path == source && present && origin->identity == present->identity;
  if (!has_base_bytes) entry.sha256 = store(snapshot, change);
  return entry;
}

// Adds the paths that a commit changes and the stage's files do not, such as an uncommitted edit of the sender's that
// the agent committed.
void ViewExport::add_committed(const layer::Snapshot& snapshot) {
  const stager::SideFiles view(snapshot, stager::GitSide::stage);
  for (const stager::PathChange& change : git_->committed) {
    const std::string& path = change.path;
    const bool is_submodule = change.new_mode == stager::kSubmoduleMode || change.old_mode == stager::kSubmoduleMode;
    if (entries_.contains(path) || left_out_.contains(path) || is_submodule || secrets_.covers(path) ||
        !is_inner_path(path) || !may_travel(path))
      continue;
    Entry entry;
    if (const auto content = view.content(path)) {
      entry = {Type::file, std::nullopt, store(*content)};
      if (S_ISREG(change.new_mode) && change.new_mode != change.old_mode)
        entry.mode = change.new_mode & kPackedPermissions;
    } else if (const auto target = view.link_target(path)) {
      entry = {Type::symlink, std::nullopt, "", *target};
    } else if (view.is_directory(path)) {
      entry.type = Type::directory;
    } else if (change.old_mode == 0) {
      continue;
    }
    entries_.emplace(path, std::move(entry));
    needed_.try_emplace(path);
  }
}

void ViewExport::link_names() {
  for (const auto& [record, names] : links_) {
    for (auto name = std::next(names.begin()); name != names.end(); ++name) entries_.at(*name).link = *names.begin();
  }
}

const ViewExport::Described& ViewExport::describe(const std::string& name, const Source& source,
                                                  const layer::Record* record) {
  const std::string key =
      fmt::format("{} {} {} {} {} {}", git_->commit, source.base != nullptr ? key_of(source.base->version) : "",
                  source.base != nullptr && source.present ? key_of(*source.present) : "",
                  source.snapshot.state().base(), record != nullptr && record->borrows(), name);
  auto found = described_.find(key);
  if (found == described_.end()) found = described_.emplace(key, describe_anew(name, source, record)).first;
  needed_[name] = found->second.entry;
  return found->second;
}

ViewExport::Described ViewExport::describe_absence(const std::string& name) const {
  const auto inner = git_->tree->lower_bound(name + "/");
  const bool is_in_commit = git_->tree->contains(name) || (inner != git_->tree->end() && is_within(inner->first, name));
  // Without a base commit, the receiver's base is whatever its workspace has, so the absence must be stated.
  const bool may_be_there = is_in_commit || git_->commit.empty() || (stager::is_in_git(name) && !is_lfs_path(name));
  return {may_be_there ? std::optional(BaseEntry()) : std::nullopt};
}

ViewExport::Described ViewExport::describe_anew(const std::string& name, const Source& source,
                                                const layer::Record* record) {
  if (source.base == nullptr || type_of(source.base->version.attributes.mode) == Type::none)
    return describe_absence(name);
  const layer::Base& base = *source.base;
  const layer::Workspace& workspace = source.snapshot.workspace();
  const uint32_t mode = base.version.attributes.mode;
  Described described{BaseEntry{type_of(mode), mode & kPackedPermissions}, mode};
  if (S_ISDIR(mode)) return described;

  // A file that was only moved or chmodded shows the user's later edits, so its base is the workspace's present
  // version.
  const bool follows = !base.digest && record != nullptr && record->is_file() && record->borrows();
  const bool is_present = source.present && layer::type_of(*source.present) == (mode & S_IFMT) &&
                          (follows || holds_base(workspace, source.path, *source.present, base));
  const auto tracked = git_->tree->find(name);
  const std::string id =
      tracked != git_->tree->end() && tracked->second.mode == mode_in_git(mode) ? tracked->second.id : "";
  const auto pinned = workspace.pinned();
  const layer::Manifest::Row* row = pinned && is_present ? pinned->manifest().find(source.path) : nullptr;
  if (row != nullptr && !id.empty() && row->entry().object == id) return {std::nullopt, mode, true};

  auto content = is_present && S_ISREG(mode) ? workspace_content(workspace, source.path) : std::nullopt;
  if (!content) content = kept_text(source.snapshot, base);
  if (content && !id.empty() && stager::blob_id(*content, git_export_.uses_sha256()) == id)
    return {std::nullopt, mode, is_present};
  if (S_ISLNK(mode) && is_present) {
    described.entry->target = workspace.read_link(source.path);
  } else if (content && content->size <= kLargestText) {
    described.entry->sha256 = store(*content);
    described.is_present = is_present && !stager::is_in_git(name);
  } else if (base.digest) {
    described.entry->xxh128 = fmt::format("{:016x}{:016x}", base.digest->high, base.digest->low);
  }
  return described;
}

std::string ViewExport::store(const layer::Content& content) {
  std::string sum = stager::sha256_of(content);
  if (!stored_.insert(sum).second) return sum;
  if (archive_.add(file_member(sum), content.size, [&](const Sink& sink) { stream(content, sink); }) != sum)
    throw Error("a file changed while it was being packed", "try again");
  return sum;
}

std::string ViewExport::store(const layer::Snapshot& snapshot, const Change& change) {
  const layer::Record& record = *change.record;
  const auto origin = record.borrows() ? snapshot.data().stat(*record.origin, snapshot.workspace()) : std::nullopt;
  const std::string key = origin ? key_of(*origin) + record.origin->path : layer::encode({layer::Put{record}});
  if (const auto known = checksums_.find(key); known != checksums_.end()) return known->second;
  try {
    if (const auto content = snapshot.content(record)) return checksums_[key] = store(*content);
  } catch (const Error& error) {
    if (error.cause() != EIO) throw;
    throw Error(fmt::format("cannot pack {}: {}", printable(change.path), error.what()),
                "see what is damaged: stage verify", ExitCode::error, EIO);
  }
  throw Error(fmt::format("cannot pack {}: it has its contents from {}, which is gone", printable(change.path),
                          printable(record.origin->path)),
              "discard that change, which `stage status` lists as a conflict", ExitCode::error, ENOENT);
}

// Adds the view to the last base, or starts a new base if the view needs another commit, branch or old version of a
// file.
void ViewExport::finish_view(const std::optional<Checkpoint>& checkpoint) {
  const auto agrees = [&](const auto& need) {
    const auto settled = settled_.find(need.first);
    return settled == settled_.end() || settled->second == need.second;
  };
  if (bases_.empty() || bases_.back().commit != git_->commit || bases_.back().branch != git_->branch ||
      !std::all_of(needed_.begin(), needed_.end(), agrees)) {
    bases_.push_back({git_->commit, git_->branch, git_->has_made_branch});
    settled_.clear();
    earlier_.clear();
    earlier_git_.reset();
  }
  Base& base = bases_.back();
  for (const auto& [name, entry] : needed_) {
    if (settled_.emplace(name, entry).second && entry) base.entries.emplace(name, *entry);
  }
  View& view = base.views.emplace_back(View{checkpoint});
  for (const auto& [name, entry] : entries_) {
    if (const auto old = earlier_.find(name); old == earlier_.end() || old->second != entry) view.edits[name] = entry;
  }
  for (const auto& [name, entry] : earlier_) {
    if (!entries_.contains(name)) view.edits[name] = std::nullopt;
  }
  if (git_->state != earlier_git_) view.git = earlier_git_ = git_->state;
  earlier_ = entries_;
}

}  // namespace stage::pack
