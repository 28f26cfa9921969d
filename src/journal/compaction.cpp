#include "journal/compaction.h"

#include <set>

#include "base/codec.h"
#include "base/error.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"

namespace stage::layer {
namespace {

struct Keyed {
  std::string key;
  bool clears;
};

Keyed keyed(char kind, uint64_t number, std::string_view name, bool clears) {
  Keyed result{std::string(1, kind), clears};
  Encoder(result.key).number(number);
  result.key += name;
  return result;
}

// The key that a step sets or clears. Steps that concern marks and counters have none.
std::optional<Keyed> key_of(const Step& step) {
  if (const auto* put = std::get_if<Put>(&step)) return keyed('r', put->record.id, {}, false);
  if (const auto* drop = std::get_if<Drop>(&step)) return keyed('r', drop->id, {}, true);
  if (const auto* link = std::get_if<Link>(&step)) return keyed('e', link->directory, link->name, false);
  if (const auto* unlink = std::get_if<Unlink>(&step)) return keyed('e', unlink->directory, unlink->name, true);
  if (const auto* claim = std::get_if<Claim>(&step)) return keyed('c', 0, claim->path, false);
  if (const auto* release = std::get_if<Release>(&step)) return keyed('c', 0, release->path, true);
  if (std::holds_alternative<SetBase>(step)) return keyed('b', 0, {}, false);
  return std::nullopt;
}

// Keeps the last step on each key since the last mark.
class Segments {
 public:
  void add(Keyed keyed, const Step& step) {
    Slot& slot = slots_[std::move(keyed.key)];
    if (slot.frame.empty()) touched_.push_back(&slot);
    slot.frame.clear();
    frame_steps({&step, 1}, slot.frame);
    slot.clears = keyed.clears;
  }

  void end_with(const Step& step) {
    for (Slot* slot : touched_) {
      if (!slot->clears || slot->set) {
        out_.bytes += slot->frame;
        ++out_.steps;
      }
      slot->set = !slot->clears;
      std::string().swap(slot->frame);
    }
    touched_.clear();
    frame_steps({&step, 1}, out_.bytes);
    ++out_.steps;
  }

  Compacted finish() {
    frame_sync_mark(0, out_.bytes);
    return std::move(out_);
  }

 private:
  struct Slot {
    std::string frame;  // empty unless it was touched in this segment
    bool clears = false;
    bool set = false;  // whether the key had a value at the last mark
  };

  StringMap<Slot> slots_;
  std::vector<Slot*> touched_;
  Compacted out_{journal_header()};
};

}  // namespace

Compacted compact_journal(std::string_view bytes, const std::string& path) {
  State history;  // only marks, counters and the base
  const Scan scan = scan_journal(bytes, path, [&](Transaction& transaction, uint64_t) {
    for (Step& step : transaction) {
      if (const auto* put = std::get_if<Put>(&step)) {
        if (State::is_new_id(put->record.id)) history.apply(Advance{0, put->record.id + 1});
      } else if (!key_of(step) || std::holds_alternative<SetBase>(step)) {
        history.apply(std::move(step));
      }
    }
    return true;
  });
  if (scan.damage || scan.end != bytes.size()) throw_system_error("compact the damaged journal", path, EIO);
  std::set<uint32_t> kept;
  for (const Mark& mark : history.marks()) kept.insert(mark.id);

  Segments segments;
  scan_journal(bytes, path, [&](const Transaction& transaction, uint64_t) {
    for (const Step& step : transaction) {
      if (auto key = key_of(step)) {
        segments.add(std::move(*key), step);
      } else if (const auto* added = std::get_if<AddMark>(&step); added != nullptr && kept.contains(added->mark.id)) {
        segments.end_with(step);
      }
    }
    return true;
  });
  segments.end_with(Advance{history.epoch(), history.next_id()});
  return segments.finish();
}

}  // namespace stage::layer
