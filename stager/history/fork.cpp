#include "stager/history/fork.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "control/editor.h"
#include "data/data_store.h"
#include "journal/amendment.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"
#include "journal/recovery.h"
#include "policy/kept_guards.h"
#include "stager/history/checkpoints.h"
#include "stager/history/repair.h"
#include "stager/history/salvage.h"
#include "stager/history/sweep.h"

namespace stage::stager {
namespace {

using Journals = std::map<store::Volume, std::string>;

[[noreturn]] void throw_taken(const store::Stage& target) {
  throw Error(fmt::format("there is already a stage named '{}'", target.name()),
              fmt::format("choose another name, or remove that stage: stage rm {}", target.name()));
}

// Where a journal's marks are, found without building a State.
class MarkIndex {
 public:
  explicit MarkIndex(const std::string& path) : reader_(path) {
    reader_.read([&](const layer::Transaction& transaction, uint64_t end) {
      for (const layer::Step& step : transaction) note(step, end);
      return true;
    });
  }

  // The mark after which nothing has changed, if there is one.
  std::optional<layer::Mark> final_mark() const {
    return last_ && !reader_.scan().damage && !removed_.contains(last_->id) ? last_ : std::nullopt;
  }

  // Returns the bytes of a journal for a fork: this one up to `mark`, and then `steps`. It removes the source's
  // internal marks, and those that the source has since removed, whose data may be gone. Returns nothing if the mark
  // does not exist.
  std::optional<std::string> journal_up_to(uint32_t mark, layer::Transaction steps) const {
    const auto end = ends_.find(mark);
    const auto& damage = reader_.scan().damage;
    if (damage && (end == ends_.end() || *damage < end->second)) reader_.require_sound();
    if (end == ends_.end() || removed_.contains(mark)) return std::nullopt;

    std::string bytes = reader_.prefix(end->second);
    for (auto each = ends_.begin(); each != std::next(end); ++each) {
      if (internal_.contains(each->first) || removed_.contains(each->first))
        steps.emplace_back(layer::RemoveMark{each->first});
    }
    if (!steps.empty()) layer::frame_steps(steps, bytes);
    layer::frame_sync_mark(0, bytes);
    return bytes;
  }

 private:
  void note(const layer::Step& step, uint64_t end) {
    if (const auto* added = std::get_if<layer::AddMark>(&step)) {
      last_ = added->mark;
      ends_.emplace(last_->id, end);
      if (last_->kind == layer::MarkKind::internal) internal_.insert(last_->id);
    } else if (const auto* removed = std::get_if<layer::RemoveMark>(&step)) {
      removed_.insert(removed->id);
    } else if (!std::holds_alternative<layer::Advance>(step)) {
      last_.reset();
    }
  }

