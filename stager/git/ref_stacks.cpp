#include "stager/git/ref_stacks.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/command.h"

namespace stage::stager {
namespace {

const Reftable::Ref* record_in(const Reftable& table, std::string_view name) {
  const auto found = table.refs.find(name);
  return found == table.refs.end() ? nullptr : &found->second;
}

RefValue value_in(const Reftable& table, std::string_view name) {
  const Reftable::Ref* record = record_in(table, name);
  return record != nullptr ? record->value : std::nullopt;
}

// Returns a ref's reflog without its deleted entries.
Reftable::Log log_in(const Reftable& table, std::string_view name) {
  const auto found = table.logs.find(name);
  Reftable::Log log = found == table.logs.end() ? Reftable::Log() : found->second;
  std::erase_if(log, [](const auto& entry) { return !entry.second; });
  return log;
}

[[noreturn]] void throw_unreadable(std::string_view side, std::string_view table) {
  throw Error(
      fmt::format("git's table of refs {} cannot be read in the {}; nothing was changed", printable(table), side),
      "if git is at work there, try again when it is done; else discard the staged .git", ExitCode::conflict);
}

}  // namespace

RefStacks::RefStacks(const std::function<GitFile(std::string_view name)>& file) {
  const GitFile list = file("tables.list");
  const std::string users = list.in_workspace().value_or("");
  for (const std::string_view name : split(users)) {
    const auto bytes = is_valid_name(name) ? file(name).in_workspace() : std::nullopt;
    if (!bytes || !read_reftable(*bytes, user_)) throw_unreadable("workspace", name);
  }
  if (!list.is_staged()) {
    stage_ = user_;
    base_index_ = user_.last_index;
    return;
  }

  const std::string base = list.in_base().value_or("");
  is_untouched_ = base == users;
  for (const std::string_view name : split(base)) base_index_ = last_index_in_name(name);
  const uint64_t last_old_index = base_index_;
  // If the user's last update index is below the shared one, the repository was made anew, and no update is shared.
  if (base_index_ > user_.last_index) base_index_ = 0;

  const std::string staged = list.in_stage().value_or("");
  for (const std::string_view name : split(staged)) {
    const auto bytes = is_valid_name(name) ? file(name).in_view() : std::nullopt;
    if (!bytes && is_valid_name(name) && last_index_in_name(name) <= last_old_index) {
      lacks_old_tables_ = true;
    } else if (!bytes || !read_reftable(*bytes, stage_)) {
      throw_unreadable("stage", name);
    }
  }
  // If the view has copied refs of the user's into the stage's tables (see kUsersRefIndex), those tables cannot be
  // applied as they are, even if the user's list is back as it was.
  if (std::ranges::any_of(stage_.refs, [](const auto& ref) { return ref.second.index == kUsersRefIndex; })) {
    is_untouched_ = false;
  }
  if (users.empty()) user_.hash_size = stage_.hash_size;
}

std::vector<std::string> RefStacks::differing() const {
  std::set<std::string> names;
  for (const Reftable* table : {&stage_, &user_}) {
    for (const auto& [name, record] : table->refs) {
      if (value_in(stage_, name) != value_in(user_, name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

Ref RefStacks::compare(const std::string& name) const {
  const Reftable::Ref* staged = record_in(stage_, name);
  const Reftable::Ref* users = record_in(user_, name);
  const auto is_old = [&](const Reftable::Ref* record) { return record != nullptr && record->index <= base_index_; };
  Ref ref{.stage = value_in(stage_, name), .user = value_in(user_, name)};
  if (staged == nullptr && lacks_old_tables_) {
    ref.base = ref.stage = users == nullptr || is_old(users) ? ref.user : RefValue(kUnknownRef);
  } else if (is_old(staged)) {
    ref.base = ref.stage;
  } else if (is_old(users)) {
    ref.base = ref.user;
  } else if (staged != nullptr) {
    ref.base = base_from_log(name, ref);
  }
  return ref;
}

// Finds a ref's base value in the stage's reflog, for when both sides have replaced the record that had it.
RefValue RefStacks::base_from_log(const std::string& name, const Ref& ref) const {
  const Reftable::Log log = log_in(stage_, name);
  const auto first = log.upper_bound(base_index_);
  // The reflog is of no use for HEAD, since it holds commit ids and not the branch that HEAD named.
  if (first != log.end() && name != "HEAD" && names_object(ref.stage.value_or(""))) {
    return first->second->old_id.empty() ? RefValue() : first->second->old_id;
  }
  return ref.user ? RefValue(kUnknownRef) : std::nullopt;
}

Reftable RefStacks::merge(const std::function<bool(const std::string& name)>& taken,
                          const std::vector<Addition>& additions) const {
  // Renumber the stage's updates so that they keep their order and come after all of the user's.
  const uint64_t shift = user_.last_index - base_index_;
  Reftable table{user_.hash_size, user_.last_index + 1, std::max(user_.last_index, stage_.last_index + shift) + 1};
  std::set<std::string> logged;
  for (const auto& [name, log] : stage_.logs) logged.insert(name);
  for (const std::string& name : differing()) {
    const bool is_taken = taken(name);
    // A ref that keeps the user's value is written again, as a new update. If the stage keeps its tables, as after
    // `apply --at`, its last update becomes the shared one, and an older record of this ref would look as if the stage
    // had deleted it.
    const Reftable::Ref* record = record_in(is_taken ? stage_ : user_, name);
    Reftable::Ref& ref = table.refs[name] = record != nullptr ? *record : Reftable::Ref();
    ref.index = is_taken && ref.index > base_index_ ? ref.index + shift : table.last_index;
    logged.insert(name);
  }
  for (const std::string& name : logged) {
    if (taken(name)) merge_log(name, shift, table);
  }
  for (const Addition& addition : additions) {
    for (const auto& [index, entry] : log_in(stage_, addition.log_of)) {
      table.logs[addition.name][++table.last_index] = entry;
    }
    table.refs[addition.name] = {table.last_index, addition.value};
  }
  return table;
}

void RefStacks::merge_log(const std::string& name, uint64_t shift, Reftable& table) const {
  const Reftable::Log staged = log_in(stage_, name);
  const Reftable::Log users = log_in(user_, name);
  for (auto entry = staged.upper_bound(base_index_); entry != staged.end(); ++entry) {
    if (entry->first <= stage_.last_index) table.logs[name][entry->first + shift] = entry->second;
  }
  // Reflog entries are deleted in two cases: all of them if the stage deleted the ref, and those that `git stash pop`
  // took from the reflog of refs/stash.
  const bool is_deleted = !value_in(stage_, name) && value_in(user_, name);
  if (!is_deleted && (name != "refs/stash" || lacks_old_tables_)) return;
  for (const auto& [index, entry] : users) {
    const auto is_same = [&id = entry->new_id](const auto& other) { return other.second->new_id == id; };
    if (is_deleted || (index <= base_index_ && std::ranges::none_of(staged, is_same))) table.logs[name][index].reset();
  }
}

}  // namespace stage::stager
