#include "stager/git/ref_merge.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

std::string_view last_line(std::string_view text) {
  return text.substr(text.rfind('\n', text.size() - std::min<size_t>(text.size(), 2)) + 1);
}

std::string head_of(const Checkout& checkout) {
  return join(checkout.name, "HEAD");
}

}  // namespace

RefMerge::RefMerge(Refs& refs, const Input& input) : refs_(refs), stage_name_(input.stage_name) {
  for (const std::string& name : input.refs) compared_.emplace(name, refs.compare(name));
  for (const auto& [name, moved] : compared_) {
    if (moved.diverged() || (moved.stage_moved() && input.unwritable.contains(name))) kept_.insert(name);
  }

  for (const Checkout* checkout : input.not_touched) keep(fates_.emplace_back(start_fate(*checkout)));
  for (const Checkout* checkout : input.worked_in) fates_.push_back(start_fate(*checkout));
  // Repeat until nothing changes: a checkout that stays keeps its branch from moving, which can force another checkout
  // to stay too.
  for (size_t known = SIZE_MAX; std::exchange(known, kept_.size() + in_use_.size()) != kept_.size() + in_use_.size();) {
    for (const auto& [name, moved] : compared_) {
      if (moved.stage_moved() && !moved.user && !has_room(name)) kept_.insert(name);
    }
    for (Fate& fate : fates_) {
      if (fate.stays || (!input.unfit.contains(fate.checkout->name) && !must_stay(fate))) continue;
      keep(fate);
      fate.clashes = stage_changed(fate);
    }
  }

  for (const std::string& name : kept_) set_aside(name, short_ref_name(name), compared_.at(name));
  for (const Checkout* checkout : input.abandoned) {
    set_aside(head_of(*checkout), head_of(*checkout), ref(head_of(*checkout)));
  }
  for (Fate& fate : fates_) {
    const std::string name = head_of(*fate.checkout);
    const Ref head = ref(name);
    const RefValue& value = !fate.stays && head.stage_moved() ? head.stage : head.user;
    fate.after = {branch_in(value), branch_in(value).empty() ? value : wanted(branch_in(value))};
    if (fate.stays && head.stage_moved()) {
      set_aside(name, fate.checkout->top == "" ? "HEAD" : name, {head.base, head.stage, fate.before.commit});
    }
  }
}

Ref RefMerge::ref(const std::string& name) const {
  const auto known = compared_.find(name);
  return known != compared_.end() ? known->second : name.empty() ? Ref() : refs_.compare(name);
}

RefValue RefMerge::wanted(const std::string& name) const {
  const auto known = compared_.find(name);
  if (known == compared_.end()) return refs_.users(name);
  return known->second.stage_moved() && !is_kept(name) ? known->second.stage : known->second.user;
}

const RefMerge::Fate* RefMerge::fate_of(std::string_view checkout) const {
  const auto found = std::ranges::find_if(fates_, [&](const Fate& fate) { return fate.checkout->name == checkout; });
  return found == fates_.end() ? nullptr : &*found;
}

RefMerge::Fate RefMerge::start_fate(const Checkout& checkout) const {
  const Ref head = ref(head_of(checkout));
  const std::string branch = branch_in(head.stage);
  return {.checkout = &checkout,
          .user_switched = head.user_moved() && branch_in(head.user) != branch_in(head.base),
          .before = users_head(refs_, checkout),
          .staged = {branch, branch.empty() ? head.stage : ref(branch).stage}};
}

// True if both sides have added to HEAD's reflog and ended in different places. If the stage has no HEAD of its own,
// its view has followed the user's, and the reflogs are the only sign that both sides moved it.
bool RefMerge::both_logged_moves(const Fate& fate) const {
  if (refs_.file(head_of(*fate.checkout)).is_staged()) return false;
  const GitFile log = refs_.file(join(fate.checkout->name, "logs/HEAD"));
  const auto old = log.in_base();
  const auto staged = log.in_stage();
  const auto users = log.in_workspace();
  if (!old || !staged || !users || last_line(*staged) == last_line(*old) || last_line(*users) == last_line(*old)) {
    return false;
  }
  // It is no clash if the user has come back to where the stage started, and the stage's log ends at its commit.
  return last_logged(*users) != last_logged(*old) || last_logged(*staged) != fate.staged.commit;
}

