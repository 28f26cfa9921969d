#include "stager/apply/plan/git_groups.h"

#include <algorithm>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/file_kinds.h"

namespace stage::stager {
namespace {

void append(std::vector<const Target*>& to, const std::vector<const Target*>& targets) {
  std::ranges::copy_if(targets, std::back_inserter(to), [](const Target* target) { return target != nullptr; });
}

bool both_have_directory(const layer::Snapshot& snapshot, const std::string& path) {
  if (!snapshot.workspace().directory(path)) return false;
  const layer::Record* staged = snapshot.state().find(path);
  return staged != nullptr ? staged->is_directory() : shows_workspace(snapshot.state(), path);
}

// True for the `.git` file of a linked worktree or a submodule, if the stage adds or removes it.
bool is_attached_or_detached(const Target& target) {
  if (stage::name_of(target.path) != ".git") return false;
  const bool had_file = target.present && !target.had_directory();
  return had_file != (target.record != nullptr && !target.gets_directory());
}

// True for the HEAD of a bare repository that the stage creates or deletes, together with its directory.
bool is_head_of_bare_repository(const Target& target, Targets& targets) {
  const Target* directory = target.parent;
  if (stage::name_of(target.path) != "HEAD" || directory == nullptr || is_in_git(target.path)) return false;
  return directory->had_directory() != directory->gets_directory() &&
         targets.find(join(directory->path, "objects")) != nullptr &&
         targets.find(join(directory->path, "refs")) != nullptr;
}

// True for the files that refs and indexes depend on. If a guard holds one back, the repository's whole state waits.
bool is_needed_by_refs(std::string_view name) {
  const std::string inner = split_checkout(name).second;
  return is_operation_state(inner) || is_within(name, "objects") || is_within(name, "refs") || is_reftable_file(name) ||
         inner == "HEAD" || inner == "index" || inner.starts_with("sharedindex.") || name == "packed-refs";
}

}  // namespace

bool GitGroup::has_selected_part(const TargetSet& selected) const {
  return std::ranges::any_of(parts, [&](const Target* part) { return selected.contains(part) && counts(*part); });
}

StagedRepository::StagedRepository(Targets& volume, std::string path)
    : targets(volume),
      directory(std::move(path)),
      is_merged(both_have_directory(volume.snapshot(), directory)),
      refs(volume.snapshot(), directory),
      checkouts(checkouts_of(volume.snapshot(), directory)) {}

GitGroups::GitGroups(std::vector<Targets*> volumes) : volumes_(std::move(volumes)) {
  for (const Target* target : work_tree().all()) {
    const std::string top(parent_of(target->path));
    if (is_attached_or_detached(*target) && !top.empty()) attachment_at(top, "the checkout in " + printable(top));
    if (is_head_of_bare_repository(*target, work_tree())) {
      attachment_at(top, "the repository " + printable(top)).parts = work_tree().within(top);
    }
  }
  for (Targets* targets : volumes_) find_repositories(*targets);
  for (StagedRepository& repository : repositories_) group_repository(repository);
  for (StagedRepository& repository : repositories_) {
    all_.push_back(&repository.state);
    for (const Checkout& checkout : repository.checkouts) link_submodules(repository, checkout);
  }
  for (auto& [top, group] : attachments_) all_.push_back(&group);
}

Targets& GitGroups::volume_of(const Target& target) const {
  return **std::ranges::find_if(volumes_, [&](Targets* targets) { return targets->find(target.path) == &target; });
}

bool GitGroups::is_in_git(const Target& target) const {
  return outer_git_directory(volume_of(target).volume(), target.path).has_value();
}

std::vector<const Target*> GitGroups::files_at(const Checkout& checkout, const IndexRow& row) const {
  if (!checkout.top || row.path.size() < (row.is_directory() ? 2U : 1U)) return {};
  const std::string path = join(*checkout.top, row.path.substr(0, row.path.size() - (row.is_directory() ? 1 : 0)));
  if (row.is_directory()) return work_tree().within(path);
  const Target* target = work_tree().find(path);
  return target != nullptr ? std::vector{target} : std::vector<const Target*>();
}

void GitGroups::find_repositories(Targets& targets) {
  std::map<std::string, std::vector<const Target*>> members;
  for (const Target* target : targets.all()) {
    const auto directory = git_directory_of(targets.snapshot(), target->path);
    const bool is_gitfile = directory == target->path && !target->had_directory() && !target->gets_directory();
    if (directory && !is_gitfile) members[*directory].push_back(target);
  }
  for (auto& [directory, inside] : members) repositories_.emplace_back(targets, directory).members = std::move(inside);
}

GitGroup& GitGroups::attachment_at(const std::string& top, std::string what) {
  const auto [found, is_new] = attachments_.try_emplace(top);
  GitGroup& group = found->second;
  group.what = std::move(what);
  if (const Target* gitfile = work_tree().find(join(top, ".git")); is_new && gitfile != nullptr) {
    group.discarded_with = group.parts = work_tree().within(top);
  }
  return group;
}

void GitGroups::group_repository(StagedRepository& repository) {
  // A submodule inside a worktree whose changes are given up is given up too.
  if (is_given_up(*repository.members.front())) return;
  GitGroup& state = repository.state;
  const bool existed = repository.checkouts.front().in_workspace;
  const char* change = repository.is_merged ? "the work in " : existed ? "the removal of " : "the new repository ";
  state.what = change + printable(repository.shown());
  std::unordered_set<const Target*> taken;
  for (const Checkout& checkout : repository.checkouts) {
    if (repository.is_merged && checkout.is_linked()) group_worktree(repository, checkout, taken);
  }
  for (const Target* member : repository.members) {
    const bool is_lock = member->path.ends_with(".lock") && (repository.is_merged || member->record != nullptr);
    if (is_lock || is_given_up(*member)) continue;
    const bool is_state = is_in_git_unit(*member, repository.targets.snapshot()) ||
                          (!taken.contains(member) && is_needed_by_refs(repository.name_of(*member)));
    if (repository.is_merged && !is_state) continue;
    state.discarded_with.push_back(member);
    // A new directory is no part of this group: it is applied with its contents, which may belong to another.
    if (!taken.contains(member) && (GitGroup::counts(*member) || member->present)) state.parts.push_back(member);
  }
  for (const Checkout& checkout : repository.checkouts) {
    const bool is_own = !repository.is_merged || (checkout.in_workspace && checkout.in_view);
    if (is_own && checkout.top) group_index(repository, checkout);
  }
  group_submodule(repository);
}

void GitGroups::group_worktree(StagedRepository& repository, const Checkout& checkout,
                               std::unordered_set<const Target*>& taken) {
  const std::string directory = join(repository.directory, checkout.name);
  const std::vector<const Target*> own = repository.targets.within(directory);
  if (own.empty()) return;
  const Target* gitfile = checkout.top ? work_tree().find(join(*checkout.top, ".git")) : nullptr;
  const bool only_one_side = checkout.in_view != checkout.in_workspace;
  const bool was_unseen = !checkout.in_view && gitfile == nullptr && checkout.is_on_disk();
  const bool has_no_files = !checkout.in_workspace && !checkout.top && !checkout.is_on_disk();
  if (was_unseen || has_no_files || (!only_one_side && !checkout.top)) {
    if (only_one_side) repository.spared.insert(checkout.name);
    given_up_.insert(own.begin(), own.end());
    append(repository.state.parts, own);
    append(repository.state.discarded_with, own);
    return;
  }
  if (!only_one_side && (gitfile == nullptr || !is_attached_or_detached(*gitfile))) return;

  const std::string place = printable(checkout.top.value_or(checkout.location));
  GitGroup& group = attachment_at(gitfile != nullptr ? *checkout.top : directory, "the worktree in " + place);
  group.needed_groups.push_back(&repository.state);
  repository.state.discarded_groups.push_back(&group);
  // If both sides have the worktree, the stage ran `git worktree move`, which changes only the `gitdir` file.
  const std::vector<const Target*> parts =
      only_one_side ? own : std::vector{repository.find(join(checkout.name, "gitdir"))};
  append(group.parts, parts);
  append(group.discarded_with, parts);
  taken.insert(parts.begin(), parts.end());
  if (!only_one_side) return;

  // The worktree's branch is created or deleted with it. If the branch shares a file with other refs, as in packed-refs
  // or a reftable, all refs wait for the worktree.
  if (repository.find("packed-refs") != nullptr || repository.find("reftable/tables.list") != nullptr) {
    repository.state.needed_groups.push_back(&group);
  }
  const GitFile head = repository.refs.file(join(checkout.name, "HEAD"));
  const std::string branch = branch_in(parse_ref(checkout.in_view ? head.in_stage() : head.in_workspace()));
  const Target* ref = branch.empty() ? nullptr : repository.find(branch);
  if (ref == nullptr) return;
  if (parse_ref(repository.refs.file("HEAD").in_view()) == "ref: " + branch) {
    repository.state.needed_groups.push_back(&group);
  } else if (checkout.in_view || ref->record == nullptr) {
    const std::vector<const Target*> files{repository.find(branch), repository.find("logs/" + branch)};
    append(group.parts, files);
    taken.insert(files.begin(), files.end());
  }
}

// A submodule's git directory lies in another, as .git/modules/NAME.
void GitGroups::group_submodule(StagedRepository& repository) {
  const std::optional<std::string>& top = repository.checkouts.front().top;
  const auto found = top ? attachments_.find(*top) : attachments_.end();
  const auto outer = git_directory_of(repository.targets.snapshot(), parent_of(repository.directory));
  if (found == attachments_.end() || !outer || *outer == repository.directory) return;
  GitGroup& group = found->second;
  group.what = "the submodule " + printable(*top);
  append(group.parts, {repository.find("config"), repository.targets.find(join(*outer, "config"))});
  for (std::string_view above = *top; !above.empty();) {
    above = parent_of(above);
    if (const Target* list = work_tree().find(join(above, ".gitmodules"))) {
      group.parts.push_back(list);
      group.discarded_with.push_back(list);
      break;
    }
  }
  group.needed_groups.push_back(&repository.state);
  repository.state.needed_groups.push_back(&group);
  group.discarded_groups.push_back(&repository.state);
  repository.state.discarded_groups.push_back(&group);
}

void GitGroups::group_index(StagedRepository& repository, const Checkout& checkout) {
  IndexEdit& edit = repository.edits[checkout.name];
  const std::string name = join(checkout.name, "index");
  if (const Target* target = repository.find(name); target != nullptr && target->record != nullptr) {
    const GitFile file = repository.refs.file(name);
    auto old = file.in_base();
    if (!old && file.base() != nullptr) old = file.in_workspace();
    const std::vector<IndexRow> before = parse_index(file, old).value_or(Index()).rows;
    const std::vector<IndexRow> after = parse_index(file, file.in_stage()).value_or(Index()).rows;
    std::ranges::set_difference(before, after, std::back_inserter(edit.removed));
    std::ranges::set_difference(after, before, std::back_inserter(edit.added));
  }
  std::vector<const Target*> files;
  for (const auto* rows : {&edit.removed, &edit.added}) {
    for (const IndexRow& row : *rows) append(files, files_at(checkout, row));
  }
  edit.is_unfinished = std::ranges::any_of(repository.members, [&](const Target* member) {
    const auto [owner, inner] = split_checkout(repository.name_of(*member));
    return member->record != nullptr && owner == checkout.name && is_operation_state(inner);
  });
  if (edit.is_unfinished) {
    edit.unfinished = files;
    repository.state.what = "the merge or rebase under way, with " + repository.state.what + ",";
  }
  // A new clone is applied together with its files. After `git init` in an existing project, the files can be applied
  // without the repository.
  const Target* top = work_tree().find(*checkout.top);
  const bool is_clone = !repository.is_merged && top != nullptr && !top->present;
  if (!repository.is_merged && top != nullptr && top->record == nullptr) {
    append(repository.state.parts, work_tree().within(top->path));
  }
  append(edit.is_unfinished || is_clone ? repository.state.parts : repository.state.needs, files);
  if (repository.is_merged) group_sparse(repository, checkout);
}

void GitGroups::group_sparse(StagedRepository& repository, const Checkout& checkout) {
  IndexEdit& edit = repository.edits[checkout.name];
  const Target* patterns = repository.find(join(checkout.name, "info/sparse-checkout"));
  const Target* settings = repository.find(join(checkout.name, "config.worktree"));
  const auto is_left_out = [](const IndexRow& row) { return row.is_left_out(); };
  const bool moves_files =
      std::ranges::any_of(edit.added, is_left_out) || std::ranges::any_of(edit.removed, is_left_out);
  if (patterns == nullptr && !(moves_files && (settings != nullptr || repository.find("config") != nullptr))) return;

  GitGroup& state = repository.state;
  state.what = "the sparse checkout, with " + state.what + ",";
  append(edit.narrowing, {patterns, settings});
  for (const auto* rows : {&edit.removed, &edit.added}) {
    for (const IndexRow& row : *rows) {
      for (const Target* file : row.is_left_out() ? files_at(checkout, row) : std::vector<const Target*>()) {
        (file->record == nullptr ? edit.narrowing : state.parts).push_back(file);
      }
    }
  }
  append(state.parts, edit.narrowing);
  append(state.parts, {repository.find("config")});
  append(state.discarded_with, edit.narrowing);
}

// An index entry for a submodule names one of that submodule's commits, so it needs the submodule's state.
void GitGroups::link_submodules(StagedRepository& repository, const Checkout& checkout) {
  const auto edit = repository.edits.find(checkout.name);
  if (edit == repository.edits.end()) return;
  for (const auto* rows : {&edit->second.removed, &edit->second.added}) {
    for (const IndexRow& row : *rows) {
      if (!row.is_submodule()) continue;
      const std::string top = join(*checkout.top, row.path);
      if (const auto attached = attachments_.find(top); attached != attachments_.end()) {
        attached->second.needed_groups.push_back(&repository.state);
        repository.state.needed_groups.push_back(&attached->second);
      }
      for (StagedRepository& inner : repositories_) {
        if (inner.checkouts.front().top != top) continue;
        repository.state.needed_groups.push_back(&inner.state);
        inner.state.discarded_groups.push_back(&repository.state);
      }
    }
  }
}

bool is_in_git_unit(const Target& target, const layer::Snapshot& snapshot) {
  if (target.change == nullptr) return true;
  const auto directory = target.change->guarded ? std::nullopt : git_directory_of(snapshot, target.path);
  if (!directory) return false;
  const auto [checkout, name] = split_checkout(relative_to(target.path, *directory));
  return name != "config" && !is_within(name, "hooks") &&
         both_have_directory(snapshot, checkout.empty() ? *directory : join(*directory, checkout));
}

bool is_resolved_with_git(const Target& target, const GitGroups& groups) {
  return groups.is_given_up(target) || is_in_git_unit(target, groups.volume_of(target).snapshot());
}

}  // namespace stage::stager
