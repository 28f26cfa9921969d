#include "stager/history/undo_history.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "stager/history/workspace_lock.h"
#include "store/catalogue.h"

namespace stage::stager {
namespace {

constexpr std::string_view kMarkLabel = "undo";
constexpr int64_t kSecondsADay = 86'400;

// An entry that is on its way in or out.
std::string transit_directory(const store::Stage& stage) {
  return stage.file("undo/transit");
}

// Nothing for one that is damaged, which only `undo` has to complain of.
std::optional<Plan> read_header(const store::Stage& stage, uint64_t entry) {
  try {
    return read_plan(undo_entry_directory(stage, entry), false);
  } catch (const Error& error) {
    if (error.cause() != EIO && error.cause() != ENOENT) throw;
    return std::nullopt;
  }
}

}  // namespace

uint32_t mark_for_undo(control::Editor& editor) {
  return editor.mark(layer::MarkKind::internal, std::string(kMarkLabel)).id;
}

std::vector<uint64_t> undo_entries(const store::Stage& stage) {
  std::vector<uint64_t> entries;
  for (const DirectoryEntry& found : list_directory(stage.file("undo"))) {
    uint64_t entry = 0;
    std::from_chars(found.name.data(), found.name.data() + found.name.size(), entry);
    if (found.name == std::to_string(entry)) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

uint64_t next_undo_entry(const store::Stage& stage) {
  const std::vector<uint64_t> entries = undo_entries(stage);
  return entries.empty() ? 1 : entries.back() + 1;
}

std::string undo_entry_directory(const store::Stage& stage, uint64_t entry) {
  return stage.file("undo/" + std::to_string(entry));
}

Plan read_plan(const std::string& directory, bool with_lists) {
  const std::string path = join(directory, "plan");
  return decode_plan(read_to_end(open_at(AT_FDCWD, path, O_RDONLY).get()), path, with_lists);
}

void add_undo_entry(const store::Stage& stage, const Plan& plan) {
  const std::string draft = transit_directory(stage);
  remove_tree(draft);
  make_directories(draft);
  replace_file(join(draft, "plan"), encode_plan(plan));
  check(rename(draft.c_str(), undo_entry_directory(stage, plan.entry).c_str()), "add to the undo history");
  sync_directory(stage.file("undo"));
}

void remove_undo_entry(const store::Stage& stage, uint64_t entry) {
  const std::string leaving = transit_directory(stage);
  remove_tree(leaving);
  if (rename(undo_entry_directory(stage, entry).c_str(), leaving.c_str()) != 0 && errno != ENOENT) {
    throw_system_error("shorten the undo history");
  }
  remove_tree(leaving);
}

uint64_t remove_expired_entries(const store::Stage& stage, size_t coming) {
  const std::vector<uint64_t> entries = undo_entries(stage);
  uint64_t freed = 0;
  for (size_t at = 0; at < entries.size(); ++at) {
    if (entries.size() - at + coming <= kUndoEntries) {
      const auto plan = read_header(stage, entries[at]);
      if (!plan || Time::now().seconds - plan->time.seconds <= kUndoDays * kSecondsADay) break;
    }
    freed += disk_usage(undo_entry_directory(stage, entries[at]));
    remove_undo_entry(stage, entries[at]);
  }
  return freed;
}

std::vector<uint32_t> marks_needed_by_undo(const store::Stage& stage) {
  std::vector<uint32_t> marks;
  for (const uint64_t entry : undo_entries(stage)) {
    const auto plan = read_header(stage, entry);
    if (plan) marks.push_back(plan->before);
    if (plan && plan->action == Action::restore) marks.push_back(plan->source);
  }
  std::ranges::sort(marks);
  return marks;
}

void remove_stale_marks(const store::Stage& stage, const layer::State& present, uint32_t also_needed,
                        layer::Transaction& steps) {
  const std::vector<uint32_t> needed = marks_needed_by_undo(stage);
  for (const layer::Mark& mark : present.marks()) {
    if (mark.kind != layer::MarkKind::internal || mark.label != kMarkLabel || mark.id == also_needed) continue;
    if (!std::ranges::binary_search(needed, mark.id)) steps.emplace_back(layer::RemoveMark{mark.id});
  }
}

void remove_stale_marks(const store::Stage& stage, control::Editor& editor) {
  for (const store::Volume volume : stage.applied_volumes()) {
    editor.edit(volume, [&](const layer::State& present) {
      layer::Transaction steps;
      remove_stale_marks(stage, present, 0, steps);
      return steps;
    });
  }
}

void record_restore(const store::Stage& stage, control::Editor& editor, uint32_t before, uint32_t target) {
  editor.sync();
  const Plan plan{Action::restore, stage.name(), Time::now(), next_undo_entry(stage), 0, before, target};
  add_undo_entry(stage, plan);
}

uint64_t expire_undo_history(const store::Stage& stage, control::Editor& editor) {
  const Fd lock = try_lock_workspace(stage);
  if (!lock || exists(intent_directory(stage))) return 0;
  remove_tree(transit_directory(stage));
  const uint64_t freed = remove_expired_entries(stage, 0);
  remove_stale_marks(stage, editor);
  return freed;
}

std::optional<Time> time_of_last_apply(const store::Stage& stage) {
  const std::vector<uint64_t> entries = undo_entries(stage);
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (const auto time = time_of_commit(undo_entry_directory(stage, *entry))) return time;
  }
  return std::nullopt;
}

std::vector<Plan> applies_after(const store::Stage& stage, uint32_t mark) {
  std::vector<Plan> plans;
  for (const uint64_t entry : undo_entries(stage)) {
    const auto header = read_header(stage, entry);
    if (!header) return {};
    if (header->action == Action::apply && header->before > mark)
      plans.push_back(read_plan(undo_entry_directory(stage, entry)));
  }
  std::ranges::reverse(plans);
  return plans;
}

void add_to_ledger(const store::Stage& stage, const Plan& plan, bool undone) {
  store::LedgerEntry entry{std::string(name_of(undone ? Action::undo : plan.action)), count_of(plan.changes, "change")};
  if (undone) entry.summary = describe(plan);
  for (const Settlement& settlement : plan.settlements) {
    if (!settlement.idle) entry.paths.push_back(shown_path(settlement.place));
  }
  store::try_catalogue(stage, [&](store::Catalogue& catalogue) { catalogue.add_to_ledger(entry); });
}

}  // namespace stage::stager