// The agent runs `git switch -c fix; git add a`, and the user then commits the same a on main. Their indexes agree and
// the stage has no copy of main, so only the reflog shows that the user has committed.
bool RefMerge::would_leave_users_commit(const Fate& fate) const {
  const auto log = refs_.file(join(fate.checkout->name, "logs/HEAD")).in_base();
  const RefValue then = log ? last_logged(*log) : RefValue();
  return then && fate.before.commit && then != fate.before.commit &&
         !refs_.contains(fate.staged.commit, fate.before.commit);
}

bool RefMerge::stage_changed(const Fate& fate) const {
  return ref(head_of(*fate.checkout)).stage_moved() || ref(fate.staged.branch).stage_moved() ||
         refs_.index_change(fate.checkout->name).in_stage;
}

bool RefMerge::must_stay(const Fate& fate) const {
  const Ref head = ref(head_of(*fate.checkout));
  if (!head.stage || kept_.contains(fate.staged.branch) || both_logged_moves(fate)) return true;
  if (head.user_moved() || ref(fate.before.branch).user_moved() || ref(fate.staged.branch).user_moved()) return true;
  if (head.stage_moved() && (in_use_.contains(fate.staged.branch) || would_leave_users_commit(fate))) return true;
  // If only the user has changed the index, it can stay as it is, unless the stage moves HEAD or its commit.
  const IndexChange index = refs_.index_change(fate.checkout->name);
  if (!index.in_workspace || (!index.in_stage && !head.stage_moved() && fate.staged.commit == fate.before.commit))
    return false;
  // The user's index may differ only because it has followed commits that the stage has too, as after `fork next;
  // apply; -s next apply`. The stage's index can then replace it.
  return !index.in_stage || fate.staged.commit == fate.before.commit ||
         !refs_.contains(fate.staged.commit, fate.before.commit) ||
         !uncommitted_in_index(refs_.repository(), GitSide::workspace, fate.checkout->name).empty();
}

// Makes a checkout stay as the user has it. Its branch must then stay too, to match the index, and so must a branch
// that a rebase under way will move when it ends.
void RefMerge::keep(Fate& fate) {
  fate.stays = true;
  std::vector<std::string> branches{fate.before.branch};
  for (const char* file : {"rebase-merge/head-name", "rebase-apply/head-name"}) {
    branches.push_back(parse_ref(refs_.file(join(fate.checkout->name, file)).in_workspace()).value_or(""));
  }
  for (const std::string& branch : branches) {
    if (branch.empty()) continue;
    in_use_.insert(branch);
    if (compared_.contains(branch) && compared_.at(branch).stage_moved()) kept_.insert(branch);
  }
}

bool RefMerge::has_room(const std::string& name) const {
  const auto is_near = [&](const RefStacks::Addition& added) {
    return is_within(added.name, name) || is_within(name, added.name);
  };
  const auto remains = [&](const std::string& other) { return wanted(other).has_value(); };
  return std::ranges::none_of(refs_.users_in_the_way(name), remains) && std::ranges::none_of(additions_, is_near);
}

void RefMerge::set_aside(const std::string& name, const std::string& shown, const Ref& ref) {
  const bool is_stash = name == "refs/stash";
  if (!names_object(ref.stage.value_or(""))) return;
  if (name.starts_with("refs/tags/") ? ref.user == ref.stage : refs_.contains(ref.user, ref.stage)) return;

  const auto with_suffix = [&](const std::string& commit) {
    std::string flat = shown;
    std::ranges::replace(flat, '/', '-');
    return fmt::format("refs/stage/{}/{}-{:08x}", stage_name_, flat, hash64(commit) & 0xffffffff);
  };
  std::string at = fmt::format("refs/stage/{}/{}", stage_name_, shown);
  if (!has_room(at)) at = with_suffix(*ref.stage);
  if (!has_room(at)) {
    throw Error(fmt::format("another ref is in the way of {}; nothing was applied", printable(at)),
                "rename or delete it, then apply again", ExitCode::conflict);
  }
  const RefValue earlier = refs_.users(at);
  if (earlier && !refs_.contains(ref.stage, earlier)) additions_.push_back({with_suffix(*earlier), *earlier});
  // A stash needs its reflog copied too, since all stashes but the newest exist only there.
  additions_.push_back({at, *ref.stage, is_stash ? name : ""});
  asides_.push_back({name, at, *ref.stage});
}

}  // namespace stage::stager
