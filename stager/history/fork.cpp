#include "stager/history/fork.h"

#include <fmt/core.h>
#include <unistd.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "fusefs/editor.h"
#include "layer/data_store.h"
#include "layer/journal_format.h"
#include "layer/journal_reader.h"
#include "policy/kept_guards.h"
#include "stager/history/checkpoints.h"
#include "stager/history/salvage.h"

namespace stage::stager {
namespace {

using Journals = std::map<store::Volume, std::string>;

[[noreturn]] void throw_taken(const store::Stage& target) {
  throw Error(fmt::format("there is already a stage named '{}'", target.name()),
              fmt::format("choose another name, or remove that stage: stage rm {}", target.name()));
}

// The journal up to a mark, without the marks that are the source's own or that it has since given up, and whose data
// may be gone. Nothing if the mark is not there.
std::optional<std::string> journal_up_to(const std::string& path, uint32_t mark) {
  layer::JournalReader reader(path);
  std::optional<uint64_t> end;
  bool is_removed = false;
  std::set<uint32_t> unwanted;
  reader.read([&](const layer::Transaction& transaction, uint64_t frame_end) {
    for (const layer::Step& step : transaction) {
      if (const auto* added = std::get_if<layer::AddMark>(&step); added != nullptr && !end) {
        if (added->mark.kind == layer::MarkKind::internal) unwanted.insert(added->mark.id);
        if (added->mark.id == mark) end = frame_end;
      } else if (const auto* removed = std::get_if<layer::RemoveMark>(&step)) {
        is_removed = is_removed || removed->id == mark;
        if (end) unwanted.insert(removed->id);
      }
    }
    return true;
  });
  if (reader.scan().damage && (!end || *reader.scan().damage < *end)) reader.require_sound();
  if (!end || is_removed) return std::nullopt;

  std::string bytes = reader.prefix(*end);
  layer::Transaction steps;
  for (const uint32_t id : unwanted) steps.emplace_back(layer::RemoveMark{id});
  if (!steps.empty()) layer::frame_steps(steps, bytes);
  layer::frame_sync_mark(0, bytes);
  return bytes;
}

Journals journals_up_to(const store::Stage& source, uint32_t mark) {
  Journals journals;
  for (const store::Volume volume : source.applied_volumes()) {
    if (auto bytes = journal_up_to(source.journal(volume), mark)) journals.emplace(volume, std::move(*bytes));
  }
  if (journals.contains(store::Volume::workspace)) return journals;
  throw Error(fmt::format("stage '{}' no longer has the checkpoint {}", source.name(), ref_of(mark)),
              fmt::format("see those it has: stage -s {} log", source.name()));
}

bool is_damaged(const store::Stage& stage) {
  for (const store::Volume volume : stage.applied_volumes()) {
    layer::JournalReader reader(stage.journal(volume));
    reader.read([](layer::Transaction&, uint64_t) { return true; });
    if (reader.scan().damage) return true;
  }
  return false;
}

// No mark can freeze a damaged stage's data, but neither can anything write to it again once it is unmounted.
Journals salvaged_journals(const store::Stage& source) {
  const Fd lock = source.try_lock_journals();
  if (!lock) {
    throw Error(fmt::format("the journal of stage '{}' is damaged, and the stage is in use", source.name()),
                fmt::format("unmount it, then fork again: stage -s {} unmount", source.name()));
  }
  Journals journals;
  for (const store::Volume volume : source.applied_volumes()) journals.emplace(volume, salvage_journal(source, volume));
  return journals;
}

// Once the fork exists, a power cut must neither take the data away nor thaw it in the source.
uint32_t freeze(const store::Stage& source, const store::Stage& target, std::optional<uint32_t> mark) {
  fusefs::Editor editor(source);
  if (!mark) mark = editor.mark(layer::MarkKind::checkpoint, "fork " + target.name()).id;
  editor.sync();
  return *mark;
}

void write_durably(const std::string& directory, const std::string& model, std::string_view bytes) {
  const std::string path = join(directory, name_of(model));
  const Fd file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL);
  write_all(file.get(), bytes);
  check(fdatasync(file.get()), "save", path);
}

}  // namespace

Forked fork_stage(const store::Stage& source, const store::Stage& target, std::optional<uint32_t> mark,
                  const std::function<void(const std::string&)>& fill) {
  if (target.exists()) throw_taken(target);
  const Fd lease = layer::DataStore(source).lease();
  Forked forked;
  Journals journals;
  try {
    if (source.exists()) {
      forked.mark = freeze(source, target, mark);
      journals = journals_up_to(source, forked.mark);
    }
  } catch (const Error& error) {
    if (error.cause() != EIO || !is_damaged(source)) throw;
    forked = {.mark = mark.value_or(0), .salvaged = !mark};
    journals = mark ? journals_up_to(source, *mark) : salvaged_journals(source);
  }

  const bool created = target.create([&](const std::string& draft) {
    for (const auto& [volume, bytes] : journals) write_durably(draft, source.journal(volume), bytes);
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
