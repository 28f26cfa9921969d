#include "observe/queries.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/containers.h"
#include "base/path.h"
#include "base/text.h"
#include "observe/fold.h"
#include "observe/rows.h"

namespace stage::observe {
namespace {

auto rank_of(std::string_view id) {
  constexpr std::array<std::string_view, 5> kOrder{"fs.deny.", "fs.ask.", "fs.readonly.", "fs.warn.", "fs.allow."};
  const auto* kind = std::find_if(kOrder.begin(), kOrder.end(), [&](auto prefix) { return id.starts_with(prefix); });
  return std::tuple(kind - kOrder.begin(), id.size(), id);
}

// True if these requests were counted under fs.stage. For a denied open we cannot know whether it would have truncated,
// so it is not.
bool is_change(Op op, const Counters& counters) {
  constexpr std::array kOthers{Op::lookup, Op::getattr, Op::access,  Op::readlink, Op::open,
                               Op::read,   Op::opendir, Op::readdir, Op::getxattr, Op::listxattr};
  return counters.effects + counters.uncertain_effects > 0 || !contains(kOthers, op);
}

bool is_light(const store::Mount& mount) {
  return mount.observe == name_of(Mode::light);
}

// Makes unique JSON keys for paths. Two names that are not UTF-8 could otherwise get the same key.
class PathKeys {
 public:
  std::string key_of(const std::string& path) {
    if (std::all_of(path.begin(), path.end(), [](unsigned char byte) { return byte < 0x80; })) return path;
    const std::string readable = to_utf8(path);
    if (readable.find("\xef\xbf\xbd") == std::string::npos) return path;
    // The suffix "//N" cannot collide with a real path, which never has two slashes in a row.
    const int earlier = uses_[readable]++;
    std::string key = earlier == 0 ? readable : fmt::format("{}//{}", readable, earlier + 1);
    if (key != path) bytes_.emplace_back(key, path);
    return key;
  }

  void write(JsonWriter& json) const {
    if (bytes_.empty()) return;
    json.key("path_bytes").begin_object();
    for (const auto& [key, path] : bytes_) json.key(key).bytes(path);
    json.end_object();
  }

