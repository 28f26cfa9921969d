#include "journal/outlining.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <unordered_set>

#include "base/error.h"
#include "state/pages.h"

namespace stage::layer {
namespace {

// A shorter journal is replayed in less time than it takes to start a process.
constexpr off_t kLongJournal = 32 << 10;
// Saving takes a whole replay, so a longer journal may grow by more before its outline is saved again.
constexpr uint64_t kGrowthDivisor = 32;

// Reads an outline's pages. If one turns out to be damaged, the journal is replayed to get the same entries.
class OutlinePages : public Pages {
 public:
  OutlinePages(OutlineFile file, Folds folds, Fd journal, std::string path)
      : file_(std::move(file)), folds_(std::move(folds)), journal_(std::move(journal)), path_(std::move(path)) {}

  std::vector<Entry> read(NodeId directory) override {
    if (!replayed_) {
      try {
        return entries_on(file_.read_page(folds_.at(directory).page, folds_));
      } catch (const Error&) {
        replay();
      }
    }
    std::vector<Entry> entries;
    for (const auto& [name, id] : *replayed_->entries(directory)) {
      entries.push_back({name, *replayed_->record(id), replayed_->entries(id) != nullptr});
    }
    return entries;
  }

  std::optional<NodeId> directory_of(NodeId node) override {
    if (!replayed_) {
      try {
        return file_.directory_of(node);
      } catch (const Error&) {
        replay();
      }
    }
    const auto found = directories_.find(node);
    return found != directories_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  // A page holds a Put and then a Link for each entry.
  std::vector<Entry> entries_on(Transaction steps) const {
    std::vector<Entry> entries;
    for (size_t at = 0; at + 1 < steps.size(); at += 2) {
      Link& link = std::get<Link>(steps[at + 1]);
      entries.push_back({std::move(link.name), std::move(std::get<Put>(steps[at]).record), folds_.contains(link.node)});
    }
    return entries;
  }

  void replay() {
    std::string bytes(file_.point().end, '\0');
    bytes.resize(read_at(journal_.get(), bytes, 0));
    if (digest_of(bytes) != file_.point().digest) throw_system_error("read the damaged journal", path_, EIO);
    State state;
    scan_journal(bytes, path_, [&](Transaction& transaction, uint64_t) {
      state.consume(transaction);
      return true;
    });
    std::vector<NodeId> pending;
    for (const auto& [directory, fold] : folds_) pending.push_back(directory);
    while (!pending.empty()) {
      const NodeId directory = pending.back();
      pending.pop_back();
      const State::Entries* entries = state.entries(directory);
      if (entries == nullptr) continue;
      for (const auto& [name, id] : *entries) {
        if (directories_.emplace(id, directory).second) pending.push_back(id);
      }
    }
    replayed_ = std::move(state);
  }

  OutlineFile file_;
  Folds folds_;  // every folded directory that has been seen so far
  Fd journal_;   // compaction may since have put another in its place
  std::string path_;
  std::optional<State> replayed_;
  std::unordered_map<NodeId, NodeId> directories_;  // of the nodes of replayed_ that are on a page
};

}  // namespace

uint32_t checkpoint_made_by(const Transaction& transaction) {
  const auto* added = transaction.empty() ? nullptr : std::get_if<AddMark>(&transaction.back());
  return added != nullptr && added->mark.kind != MarkKind::internal ? added->mark.id : 0;
}

Fd open_long_journal(const store::Stage& stage, store::Volume volume) {
  Fd journal = try_open_at(AT_FDCWD, stage.journal(volume), O_RDONLY);
  return journal && stat_of(journal.get()).st_size >= kLongJournal ? std::move(journal) : Fd();
}

bool was_read_whole(int journal, const JournalReader& reader) {
  return !reader.scan().damage && reader.scan().lost == 0 && stat_of(journal).st_nlink > 0;
}

bool save_outline(const store::Stage& stage, store::Volume volume, int journal, std::optional<uint32_t> mark) {
  State state;
  OutlineFile::Point reached;
  OutlineFile::Point point;
  Transaction held_back;
  JournalReader reader(stage.journal(volume));
  reader.read([&](Transaction& transaction, uint64_t end) {
    reached.end = end;
    reached.anchor = checkpoint_made_by(transaction);
    reached.steps += transaction.size();
    if (transaction.size() == 1 && std::holds_alternative<Advance>(transaction[0]))
      reached.compacted_steps = reached.steps;
    std::ranges::move(transaction, std::back_inserter(held_back));
    if (reached.anchor == 0 && held_back.size() <= kStepsAfterOutline) return true;
    state.consume(held_back);
    point = reached;
    return point.anchor != mark;
  });
  return was_read_whole(journal, reader) && point.end > 0 && OutlineFile::save(stage, volume, state, journal, point);
}

void refresh_outline(const store::Stage& stage, store::Volume volume) {
  const Fd journal = open_long_journal(stage, volume);
  if (!journal) return;
  State state;
  Folds folds;
  const auto file = OutlineFile::open(stage, volume, journal.get(), OutlineFile::Check::ends, state, folds);
  const uint64_t end = file ? file->point().end : 0;
  if (stat_of(journal.get()).st_size - end >= kLongJournal + end / kGrowthDivisor)
    save_outline(stage, volume, journal.get());
}

OutlineFile::Point start_from_outline(const store::Stage& stage, store::Volume volume, State& state) {
  JournalReader reader(stage.journal(volume));
  return start_from_outline(stage, volume, state, reader);
}

OutlineFile::Point start_from_outline(const store::Stage& stage, store::Volume volume, State& state,
                                      JournalReader& reader, std::optional<uint32_t> mark) {
  Fd journal = open_long_journal(stage, volume);
  if (!journal) return {};
  State start;
  Folds folds;
  auto file = OutlineFile::open(stage, volume, journal.get(), OutlineFile::Check::all, start, folds);
  if (!file) return {};
  const OutlineFile::Point point = file->point();
  if (mark && *mark < start.epoch() && *mark != point.anchor) return {};
  // After a power cut, the journal may count only up to an earlier point.
  JournalReader probe(stage.journal(volume));
  probe.skip_to(point.end);
  probe.read([](Transaction&, uint64_t) { return false; });
  if (!was_read_whole(journal.get(), probe)) return {};
  reader = std::move(probe);
  reader.skip_to(point.end);

  std::unordered_set<NodeId> folded;
  for (const auto& [directory, fold] : folds) folded.insert(directory);
  const size_t records = file->records() - start.count_records();
  state = std::move(start);
  if (folded.empty()) return point;
  state.read_later(
      std::make_shared<OutlinePages>(std::move(*file), std::move(folds), std::move(journal), stage.journal(volume)),
      std::move(folded), records);
  return point;
}

uint32_t present_base(const store::Stage& stage, store::Volume volume) {
  uint32_t id = 0;
  const auto note_base = [&](const Transaction& transaction) {
    for (const Step& step : transaction) {
      if (const auto* base = std::get_if<SetBase>(&step)) id = base->id;
    }
  };
  const Fd journal = open_long_journal(stage, volume);
  JournalReader reader(stage.journal(volume));
  reader.read([&](const Transaction& transaction, uint64_t) {
    note_base(transaction);
    return false;
  });
  if (id == 0) return 0;  // A pinned stage's journal starts with its base.
  State start;
  Folds folds;
  const auto file =
      journal ? OutlineFile::open(stage, volume, journal.get(), OutlineFile::Check::ends, start, folds) : std::nullopt;
  if (file && was_read_whole(journal.get(), reader)) {
    id = start.base();
    reader.skip_to(file->point().end);
  }
  reader.read([&](const Transaction& transaction, uint64_t) {
    note_base(transaction);
    return true;
  });
  return id;
}

}  // namespace stage::layer
