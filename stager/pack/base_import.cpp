#include "stager/pack/base_import.h"

#include "stager/pin/pin.h"

namespace stage::pack {
namespace {

using layer::PinnedEntry;
using stager::BaseDraft;

// Makes sure that the base has a directory at `path`. The base stores its files under their own paths, so a symlink of
// the commit's may be in the way; it is removed, and never followed.
void provide_directory(BaseDraft& draft, const std::string& path, uint32_t permissions = 0755) {
  if (path.empty()) return;
  provide_directory(draft, std::string(parent_of(path)));
  const std::string place = draft.place_for(path);
  if (struct stat status{}; lstat(place.c_str(), &status) == 0 && !S_ISDIR(status.st_mode)) remove_tree(place);
  const PinnedEntry* old = draft.find(path);
  if (old == nullptr || !old->is_directory()) draft.put(path, BaseDraft::new_entry(S_IFDIR | permissions));
}

// Gives the base the sender's entry at one path. Returns false if that changes no file.
bool lay_over(BaseDraft& draft, const std::string& path, const BaseEntry& wanted, const Arrival& arrival) {
  const PinnedEntry* old = draft.find(path);
  if (wanted.type == Type::none) {
    // Never delete a directory of the receiver's. It merges with the stage's of that name, and may hold repositories.
    if (old == nullptr || old->is_directory()) return false;
    draft.erase(path);
    return true;
  }
  if (wanted.type == Type::directory) {
    provide_directory(draft, path, wanted.mode);
    return false;
  }
  if (wanted.type == Type::symlink && old != nullptr && old->target == wanted.target) return false;
  const uint32_t old_mode = old != nullptr ? old->version.attributes.mode : 0;
  provide_directory(draft, std::string(parent_of(path)));
  if (wanted.type == Type::symlink) {
    PinnedEntry entry = BaseDraft::new_entry(S_IFLNK | ACCESSPERMS, wanted.target.size());
    entry.target = wanted.target;
    draft.put(path, std::move(entry));
    return true;
  }
  // Keep the receiver's mode unless the execute bit differs: the two sides may just have different umasks.
  const bool keeps_mode = S_ISREG(old_mode) && (old_mode & S_IXUSR) == (wanted.mode & S_IXUSR);
  const layer::Content content = arrival.file(wanted.sha256);
  PinnedEntry entry = BaseDraft::new_entry(keeps_mode ? old_mode : S_IFREG | wanted.mode, content.size);
  draft.store_copy(path, content, entry);
  draft.put(path, std::move(entry));
  return true;
}

}  // namespace

std::unique_ptr<BaseDraft> import_base(const store::Stage& stage, const Base& base, const Arrival& arrival,
                                       std::vector<std::string>& differing) {
  stager::PinRequest request;
  if (!base.commit.empty()) request.commit = base.commit;
  if (request.commit && !base.branch.empty() && !arrival.objects.is_in_the_way(base.branch))
    request.branch = relative_to(base.branch, "refs/heads");
  auto draft = stager::pin_workspace(stage, request);
  // The sender did not make this branch but was on it, as the receiver may be. So `land` must not take it for the
  // stage's own.
  if (!base.has_made_branch) draft->info().branch.clear();
  differing.clear();
  for (const auto& [path, entry] : base.entries) {
    if (is_within(path, ".git") || !entry.is_known()) continue;
    if (lay_over(*draft, path, entry, arrival)) differing.push_back(path);
  }
  draft->publish();
  return draft;
}

}  // namespace stage::pack