 private:
  std::map<std::string, int> uses_;
  std::vector<std::pair<std::string, std::string>> bytes_;
};

}  // namespace

std::vector<RuleTotal> rule_totals(store::Catalogue& catalogue, const std::string& mount_id) {
  store::Statement row = catalogue.database().query(
      "SELECT rule, sum(succeeded), sum(failed), sum(denied), sum(effects), sum(uncertain_effects), sum(bytes_read), "
      "sum(bytes_written), 0 FROM rule_counters JOIN mounts USING (mount) WHERE ?1 IN ('', id) GROUP BY rule",
      mount_id);
  std::vector<RuleTotal> totals;
  while (row.next()) totals.push_back({row.text(0), counters_from(row, 1)});
  std::sort(totals.begin(), totals.end(), [](const auto& a, const auto& b) { return rank_of(a.id) < rank_of(b.id); });
  return totals;
}

Observations::Observations(store::Catalogue& catalogue, Filter filter)
    : catalogue_(catalogue), filter_(std::move(filter)) {
  if (!filter_.mount_id.empty() || !filter_.rules.empty() || !has_many_mounts(catalogue)) {
    read_rows();
    return;
  }
  try {
    update_totals(catalogue);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as on a full disk; the same is then summed in memory
  }
  moment_.emplace(catalogue.database(), store::Transaction::Kind::read);
  mounts_ = catalogue.mounts();
  totals_.emplace(catalogue.database(), INT64_MAX);
}

void Observations::read_rows() {
  const auto selected_mounts = [&] {
    std::vector<store::Mount> mounts = catalogue_.mounts();
    std::erase_if(mounts, [&](const auto& mount) { return !filter_.mount_id.empty() && mount.id != filter_.mount_id; });
    return mounts;
  };
  totals_.reset();
  moment_.reset();
  for (const store::Mount& mount : selected_mounts()) {
    try {
      fold(catalogue_, mount.number);
    } catch (const Error& error) {
      shortfall_ = error;
      if (error.cause() == EBUSY) break;  // Each further mount would wait for the same lock.
    }
  }
  moment_.emplace(catalogue_.database(), store::Transaction::Kind::read);
  mounts_ = selected_mounts();
}

std::optional<std::string_view> Observations::mode() const {
  if (mounts_.empty()) return std::nullopt;
  if (std::any_of(mounts_.begin(), mounts_.end(), is_light)) return name_of(Mode::light);
  const auto is_exact = [](const store::Mount& mount) { return mount.observe == name_of(Mode::exact); };
  return name_of(std::all_of(mounts_.begin(), mounts_.end(), is_exact) ? Mode::exact : Mode::fast);
}

bool Observations::has_reads() const {
  return mounts_.empty() || !std::all_of(mounts_.begin(), mounts_.end(), is_light);
}

uint64_t Observations::overflow_hits() const {
  uint64_t sum = 0;
  for (const store::Mount& mount : mounts_) sum += mount.overflow_hits;
  return sum;
}

uint64_t Observations::dropped_events() const {
  uint64_t sum = 0;
  for (const store::Mount& mount : mounts_) sum += mount.dropped_events;
  return sum;
}

std::vector<RuleTotal> Observations::rules() {
  std::vector<RuleTotal> totals = rule_totals(catalogue_, filter_.mount_id);
  std::erase_if(totals,
                [&](const auto& total) { return !filter_.rules.empty() && !contains(filter_.rules, total.id); });
  return totals;
}

bool Observations::selects(const std::string& path, Op op) const {
  const auto covers = [&](const std::string& directory) { return is_within(path, directory); };
  return (filter_.ops.empty() || contains(filter_.ops, op)) &&
         (filter_.paths.empty() || std::any_of(filter_.paths.begin(), filter_.paths.end(), covers));
}

std::string Observations::mount_condition() const {
  return filter_.mount_id.empty() ? "1" : fmt::format("+mount = {}", mounts_.empty() ? 0 : mounts_[0].number);
}

void Observations::for_each_path(const PathVisitor& visit) {
  if (!totals_) return for_each_path_in_rows(visit);
  std::vector<OpCounters> selected;
  totals_->for_each_path([&](const std::string& path, std::span<const OpCounters> ops) {
    selected.assign(ops.begin(), ops.end());
    std::erase_if(selected, [&](const OpCounters& each) { return !selects(path, each.op); });
    if (!selected.empty()) visit(path, selected);
  });
}

void Observations::for_each_alert(const AlertVisitor& visit) {
  const auto visit_if_selected = [&](const Event& event, uint64_t count) {
    if (is_alert(event) && selects(event.path, event.op)) visit(event, count);
  };
  if (totals_) return totals_->for_each_alert(visit_if_selected);
  for_each_event([&](const Event& event, int64_t /*mount*/) { visit_if_selected(event, 1); });
}

void Observations::for_each_path_in_rows(const PathVisitor& visit) {
  std::set<std::tuple<int64_t, int64_t, Op>> credited;  // mount, path and operation
  for (const std::string& rule : filter_.rules) {
    store::Statement row =
        catalogue_.database().query("SELECT mount, path_id, op FROM event_rows WHERE rule = ?", rule);
    while (row.next()) credited.emplace(row.number(0), row.number(1), op_from(row, 2));
  }
  store::Statement row = catalogue_.database().query(std::string(kSelectCounters) +
                                                     "paths CROSS JOIN counter_rows USING (path_id) WHERE " +
                                                     mount_condition() + " ORDER BY path");
  std::string path;
  std::vector<OpCounters> ops;
  const auto finish_path = [&] {
    std::sort(ops.begin(), ops.end(), [](const auto& a, const auto& b) { return a.op < b.op; });
    if (!ops.empty()) visit(path, ops);
    ops.clear();
  };
  while (row.next()) {
    if (row.bytes(0) != path) {
      finish_path();
      path = row.bytes(0);
    }
    const OpCounters found{op_from(row, 1), counters_from(row, 4)};
    const bool by_rule = filter_.rules.empty() || credited.contains({row.number(2), row.number(3), found.op}) ||
                         (contains(filter_.rules, kStageRule) && is_change(found.op, found.counters)) ||
                         (filter_.is_excepted && filter_.is_excepted(path));
    if (!by_rule || !selects(path, found.op)) continue;
    if (ops.empty() || ops.back().op != found.op) ops.push_back({found.op});
    ops.back().counters += found.counters;
  }
  finish_path();
}

void Observations::for_each_event(const std::function<void(const Event&, int64_t)>& visit) {
  if (totals_) read_rows();
  // Mounts may be folded in any order, but the events of each are in order.
  store::Statement row =
      catalogue_.database().query(std::string(kSelectEvents) + mount_condition() +
                                  (mounts_.size() > 1 ? " ORDER BY mount, event" : " ORDER BY event"));
  while (row.next()) {
    const Event event = event_from(row);
    const bool by_rule = filter_.rules.empty() || contains(filter_.rules, event.rule) ||
                         (event.first == First::change && contains(filter_.rules, kStageRule));
    if (by_rule && selects(event.path, event.op)) visit(event, row.number(8));
  }
}

void write_observation(JsonWriter& json, Observations& observations) {
  const bool has_reads = observations.has_reads();
  const auto write_counters = [&](std::string_view key, const Counters& counters) {
    write_fields(json.key(key).begin_object(JsonWriter::Layout::one_line), counters, has_reads);
    json.end_object();
  };
  PathKeys keys;
  json.key("paths").begin_object();
  observations.for_each_path([&](const std::string& path, std::span<const OpCounters> ops) {
    json.key(keys.key_of(path)).begin_object();
    for (const OpCounters& op : ops) write_counters(name_of(op.op), op.counters);
    for (const Op unseen : {Op::open, Op::read}) {
      const auto is_it = [&](const OpCounters& op) { return op.op == unseen; };
      if (!has_reads && std::none_of(ops.begin(), ops.end(), is_it)) json.field(name_of(unseen), std::nullopt);
    }
    json.end_object();
  });
  json.end_object();
  keys.write(json);
  json.key("rules").begin_object();
  for (const RuleTotal& total : observations.rules()) write_counters(total.id, total.counters);
  json.end_object();
  json.field("overflow_hits", observations.overflow_hits());
}

}  // namespace stage::observe
