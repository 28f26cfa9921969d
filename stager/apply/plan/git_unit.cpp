#include "stager/apply/plan/git_unit.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "stager/apply/plan/git_drafts.h"
#include "stager/apply/plan/git_files.h"
#include "stager/apply/plan/resolve.h"
#include "stager/git/binary.h"
#include "stager/git/connectivity.h"
#include "stager/git/file_kinds.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

// Merges a file that is a list, such as a reflog: the user's lines, then those that only the stage has added.
std::string joined_lines(const GitFile& file) {
  std::string joined = file.in_workspace().value_or("");
  const std::string known = joined + file.in_base().value_or("");
  const std::vector<std::string_view> lines = split(known);
  const std::set<std::string_view> old(lines.begin(), lines.end());
  const std::string staged = file.in_stage().value_or("");
  for (const std::string_view line : split(staged)) {
    if (!old.contains(line)) joined.append(line).append("\n");
  }
  return joined;
}

// Merges one git directory. Each file first goes to the side that changed it, or to the user if both did. Then the
// checkouts and refs are corrected, since a checkout spans several files, and a ref may be loose, packed or in a
// reftable.
class Unit {
 public:
  Unit(StagedRepository& repository, const GitGroups& groups, OnConflict on_conflict, Decisions& decisions)
      : repository_(repository),
        groups_(groups),
        targets_(repository.targets),
        refs_(repository.refs),
        on_conflict_(on_conflict),
        decisions_(decisions),
        drafts_(repository, decisions) {
    std::ranges::copy_if(repository.members, std::back_inserter(members_),
                         [&](const Target* member) { return decisions.selected.contains(member); });
  }

  GitOutcome resolve() {
    require_same_format();
    resolve_each_file();
    for (const Checkout& checkout : repository_.checkouts)
      files_[checkout.name] = indexed_files(repository_, checkout, groups_, decisions_);
    const RefMerge merge(refs_, merge_input());
    for (const Checkout& checkout : repository_.checkouts) {
      if (const RefMerge::Fate* fate = merge.fate_of(checkout.name)) {
        fate->stays ? keep_checkout(*fate) : take_index(checkout);
        if (refs_.uses_reftable()) resolve_tables(merge, checkout.name, fate->stays);
      } else if (!checkout.in_workspace && is_selected(join(checkout.name, "HEAD"))) {
        require_own_branch(merge, checkout);
      }
    }
    if (refs_.uses_reftable() && merge.fate_of("") == nullptr) resolve_tables(merge, "", true);
    if (!refs_.uses_reftable()) resolve_refs(merge);
    require_connectivity();

    GitOutcome outcome = describe_merge(merge, refs_, files_);
    outcome.notes.insert(outcome.notes.end(), notes_.begin(), notes_.end());
    return outcome;
  }

 private:
  std::string name_of(const Target& member) const { return std::string(repository_.name_of(member)); }

  bool is_selected(const std::string& name) const {
    const Target* target = repository_.find(name);
    return target != nullptr && decisions_.selected.contains(target) && !groups_.is_given_up(*target);
  }

  void use_staged(const Target* target) {
    decisions_.resolutions[target] = take_staged(*target, targets_, decisions_.selected);
  }

  void keep_users(const Target* target) { leave_to_user(target, decisions_.resolutions); }

  [[noreturn]] static void refuse(const std::string& reason, std::string remedy) {
    throw Error(reason + "; nothing was applied", std::move(remedy), ExitCode::conflict);
  }

  void require_same_format() const {
    const GitFile list = refs_.file("reftable/tables.list");
    const bool has_loose_refs =
        refs_.file("HEAD").is_staged() && refs_.uses_reftable() &&
        parse_ref(refs_.file("HEAD").in_stage()) != parse_ref(refs_.file("HEAD").in_workspace());
    if (!has_loose_refs && list.in_view().has_value() == list.in_workspace().has_value()) return;
    refuse(fmt::format("the stage and the workspace keep the refs of {} in different formats",
                       printable(repository_.shown())),
           "run git refs migrate on one side, so that both have the same; then apply again");
  }

  void resolve_each_file() {
    std::vector<const Target*> users;
    std::vector<const Target*> lists;
    for (const Target* member : members_) {
      const std::string name = name_of(*member);
      if (groups_.is_given_up(*member)) {
        users.push_back(member);
      } else if (!is_in_git_unit(*member, targets_.snapshot())) {
        continue;
      } else if (is_object_file(name) || stage::name_of(name).starts_with("sharedindex.") || is_reftable_file(name)) {
        // Such a file is named after its contents, so it is only ever added, and never replaced or deleted.
        const bool is_new = member->record != nullptr && !member->present;
        if (is_new && !is_object_cache(name) && !name.ends_with("tables.list")) use_staged(member);
        if (member->record == nullptr || !decisions_.resolutions.of(member).conflict.empty()) users.push_back(member);
      } else if (split_checkout(name).second != "index") {
        const Resolution& resolution = decisions_.resolutions[member] =
            stager::resolve(*member, targets_, decisions_.selected, std::nullopt, OnConflict::stop);
        if (resolution.conflict.empty() && !resolution.merged) continue;
        users.push_back(member);
        const bool is_list = name == "shallow" || split_checkout(name).second.starts_with("logs/");
        if (is_list && member->record != nullptr && member->present) lists.push_back(member);
      }
    }
    for (const Target* member : users) keep_users(member);
    for (const Target* member : lists) {
      const GitFile file = refs_.file(name_of(*member));
      std::string joined = joined_lines(file);
      if (file.in_workspace() && joined != file.in_workspace()) drafts_.try_write(name_of(*member), std::move(joined));
    }
  }

