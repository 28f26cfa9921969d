#include "stager/history/undo_history.h"

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "journal/journal_reader.h"
#include "stager/git/head_history.h"
#include "stager/history/workspace_lock.h"
#include "store/catalogue.h"

namespace stage::stager {
namespace {

constexpr std::string_view kMarkLabel = "undo";
constexpr int64_t kSecondsADay = 86'400;

// An entry has this name while it is being added or removed, so that it appears and vanishes atomically.
std::string transit_directory(const store::Stage& stage) {
  return stage.file("undo/transit");
}

// The stored state at a mark, not brought to normal form. It is empty if the mark is gone.
layer::State stored_state(const store::Stage& stage, store::Volume volume, uint32_t mark) {
  layer::State state;
  const auto is_at_mark = [&] { return !state.marks().empty() && state.marks().back().id == mark; };
  layer::JournalReader(stage.journal(volume)).read([&](layer::Transaction& transaction, uint64_t) {
    state.consume(transaction);
    return !is_at_mark();
  });
  return is_at_mark() ? state : layer::State();
}

// `link` is set for a name of a hard link that had no entry, which format 1 allowed.
layer::Shown shown_in_format_1(const layer::State& state, const std::string& path, const layer::Record* link) {
  layer::Shown shown = shown_at(state, path);
  const layer::Record* record = link != nullptr && !shown.record && !shown.base ? state.record(link->id) : nullptr;
  if (record == nullptr || !record->origin) return shown;
  const layer::Base* base = state.claim_of_origin(*record);
  return {*record, base != nullptr ? *base : layer::Base{record->origin->version}};
}

void fill_in_from_marks(const store::Stage& stage, Plan& plan) {
  for (const store::Volume volume : stage.applied_volumes()) {
    if (settlements_in(plan, volume).empty()) continue;
    const layer::State before = stored_state(stage, volume, plan.before);
    const bool is_of_checkpoint = plan.action == Action::apply && plan.source != plan.before;
    const layer::State source = is_of_checkpoint ? stored_state(stage, volume, plan.source) : layer::State();
    for (Settlement& settlement : plan.settlements) {
      if (settlement.place.volume != volume) continue;
      const layer::Record* link = settlement.before.record ? &*settlement.before.record : nullptr;
      if (is_of_checkpoint) settlement.applied = shown_in_format_1(source, settlement.place.path, link);
      settlement.before = shown_in_format_1(before, settlement.place.path, link);
    }
  }
}

}  // namespace

layer::Mark undo_mark(uint32_t id) {
  return {id, layer::MarkKind::internal, Time::now(), std::string(kMarkLabel)};
}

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

std::optional<Plan> read_header(const std::string& directory) {
  try {
    return read_plan(directory, false);
  } catch (const Error& error) {
    if (error.cause() != EIO && error.cause() != ENOENT) throw;
    return std::nullopt;
  }
}

Plan load_plan(const store::Stage& stage, const std::string& directory) {
  Plan plan = read_plan(directory);
  if (plan.needs_journal_marks) fill_in_from_marks(stage, plan);
  if (const auto committed = time_of_commit(directory)) set_new_times(plan, *committed);
  return plan;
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
      const auto plan = read_header(undo_entry_directory(stage, entries[at]));
      if (!plan || Time::now().seconds() - plan->time.seconds() <= kUndoDays * kSecondsADay) break;
    }
    freed += disk_usage(undo_entry_directory(stage, entries[at]));
    remove_undo_entry(stage, entries[at]);
  }
  return freed;
}

std::vector<uint32_t> marks_needed_by_undo(const store::Stage& stage) {
  std::vector<uint32_t> marks;
  for (const uint64_t entry : undo_entries(stage)) {
    const auto plan = read_header(undo_entry_directory(stage, entry));
    if (plan && (plan->needs_journal_marks || plan->replaces_whole_stage())) marks.push_back(plan->before);
    if (plan && plan->replaces_whole_stage()) marks.push_back(plan->source);
  }
  std::ranges::sort(marks);
  return marks;
}

void remove_stale_marks(const store::Stage& stage, const layer::State& present, layer::Transaction& steps) {
  const std::vector<uint32_t> needed = marks_needed_by_undo(stage);
  for (const layer::Mark& mark : present.marks()) {
    if (mark.kind != layer::MarkKind::internal || mark.label != kMarkLabel) continue;
    if (!std::ranges::binary_search(needed, mark.id)) steps.emplace_back(layer::RemoveMark{mark.id});
  }
}

void remove_stale_marks(const store::Stage& stage, control::Editor& editor) {
  for (const store::Volume volume : stage.applied_volumes()) {
    editor.edit(volume, [&](const layer::State& present) {
      layer::Transaction steps;
      remove_stale_marks(stage, present, steps);
      return steps;
    });
  }
}

uint64_t expire_undo_history(const store::Stage& stage, control::Editor& editor) {
  const Fd lock = try_lock_workspace(stage);
  if (!lock || exists(intent_directory(stage))) return 0;
  remove_tree(transit_directory(stage));
  const uint64_t freed = remove_expired_entries(stage, 0);
  remove_stale_marks(stage, editor);
  return freed;
}

void note_head_after_apply(const store::Stage& stage) {
  if (const auto time = time_of_last_apply(stage)) note_head(stage, *time);
}

std::optional<Time> time_of_last_apply(const store::Stage& stage) {
  const std::vector<uint64_t> entries = undo_entries(stage);
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    const std::string directory = undo_entry_directory(stage, *entry);
    const auto time = time_of_commit(directory);
    const auto plan = time ? read_header(directory) : std::nullopt;
    if (time && !(plan && plan->action == Action::land)) return time;
  }
  return std::nullopt;
}

void add_to_ledger(const store::Stage& stage, const Plan& plan, bool undone) {
  store::LedgerEntry entry{std::string(name_of(undone ? Action::undo : plan.action)),
                           plan.commits > 0 ? count_of(plan.commits, "commit") : count_of(plan.changes, "change")};
  if (undone || plan.action == Action::sync) entry.summary = describe(plan);
  for (const Settlement& settlement : plan.settlements) {
    if (!settlement.is_no_op) entry.paths.push_back(shown_path(settlement.place));
  }
  store::try_catalogue(stage, [&](store::Catalogue& catalogue) { catalogue.add_to_ledger(entry); });
}

}  // namespace stage::stager