  layer::JournalReader reader_;
  std::map<uint32_t, uint64_t> ends_;
  std::set<uint32_t> internal_;
  std::set<uint32_t> removed_;
  std::optional<layer::Mark> last_;
};

using Indexes = std::map<store::Volume, MarkIndex>;

Indexes indexes_of(const store::Stage& stage) {
  Indexes indexes;
  for (const store::Volume volume : stage.applied_volumes()) indexes.emplace(volume, stage.journal(volume));
  return indexes;
}

Journals journals_up_to(const store::Stage& source, const Indexes& indexes, uint32_t mark) {
  Journals journals;
  for (const auto& [volume, index] : indexes) {
    const bool is_amended = volume == store::Volume::workspace;
    if (auto bytes = index.journal_up_to(mark, is_amended ? layer::read_amendment(source, mark) : layer::Transaction()))
      journals.emplace(volume, std::move(*bytes));
  }
  if (journals.contains(store::Volume::workspace)) return journals;
  throw Error(fmt::format("stage '{}' no longer has the checkpoint {}", source.name(), ref_of(mark)),
              Remedy::command("see those it has: ", "log", source.name()));
}

std::optional<layer::Mark> final_mark_in(const Indexes& indexes) {
  const auto mark = indexes.begin()->second.final_mark();
  return mark == indexes.rbegin()->second.final_mark() ? mark : std::nullopt;
}

std::optional<uint32_t> final_checkpoint(const Indexes& indexes) {
  const auto mark = final_mark_in(indexes);
  return mark && mark->kind != layer::MarkKind::internal ? std::optional(mark->id) : std::nullopt;
}

bool is_damaged(const store::Stage& stage) {
  return std::ranges::any_of(stage.applied_volumes(),
                             [&](store::Volume volume) { return is_journal_damaged(stage.journal(volume)); });
}

// A fork normally freezes the data that it shares by making a mark, which a damaged journal does not allow. But nothing
// can write to that data again once the stage is unmounted.
Journals salvaged_journals(const store::Stage& source) {
  const Fd lock = source.try_lock_journals();
  if (!lock) {
    throw Error(fmt::format("the journal of stage '{}' is damaged, and the stage is in use", source.name()),
                Remedy::command("unmount it, then fork again: ", "unmount", source.name()));
  }
  Journals journals;
  layer::DataStore(source).sync_everything();
  for (const store::Volume volume : source.applied_volumes()) journals.emplace(volume, salvage_journal(source, volume));
  return journals;
}

// Finds or makes the mark at which the fork starts, and returns it with the fork's journals. Both the mark and its data
// are made durable. If a power cut lost the mark, the source could overwrite data that the fork shares.
std::pair<uint32_t, Journals> freeze(const store::Stage& source, const store::Stage& target,
                                     std::optional<uint32_t> mark) {
  // An unmounted stage has synced its data, and usually ends with a checkpoint. Using that avoids an Editor, which
  // would replay the whole journal.
  if (!exists(source.control_socket())) {
    const Indexes indexes = indexes_of(source);
    if (const auto frozen = mark ? mark : final_checkpoint(indexes); frozen && !exists(source.control_socket())) {
      sync_journals(source);
      return {*frozen, journals_up_to(source, indexes, *frozen)};
    }
  }
  control::Editor editor(source);
  if (!mark) mark = editor.mark(layer::MarkKind::checkpoint, "fork " + target.name()).id;
  editor.sync();
  return {*mark, journals_up_to(source, indexes_of(source), *mark)};
}

void write_durably(const std::string& directory, const std::string& model, std::string_view bytes) {
  const std::string path = join(directory, stage::name_of(model));
  const Fd file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL);
  write_all(file.get(), bytes);
  check(fdatasync(file.get()), "save", path);
}

}  // namespace

std::optional<layer::Mark> final_mark(const store::Stage& stage) {
  return final_mark_in(indexes_of(stage));
}

Forked fork_stage(const store::Stage& source, const store::Stage& target, std::optional<uint32_t> mark,
                  const std::function<void(const std::string&)>& fill) {
  if (target.exists()) throw_taken(target);
  const Fd lease = layer::DataStore(source).lease();
  Forked forked;
  Journals journals;
  try {
    if (source.exists()) std::tie(forked.mark, journals) = freeze(source, target, mark);
  } catch (const Error& error) {
    if (error.cause() != EIO || !is_damaged(source)) throw;
    forked = {.mark = mark.value_or(0), .salvaged = !mark};
    journals = mark ? journals_up_to(source, indexes_of(source), *mark) : salvaged_journals(source);
  }

  const bool created = target.create([&](const std::string& draft) {
    for (const auto& [volume, bytes] : journals) {
      write_durably(draft, source.journal(volume), bytes);
      const std::string note = layer::synced_note_path(join(draft, stage::name_of(source.journal(volume))));
      replace_file(note, layer::encode_synced_note(bytes.size()), false);
    }
    if (const auto root = source.root(store::Volume::git)) write_durably(draft, "git.root", *root);
    policy::copy_kept_guards(source, draft);
    if (fill) fill(draft);
    sync_directory(draft);
  });
  if (!created) throw_taken(target);
  sync_directory(std::string(parent_of(target.directory())));
  return forked;
}

}  // namespace stage::stager
