// How a checkout becomes held. releasing.cpp has how it comes to follow the workspace again.

#include "stager/git/view/checkouts.h"

#include <algorithm>
#include <sstream>

namespace stage::stager {
namespace {

using Copies = std::vector<layer::Holder::Copy>;

// These files are held along with HEAD and the index, but a change to one of them alone does not start a hold.
constexpr std::array<std::string_view, 18> kSideNames{
    "logs/HEAD",           "ORIG_HEAD",    "AUTO_MERGE",      "REBASE_HEAD",         "MERGE_MSG",
    "MERGE_MODE",          "MERGE_RR",     "MERGE_AUTOSTASH", "SQUASH_MSG",          "BISECT_LOG",
    "BISECT_TERMS",        "BISECT_NAMES", "BISECT_HEAD",     "BISECT_EXPECTED_REV", "BISECT_ANCESTORS_OK",
    "BISECT_FIRST_PARENT", "refs/bisect",  "refs/rewritten"};

// Returns the paths that are held with a checkout, except its branch and the shared file of a split index.
std::vector<std::string> members_of(const CheckoutPaths& checkout) {
  std::vector<std::string> roots{checkout.own("HEAD"), checkout.own("index"), checkout.own("reftable")};
  for (const std::string_view name : kOperationNames) roots.push_back(checkout.own(name));
  for (const std::string_view name : kSideNames) roots.push_back(checkout.own(name));
  return roots;
}

// Returns the workspace paths to hide for a held checkout. They include the user's lock files, which must not block a
// git that works on the stage's copies.
PathSet masks_of(const CheckoutPaths& checkout, const std::vector<std::string>& branches) {
  const std::vector<std::string> members = members_of(checkout);
  PathSet masks(members.begin(), members.end());
  masks.insert({checkout.own("HEAD.lock"), checkout.own("index.lock")});
  for (const std::string& name : branches)
    masks.insert({checkout.shared(name), checkout.shared(name + ".lock"), checkout.shared("logs/" + name)});
  return masks;
}

// Reads a reftable directory into `moment`. It tries again if the list names a table that is missing, since the user's
// git may compact the tables while we read.
void remember_reftable(const std::string& stack, Moment& moment) {
  constexpr int kMostTries = 5;
  const auto find = [&](std::string_view name) {
    const std::vector<Moment::File>& files = moment.files_at(stack);
    const auto found = std::ranges::find(files, join(stack, name), &Moment::File::path);
    return found == files.end() ? nullptr : &*found;
  };
  for (int tries = 1; tries < kMostTries; ++tries) {
    const Moment::File* list = find("tables.list");
    std::istringstream names(list != nullptr ? list->read() : "");
    bool is_whole = true;
    for (std::string name; std::getline(names, name);) is_whole = is_whole && find(name) != nullptr;
    if (is_whole) return;
    moment.forget(stack);
  }
}

}  // namespace

void HeldCheckouts::add_masks(PathSet& masks) const {
  for (const auto& [checkout, held] : held_) masks.insert(held.masks.begin(), held.masks.end());
}

PathSet HeldCheckouts::held_branches() const {
  PathSet names;
  for (const auto& [checkout, held] : held_) names.insert(held.branches.begin(), held.branches.end());
  return names;
}

// Returns the checkouts that must be held together with this one. With a reftable that is all of them, since their
// branches share one set of tables.
std::vector<CheckoutPaths> HeldCheckouts::group_of(const CheckoutPaths& checkout) const {
  if (!files_.has_reftable(repository_)) return {checkout};
  std::vector<CheckoutPaths> group = files_.checkouts_of(repository_);
  // Skip a worktree that the user's `git worktree add` is still making: it is locked, and has no index yet.
  std::erase_if(group, [&](const CheckoutPaths& member) {
    return member != checkout && !is_held(member) && !files_.workspace().stat(member.own("index")) &&
           files_.workspace().stat(member.own("locked"));
  });
  return group;
}

std::vector<CheckoutPaths> HeldCheckouts::checkouts_changed_by(const GitPlace& place) const {
  const std::string& name = place.name;
  const auto is_under = [&](std::string_view root) { return is_within(name, root); };
  if (name == "HEAD" || name == "index" || name == "reftable/tables.list" ||
      std::ranges::any_of(kOperationNames, is_under)) {
    return {place.checkout};
  }
  if (!name.starts_with("refs/heads/")) return {};
  std::vector<CheckoutPaths> checkouts = files_.checkouts_of(repository_);
  std::erase_if(checkouts, [&](const CheckoutPaths& checkout) {
    return std::ranges::count(state_.branches(checkout, files_.in_view(checkout.own("HEAD"))), name) == 0;
  });
  return checkouts;
}

std::optional<std::string> HeldCheckouts::head_at(const CheckoutPaths& checkout, Moment& moment) const {
  const std::string path = checkout.own("HEAD");
  return files_.is_staged(path) ? files_.in_view(path) : moment.read(path);
}

void HeldCheckouts::remember(const CheckoutPaths& checkout, Moment& moment) {
  for (const CheckoutPaths& member : group_of(checkout)) {
    // Read the branch before the index. A commit writes them in that order too, so the index that we get is never older
    // than the branch.
    for (const std::string& name : state_.branches(member, head_at(member, moment))) {
      if (moment.file(member.shared(name)) == nullptr) moment.files_at(member.shared("packed-refs"));
      moment.files_at(member.shared("logs/" + name));
    }
    remember_reftable(member.own("reftable"), moment);
    if (files_.has_reftable(repository_)) moment.files_at(member.own("reftable/tables.list"));
    for (const std::string& root : members_of(member)) moment.files_at(root);
  }
}

void HeldCheckouts::add_copies(const std::string& root, Moment& moment, Copies& copies) const {
  for (const Moment::File& file : moment.files_at(root)) {
    if (!file.path.ends_with(".lock") && files_.follows_workspace(file.path)) copies.push_back(file.copy());
  }
}

// Adds the copies that hold a branch and its reflog. A packed branch gets a loose file, since the user's git may
// rewrite packed-refs at any time.
void HeldCheckouts::add_branch(const CheckoutPaths& checkout, const std::string& name, Moment& moment,
                               Copies& copies) const {
  const std::string path = checkout.shared(name);
  const std::string packed = checkout.shared("packed-refs");
  add_copies(checkout.shared("logs/" + name), moment, copies);
  if (!files_.follows_workspace(path) || state_.is_ref_changed(checkout, name)) return;
  if (moment.file(path) != nullptr) return add_copies(path, moment, copies);
  if (files_.is_staged(packed)) return;
  if (auto value = packed_ref_in(moment.read(packed), name))
    copies.push_back(made_up_file(files_.workspace(), path, std::move(*value)).copy());
}

void HeldCheckouts::hold(const CheckoutPaths& checkout, Moment& moment, const std::optional<std::string>& next_head) {
  for (const CheckoutPaths& member : group_of(checkout))
    hold_one(member, moment, member == checkout ? next_head : std::nullopt);
}

void HeldCheckouts::hold_one(const CheckoutPaths& checkout, Moment& moment,
                             const std::optional<std::string>& next_head) {
  const auto head = head_at(checkout, moment);
  if (!head) return;
  std::vector<std::string> branches = state_.branches(checkout, head);
  if (next_head) std::ranges::copy(state_.branches(checkout, next_head), std::back_inserter(branches));
  std::ranges::sort(branches);
  branches.erase(std::unique(branches.begin(), branches.end()), branches.end());

  Copies copies;
  std::vector<std::string> roots = members_of(checkout);
  if (!is_held(checkout)) {
    for (const std::string& root : roots) add_copies(root, moment, copies);
    const std::string path = checkout.own("index");
    const Moment::File* index = moment.file(path);
    const auto base = files_.base(path);
    // Another git in the view may have staged a refresh of a later index than the one in `moment`. Replace that, so
    // that the index matches HEAD.
    if (index != nullptr && base && !(base->text && base->version.untouched_in(index->version)) &&
        !state_.is_index_changed(checkout)) {
      copies.push_back(index->copy());
    }
    for (const std::string& shared :
         std::set{state_.summary_of(checkout, index).shared_file,
                  files_.is_staged(path) ? state_.summary_in_view(checkout, path).shared_file : ""}) {
      if (!shared.empty()) add_copies(roots.emplace_back(checkout.own(shared)), moment, copies);
    }
  }
  const PathSet held_already = held_branches();
  for (const std::string& name : branches) {
    if (!held_already.contains(name)) add_branch(checkout, name, moment, copies);
    roots.insert(roots.end(), {checkout.shared(name), checkout.shared("logs/" + name)});
    if (!files_.record(checkout.shared(name))) roots.push_back(checkout.shared("packed-refs"));
  }
  std::vector<std::string> staged;
  for (const std::string& root : roots) {
    for (std::string& path : files_.staged_files(root)) {
      const bool is_replaced = std::ranges::count(copies, path, &layer::Holder::Copy::path) != 0;
      if (!is_replaced && !path.ends_with(".lock")) staged.push_back(std::move(path));
    }
  }
  files_.holder().hold(copies, staged);
  held_[checkout] = {masks_of(checkout, branches), branches};
}

bool HeldCheckouts::prepare_refresh(const CheckoutPaths& checkout, const std::string& source, Moment& moment) {
  const std::string path = checkout.own("index");
  const Moment::File* index = moment.file(path);
  const CheckoutState::IndexSummary before = state_.summary_of(checkout, index);
  if (state_.summary_in_view(checkout, source).rows != before.rows) return false;
  // The writer saw no index. If the user has made one since, it must not become the base of this empty one, so this
  // counts as a real change.
  if (index == nullptr) return !files_.workspace().stat(path);

  Copies copies;
  const auto base = files_.base(path);
  if (base && base->text && base->version.untouched_in(index->version)) {
    // The base is right already. Set kHeld, so that catch_up() does not drop it before the rename.
    files_.holder().hold({}, {path});
    return true;
  }
  copies.push_back(index->copy());
  if (!before.shared_file.empty()) add_copies(checkout.own(before.shared_file), moment, copies);
  files_.holder().hold(copies, {});
  return true;
}

void HeldCheckouts::load() {
  forget();
  Moment now(files_.workspace());
  for (const CheckoutPaths& checkout : files_.checkouts_of(repository_)) {
    const auto head = files_.record(checkout.own("HEAD"));
    if (!head || !head->owns(layer::kHeld)) continue;
    const std::vector<std::string> branches = state_.branches(checkout, files_.in_view(checkout.own("HEAD")));

    // A verb may have applied or discarded some of the checkout's files, which must then be copied again. But an unborn
    // branch has no file on purpose; it is told apart by having no reflog.
    Copies copies;
    const bool has_history =
        files_.is_staged(checkout.own("logs/HEAD")) || !files_.workspace().stat(checkout.own("logs/HEAD"));
    const auto has_staged_packed_value = [&](const std::string& name) {
      const std::string packed = checkout.shared("packed-refs");
      return files_.is_staged(packed) && packed_ref_in(files_.in_view(packed), name);
    };
    bool is_born = branches.empty();
    for (const std::string& name : branches) {
      const bool is_staged = files_.is_staged(checkout.shared(name));
      const bool was_born = has_history || files_.is_staged(checkout.shared("logs/" + name));
      if (!is_staged && was_born && !has_staged_packed_value(name)) add_branch(checkout, name, now, copies);
      is_born = is_born || is_staged || was_born;
    }
    const bool has_reftable = files_.has_reftable(repository_);
    if (has_reftable && !files_.is_staged(checkout.own("reftable/tables.list"))) {
      add_copies(checkout.own("reftable"), now, copies);
    }
    if (is_born && (!has_reftable || !copies.empty())) add_copies(checkout.own("index"), now, copies);
    files_.holder().hold(copies, {});
    held_[checkout] = {masks_of(checkout, branches), branches};
  }
}

}  // namespace stage::stager
