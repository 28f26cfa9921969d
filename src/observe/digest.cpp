#include "observe/digest.h"

#include <algorithm>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::observe {
namespace {

std::string_view alert_verdict(const Event& event) {
  return event.verdict() != "allowed" ? event.verdict() : "asked";
}

void note_success(const Event& event, Alert& alert) {
  if (event.outcome != Outcome::succeeded || only_looks(event.op)) return;
  const bool only_opens = event.op == Op::open || event.op == Op::opendir;
  const bool reads = event.op == Op::read || event.op == Op::readlink || event.op == Op::readdir;
  alert.was_read |= reads || event.first == First::read;
  alert.was_changed |= event.first == First::change || (!reads && !only_opens);
}

int urgency_of(const Alert& alert) {
  if (alert.verdict == "denied") return 0;
  return alert.reached_content ? 1 : alert.all_failed ? 3 : 2;
}

}  // namespace

bool only_looks(Op op) {
  return op == Op::lookup || op == Op::getattr || op == Op::access || op == Op::getxattr || op == Op::listxattr;
}

std::string names_of(const OpSet& ops) {
  std::string names;
  for (size_t op = 0; op < ops.size(); ++op) {
    if (ops[op]) add_to_list(names, name_of(static_cast<Op>(op)), " ");
  }
  return names;
}

Activity::Activity(std::span<const OpCounters> ops) {
  for (const auto& [op, counters] : ops) {
    total += counters;
    all.set(static_cast<size_t>(op));
    changes.set(static_cast<size_t>(op), counters.effects > 0);
    if (op == Op::open) opens = counters.succeeded;
    if (op == Op::open) was_read = was_read || counters.succeeded > counters.effects + counters.for_writing;
    if (op == Op::read || op == Op::readlink) was_read = was_read || counters.succeeded > 0;
  }
}

std::string Alert::action() const {
  const auto has = [&](Op op) { return ops[static_cast<size_t>(op)]; };
  if (verdict == "denied") return ops.count() == 1 && has(Op::lookup) ? "look up" : names_of(ops);
  if (was_changed) return was_read ? "read and changed" : "changed";
  // An open counts as a read, since it is all that we see of a program that reads from the kernel's cache.
  if (reached_content) return has(Op::opendir) || has(Op::readdir) ? "listed" : "read";
  return all_failed ? "not there" : "looked up";
}

std::vector<Alert> alerts_of(Observations& observations) {
  return alerts_among([&](const AlertVisitor& visit) { observations.for_each_alert(visit); });
}

std::vector<Alert> alerts_among(const std::function<void(const AlertVisitor&)>& for_each_alert) {
  std::vector<Alert> alerts;
  StringMap<size_t> places;
  for_each_alert([&](const Event& event, uint64_t count) {
    const std::string_view verdict = alert_verdict(event);
    const auto [place, is_new] =
        places.try_emplace(event.path + '\0' + event.rule + '\0' + event.program + verdict[0], alerts.size());
    if (is_new) alerts.push_back({event.path, event.rule, event.program, verdict, event.pid, event.time_ms});
    Alert& alert = alerts[place->second];
    alert.hits += count;
    alert.ops.set(static_cast<size_t>(event.op));
    alert.reached_content = alert.reached_content || (event.outcome == Outcome::succeeded && !only_looks(event.op));
    note_success(event, alert);
    alert.all_failed = alert.all_failed && event.outcome == Outcome::failed;
  });

  std::stable_sort(alerts.begin(), alerts.end(),
                   [](const Alert& a, const Alert& b) { return urgency_of(a) < urgency_of(b); });
  StringMap<size_t> seen;
  std::vector<std::pair<size_t, size_t>> order;  // each alert's rank within its rule, and its index
  for (size_t place = 0; place < alerts.size(); ++place) order.emplace_back(seen[alerts[place].rule]++, place);
  std::sort(order.begin(), order.end());
  std::vector<Alert> ranked;
  ranked.reserve(order.size());
  for (const auto& [turn, place] : order) ranked.push_back(std::move(alerts[place]));
  return ranked;
}

std::vector<Alert> notable_alerts_of(Observations& observations) {
  std::vector<Alert> alerts = alerts_of(observations);
  std::erase_if(alerts, [](const Alert& alert) { return !alert.is_notable(); });
  return alerts;
}

Rollup::Sum& Rollup::Sum::operator+=(const Sum& other) {
  paths += other.paths;
  bytes += other.bytes;
  requests += other.requests;
  ops |= other.ops;
  return *this;
}

void Rollup::add(const std::string& path, const Sum& sum) {
  total_ += sum;
  if (first_paths_.size() < most_rows_) first_paths_.push_back({path, sum});
  auto directory = directories_.find(parent_of(path));
  if (directory == directories_.end()) directory = directories_.emplace(parent_of(path), Directory{{}, path}).first;
  directory->second.sum += sum;
}

std::vector<Rollup::Row> Rollup::rows() const {
  if (total_.paths <= most_rows_) return first_paths_;
  std::string_view top = directories_.begin()->first;
  for (const auto& [path, directory] : directories_) {
    while (!is_within(path, top)) top = parent_of(top);
  }
  std::map<std::string_view, Directory> parts;  // by their first name below the top
  for (const auto& [path, directory] : directories_) {
    const std::string_view below = relative_to(path, top);
    Directory& part =
        parts.try_emplace(below.substr(0, below.find('/')), Directory{{}, directory.first_path, path}).first->second;
    part.sum += directory.sum;
    while (!is_within(path, part.common)) part.common = parent_of(part.common);
  }
  std::vector<Row> rows;
  for (const auto& [name, part] : parts) {
    const std::string all = name.empty() ? join(top, "*") : std::string(part.common) + "/";
    rows.push_back({part.sum.paths == 1 ? part.first_path : all, part.sum});
  }
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.sum.paths > b.sum.paths; });
  return rows;
}

}  // namespace stage::observe
