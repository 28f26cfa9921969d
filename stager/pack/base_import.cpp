#include "stager/pack/base_import.h"

#include "stager/pin/pin.h"

namespace stage::pack {
namespace {

using layer::PinnedEntry;
using stager::BaseDraft;

// The base stores its files under their paths, among them real symlinks of the commit's, which must not be followed.
void provide_directory(BaseDraft& draft, const std::string& path, uint32_t permissions = 0755) {
  if (path.empty()) return;
  provide_directory(draft, std::string(parent_of(path)));
  const std::string place = draft.place_for(path);
  if (struct stat status{}; lstat(place.c_str(), &status) == 0 && !S_ISDIR(status.st_mode)) remove_tree(place);
  const PinnedEntry* old = draft.find(path);
  if (old == nullptr || !old->is_directory()) draft.put(path, BaseDraft::new_entry(S_IFDIR | permissions));
}

// False if the base has that already.
bool lay_over(BaseDraft& draft, const std::string& path, const BaseEntry& wanted, const Arrival& arrival) {
  const PinnedEntry* old = draft.find(path);
  if (wanted.type == Type::none) {
    // A directory that the receiver has too is one with the stage's, and must keep its repositories.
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
  // The two sides may have different umasks, which is no change of anyone's.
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
  // The sender was on that branch, as the receiver may be: to `land` it is not the stage's own.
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