  RefMerge::Input merge_input() const {
    RefMerge::Input input{targets_.snapshot().stage().name()};
    std::vector<std::string_view> paths;
    std::set<std::string> worked_in;
    for (const Target* member : members_) {
      if (groups_.is_given_up(*member)) continue;
      paths.push_back(member->path);
      const auto [checkout, inner] = split_checkout(name_of(*member));
      if (belongs_to_checkout(inner) || inner == "reftable/tables.list") worked_in.insert(checkout);
    }
    for (std::string& name : refs_.candidates(paths)) {
      // A ref that is not selected belongs to a worktree that stays staged.
      const Target* loose = repository_.find(name);
      if (loose != nullptr && !decisions_.selected.contains(loose)) continue;
      const bool is_removed = loose != nullptr && decisions_.resolutions.of(loose).draft;
      if (!is_removed && targets_.snapshot().workspace().directory(join(repository_.directory, name))) {
        input.unwritable.insert(name);
      }
      input.refs.push_back(std::move(name));
    }
    for (const Checkout& checkout : repository_.checkouts) {
      if (!files_.at(checkout.name).stale.empty()) input.unfit.insert(checkout.name);
      if (!checkout.in_workspace && repository_.spared.contains(checkout.name)) {
        const std::string head = refs_.compare(join(checkout.name, "HEAD")).stage.value_or("");
        if (names_object(head) && !commits_only_in_stage(refs_.repository(), {head}).empty()) {
          input.abandoned.push_back(&checkout);
        }
      }
      const bool leaves = !checkout.in_view && is_selected(join(checkout.name, "HEAD"));
      if (!checkout.in_workspace || (leaves && checkout.is_linked()) || checkout.is_bare) continue;
      const bool is_ours = checkout.top && (checkout.in_view || !checkout.is_linked()) &&
                           (repository_.checkouts.size() == 1 || worked_in.contains(checkout.name));
      (is_ours ? input.worked_in : input.not_touched).push_back(&checkout);
    }
    return input;
  }

  void keep_checkout(const RefMerge::Fate& fate) {
    const Checkout& checkout = *fate.checkout;
    for (const Target* member : members_) {
      const auto [owner, inner] = split_checkout(name_of(*member));
      if (owner == checkout.name && belongs_to_checkout(inner)) keep_users(member);
    }
    const auto edit = repository_.edits.find(checkout.name);
    if (edit == repository_.edits.end()) return;
    if (edit->second.is_unfinished && on_conflict_ != OnConflict::workspace) {
      refuse(
          fmt::format("a merge or rebase is under way in the stage, and git has been used in {} too", checkout.shown()),
          "finish or abort it in the stage, then apply again\n"
          "or give it up, with the files that it changed: apply with --on-conflict workspace");
    }
    for (const Target* target : edit->second.unfinished) keep_users(target);
    if (edit->second.is_unfinished) files_[checkout.name].are_all_applied = false;
    if (fate.clashes && leave_switched_files(repository_, fate, groups_, decisions_))
      files_[checkout.name].are_all_applied = false;
    // The checkout keeps the user's index, in which the files that the sparse checkout removed would show as deleted.
    for (const Target* target : edit->second.narrowing) keep_users(target);
    if (!edit->second.narrowing.empty()) {
      notes_.push_back(
          {fmt::format("the stage's sparse checkout is left out, since {} keeps its index", checkout.shown())});
    }
  }

  void take_index(const Checkout& checkout) {
    const std::string name = join(checkout.name, "index");
    if (!is_selected(name) || !refs_.index_change(checkout.name).in_stage) return;
    use_staged(repository_.find(name));
    // The user's git may have expired the shared part of a split index, which the stage still holds.
    const auto index = parse_index(refs_.file(name), drafts_.planned_bytes(name));
    const std::string shared = index && !index->shared_file.empty() ? join(checkout.name, index->shared_file) : "";
    if (!shared.empty() && !drafts_.planned_bytes(shared)) drafts_.write(shared, *refs_.file(shared).in_stage());
  }

  void require_own_branch(const RefMerge& merge, const Checkout& checkout) {
    const std::string branch = branch_in(refs_.compare(join(checkout.name, "HEAD")).stage);
    if (branch.empty() || merge.wanted(branch) == refs_.compare(branch).stage) return;
    refuse(fmt::format("the stage adds a worktree on branch {}, which the workspace has moved or checked out too",
                       printable(short_ref_name(branch))),
           "in the stage, put that worktree on another branch or remove it; then apply again");
  }

