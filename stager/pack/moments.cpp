#include "stager/pack/moments.h"

#include <unordered_map>

#include "data/pinned_base.h"
#include "journal/journal_reader.h"

namespace stage::pack {
namespace {

using layer::NodeId;
using layer::Record;
using layer::State;

State without_skipped(const State& whole, const std::function<bool(const std::string&)>& skips,
                      std::vector<std::string>& skipped) {
  State state;
  state.apply(layer::Advance{whole.epoch(), whole.next_id()});
  state.apply(layer::SetBase{whole.base()});
  std::unordered_map<NodeId, uint32_t> names;
  if (const Record* root = whole.record(layer::kRootId)) state.apply(layer::Put{*root});
  for (std::vector<std::pair<NodeId, std::string>> pending{{layer::kRootId, ""}}; !pending.empty();) {
    const auto [directory, above] = std::move(pending.back());
    pending.pop_back();
    const State::Entries* entries = whole.entries(directory);
    if (entries == nullptr) continue;
    for (const auto& [name, id] : *entries) {
      Record record = *whole.record(id);
      std::string path = join(above, name);
      if (record.is_directory() && !record.origin && whole.claim(path) == nullptr && skips(path)) {
        skipped.push_back(std::move(path));
        continue;
      }
      if (record.is_directory()) pending.emplace_back(id, std::move(path));
      if (!record.is_directory() && !record.origin) record.attributes.links = ++names[id];
      state.apply(layer::Put{std::move(record)});
      state.apply(layer::Link{directory, name, id});
    }
  }
  for (const auto& [directory, claims] : whole.all_claims()) {
    for (const auto& [name, base] : claims) state.apply(layer::Claim{join(directory, name), base});
  }
  return state;
}

}  // namespace

void for_each_moment(const store::Stage& stage, const std::vector<layer::Mark>& marks,
                     const std::function<bool(const std::string&)>& skips,
                     const std::function<bool(const Moment&)>& visit) {
  if (marks.empty()) return;
  const layer::DataStore data(stage);
  State whole;
  std::shared_ptr<const layer::PinnedBase> base;
  auto next = marks.begin();
  layer::JournalReader(stage.journal(store::Volume::workspace)).read([&](layer::Transaction& transaction, uint64_t) {
    whole.consume(transaction);
    if (whole.marks().empty() || whole.marks().back().id != next->id) return true;
    if (whole.base() != 0 && (!base || base->id() != whole.base()))
      base = std::make_shared<const layer::PinnedBase>(stage, store::Volume::workspace, whole.base());

    stager::Snapshots pruned(stage, next->id);
    Moment moment{pruned, *next};
    State state = without_skipped(whole, skips, moment.skipped);
    state.apply(layer::measure_growing_files(state, data));
    pruned.put(store::Volume::workspace, std::move(state), whole.base() != 0 ? base : nullptr);
    if (!visit(moment)) {
      stager::Snapshots all(stage, next->id);
      visit({all, *next});
    }
    return ++next != marks.end();
  });
}

}  // namespace stage::pack