  void resolve_refs(const RefMerge& merge) {
    for (const auto& [name, ref] : merge.compared()) {
      const bool stays = merge.wanted(name) != ref.stage;
      if (merge.is_kept(name)) keep_users(repository_.find(name));
      if (stays) keep_users(repository_.find("logs/" + name));
    }
    std::string packed = drafts_.planned_bytes("packed-refs").value_or("");
    const PackedRefs packed_values = parse_packed_refs(packed);
    for (const auto& [name, ref] : merge.compared()) {
      const RefValue wanted = merge.wanted(name);
      RefValue planned = parse_ref(drafts_.planned_bytes(name));
      const bool is_loose = planned.has_value();
      if (!planned && packed_values.contains(name)) planned = packed_values.at(name);
      if (planned != wanted && wanted) {
        drafts_.write(name, *wanted + "\n");
      } else if (planned != wanted) {
        if (is_loose) drafts_.remove(name);
        if (packed_values.contains(name)) drafts_.write("packed-refs", packed = without_packed_ref(packed, name));
      }
    }
    for (const auto& [name, value, log_of] : merge.additions()) {
      drafts_.write(name, value + "\n");
      const auto log = log_of.empty() ? std::nullopt : refs_.file("logs/" + log_of).in_stage();
      if (log) drafts_.write("logs/" + name, refs_.file("logs/" + name).in_workspace().value_or("") + *log);
    }
  }

  // Merges the reftables of one checkout. The stage's new tables are applied in any case: if the stage lives on, as
  // after `apply --at`, its tables.list still names them.
  void resolve_tables(const RefMerge& merge, const std::string& checkout, bool checkout_stays) {
    const std::string directory = join(checkout, "reftable");
    const std::string list = join(directory, "tables.list");
    const auto additions = checkout.empty() ? merge.additions() : std::vector<RefStacks::Addition>();
    if (additions.empty() && !is_selected(list)) return;
    const RefStacks& stacks = refs_.stacks(checkout);
    const auto is_taken = [&](const std::string& name) {
      const Ref ref = stacks.compare(name);
      if (checkout.empty() && name.starts_with("refs/")) return merge.wanted(name) == ref.stage;
      return !checkout_stays && !ref.user_moved();
    };
    if (stacks.is_untouched_by_user() && additions.empty() && std::ranges::all_of(stacks.differing(), is_taken)) {
      for (const Target* member : members_) {
        const bool is_left = member->record == nullptr || name_of(*member) == list;
        if (is_left && parent_of(name_of(*member)) == directory) use_staged(member);
      }
      return;
    }
    if (checkout_stays && !checkout.empty()) return;
    const Reftable table = stacks.merge(is_taken, additions);
    if (table.refs.empty() && table.logs.empty()) return;
    const std::string name = reftable_name(table);
    drafts_.write(join(directory, name), write_reftable(table));
    drafts_.write(list, refs_.file(list).in_workspace().value_or("") + name + "\n");
  }

  bool is_unlisted_table(const std::string& name) const {
    if (!is_reftable_file(name)) return false;
    const std::string list = drafts_.planned_bytes(join(parent_of(name), "tables.list")).value_or("");
    return list.find(stage::name_of(name)) == std::string::npos;
  }

  void require_connectivity() {
    // The check is skipped if the stage changes `alternates`: we never read a directory just because the stage names
    // it.
    if (is_selected("objects/info/alternates") || !refs_.file("HEAD").mtime()) return;
    ConnectivityCheck check(refs_);
    for (const Target* target : targets_.within(repository_.directory)) {
      const std::optional<Draft>& draft = decisions_.resolutions.of(target).draft;
      if (!decisions_.selected.contains(target) || !draft || !draft->move.brings_file()) continue;
      const std::string name = name_of(*target);
      if (is_object_file(name)) check.add_object_file(name);
      if (!ConnectivityCheck::may_name_objects(name) || is_unlisted_table(name)) continue;
      if (const auto bytes = drafts_.planned_bytes(name)) check.add_file(name, *bytes);
    }
    auto [problem, pack] = check.run();
    if (problem) {
      refuse(
          fmt::format("the staged git changes would leave {} damaged ({})", printable(repository_.shown()), *problem),
          fmt::format("repair it in the stage, where git fsck names what is missing\n"
                      "or discard {}, and apply only the files",
                      printable(repository_.shown())));
    }
    for (auto& [name, bytes] : pack) drafts_.write(name, std::move(bytes));
  }

  StagedRepository& repository_;
  const GitGroups& groups_;
  Targets& targets_;
  Refs& refs_;
  const OnConflict on_conflict_;
  Decisions& decisions_;
  GitDrafts drafts_;
  std::vector<const Target*> members_;         // the members that are selected
  std::map<std::string, IndexedFiles> files_;  // by checkout
  std::vector<GitNote> notes_;
};

}  // namespace

GitOutcome resolve_git_unit(StagedRepository& repository, const GitGroups& groups, OnConflict on_conflict,
                            Decisions& decisions) {
  return Unit(repository, groups, on_conflict, decisions).resolve();
}

}  // namespace stage::stager
