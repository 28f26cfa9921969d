#include "stager/pack/catalogue_rows.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "observe/fold.h"
#include "observe/queries.h"
#include "observe/rows.h"
#include "policy/sources.h"
#include "stager/bundle/seal.h"

namespace stage::pack {
namespace {

MountRow row_of(const store::Mount& mount, store::Volume volume) {
  MountRow row{mount.id,
               mount.observe,
               mount.started_ms,
               mount.ended_ms,
               static_cast<int64_t>(mount.overflow_hits),
               static_cast<int64_t>(mount.dropped_events),
               volume == store::Volume::home};
  // Give a live mount an end time. Its counters are complete up to now, and a mount without an end is taken to have
  // crashed.
  if (mount.state == store::Mount::State::live) row.ended_ms = Time::now().unix_ms();
  for (policy::Rule& rule : policy::decode_rules(mount.encoded_rules)) {
    row.rules.push_back(
        {std::string(name_of(rule.rule_class)), std::move(rule.pattern), std::move(rule.source), rule.id});
  }
  return row;
}

// Passes the mounts of one catalogue to the observer. The events and the counters are each read by one query, sorted by
// mount.
void tell_mounts(store::Catalogue& catalogue, store::Volume volume, const std::string& mount_id, Observer& observer) {
  constexpr int kMountOfEvent = 8;
  constexpr int kMountOfCounters = 2;
  std::vector<store::Mount> mounts = catalogue.mounts();
  std::erase_if(mounts, [&](const store::Mount& mount) { return !mount_id.empty() && mount.id != mount_id; });
  for (const store::Mount& mount : mounts) observe::fold(catalogue, mount.number);
  store::Database& database = catalogue.database();
  const store::Transaction moment(database, store::Transaction::Kind::read);
  store::Statement event = database.query(std::string(observe::kSelectEvents) + "1 ORDER BY mount, event");
  store::Statement counters = database.query(std::string(observe::kSelectCounters) +
                                             "paths CROSS JOIN counter_rows USING (path_id) ORDER BY mount, path");
  bool has_event = event.next();
  bool has_counters = counters.next();
  for (const store::Mount& mount : mounts) {
    observer.add_mount(row_of(mount, volume));
    for (const observe::RuleTotal& total : observe::rule_totals(catalogue, mount.id))
      observer.add_rule_total(total.id, total.counters);
    for (; has_event && event.number(kMountOfEvent) <= mount.number; has_event = event.next()) {
      if (event.number(kMountOfEvent) != mount.number) continue;
      const observe::Event found = observe::event_from(event);
      observer.add_event({found.time_ms, found.path, std::string(name_of(found.op)),
                          std::string(name_of(found.outcome)), std::string(name_of(found.first)), found.rule, found.pid,
                          found.program});
    }
    for (; has_counters && counters.number(kMountOfCounters) <= mount.number; has_counters = counters.next()) {
      if (counters.number(kMountOfCounters) == mount.number)
        observer.add_counters(counters.text(0), counters.text(1), observe::counters_from(counters, 4));
    }
  }
}

bool is_safe_for_terminal(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (printable(line) != line) return false;
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return true;
}

}  // namespace

void tell_observations(const store::Stage& stage, Observer& observer, const std::string& mount_id) {
  store::Catalogue catalogue(stage);
  for (const store::Run& run : catalogue.runs()) {
    if (!mount_id.empty() && run.mount_id != mount_id) continue;
    observer.add_run({run.id, run.kind, run.mount_id, run.command, run.started_ms, run.ended_ms, run.state,
                      run.exit_code, run.mark});
  }
  tell_mounts(catalogue, store::Volume::workspace, mount_id, observer);
  store::Catalogue of_home(stage, store::Book::home);
  tell_mounts(of_home, store::Volume::home, mount_id, observer);
}

policy::Rules rules_of(const MountRow& mount) {
  policy::Rules rules;
  for (const RuleRow& rule : mount.rules) {
    const auto* found = std::find_if(policy::kClasses.begin(), policy::kClasses.end(),
                                     [&](policy::Class each) { return name_of(each) == rule.rule_class; });
    if (found == policy::kClasses.end()) refuse("is damaged: a rule has the unknown class " + rule.rule_class);
    try {
      policy::add_rule(rules, *found, rule.pattern, rule.source);
    } catch (const Error& error) {
      refuse(fmt::format("is damaged: {}", error.what()));
    }
  }
  // Restore the sender's ids only now, since add_rule() numbers each rule from the last id of its class.
  for (size_t at = 0; at < rules.size(); ++at) {
    constexpr size_t kMostDigits = 6;
    const std::string& id = mount.rules[at].id;
    if (id.empty()) continue;
    const size_t digits = id.size() - 1 - id.find_last_not_of("0123456789");
    if (!id.starts_with(fmt::format("fs.{}.", mount.rules[at].rule_class)) || digits == 0 || digits > kMostDigits ||
        id[id.size() - digits - 1] != '.') {
      refuse("is damaged: a rule has the id " + id);
    }
    rules[at].id = id;
  }
  return rules;
}

observe::Op op_of(const std::string& name) {
  const auto op = observe::op_named(name);
  if (!op) refuse(fmt::format("is damaged: '{}' is no operation", printable(name)));
  return *op;
}

CatalogueDraft::CatalogueDraft(const store::Stage& absent, store::Volume volume)
    : volume_(volume),
      catalogue_(absent, book_of(volume)),
      database_(catalogue_.database()),
      add_path_(database_.prepare("INSERT INTO paths (path) VALUES (?)")),
      add_event_(database_.prepare("INSERT INTO event_rows (mount, time_ms, path_id, op, outcome, rule, first, pid, "
                                   "program) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")),
      add_counters_(database_.prepare("REPLACE INTO counter_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")) {}

void CatalogueDraft::add_run(const RunRow& run) {
  runs_.insert(run.id);
  catalogue_.save_run({run.id, run.kind, run.mount_id, run.command, run.started_ms, run.ended_ms, run.state,
                       run.exit_code, false, run.checkpoint});
}

void CatalogueDraft::add_mount(const MountRow& mount) {
  const auto [policy, is_new] = policies_.try_emplace(policy::encode_rules(rules_of(mount)));
  if (is_new) {
    database_.run("INSERT INTO policies (rules) VALUES (?)", store::Blob{policy->first});
    policy->second = database_.last_row();
  }
  database_.run(
      "INSERT INTO mounts (id, observe, started_ms, ended_ms, overflow_hits, dropped_events, policy) "
      "VALUES (?, ?, ?, ?, ?, ?, ?)",
      mount.id, mount.observe, mount.started_ms, mount.ended_ms, mount.overflow_hits, mount.dropped_events,
      policy->second);
  mount_ = database_.last_row();
}

void CatalogueDraft::add_rule_total(const std::string& rule, const observe::Counters& counters) {
  database_.run("REPLACE INTO rule_counters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", mount_, rule, counters.succeeded,
                counters.failed, counters.denied, counters.effects, counters.uncertain_effects, counters.bytes_read,
                counters.bytes_written);
}

int64_t CatalogueDraft::id_of(const std::string& path) {
  const auto [known, is_new] = path_ids_.try_emplace(path);
  if (is_new) {
    add_path_.with(path).next();
    known->second = database_.last_row();
  }
  return known->second;
}

void CatalogueDraft::add_event(const EventRow& event) {
  const auto add = [&](const auto& pid) {
    add_event_
        .with(mount_, event.time_ms, id_of(event.path), name_of(op_of(event.op)), event.outcome,
              unless_empty(event.rule), unless_empty(event.first), pid, unless_empty(event.program))
        .next();
  };
  event.pid != 0 ? add(event.pid) : add(std::nullopt);
}

void CatalogueDraft::add_counters(const std::string& path, const std::string& op, const observe::Counters& counters) {
  add_counters_
      .with(id_of(path), name_of(op_of(op)), mount_, counters.succeeded, counters.failed, counters.denied,
            counters.effects, counters.uncertain_effects, counters.bytes_read, counters.bytes_written,
            counters.for_writing)
      .next();
}

void CatalogueDraft::add_bundle(const std::string& run_id, std::string_view text) {
  bundle::Seal seal;
  try {
    seal = bundle::examine_seal(text);
  } catch (const Error&) {  // The check below refuses it for having no hash.
  }
  // `stage bundle` prints the text as it is, so it must also be safe for a terminal.
  if (!runs_.contains(run_id) || seal.stated.empty() || seal.stated != seal.computed ||
      bundle::seal_of(text) != seal.stated || !is_safe_for_terminal(text)) {
    refuse(fmt::format("is damaged: the bundle of {} does not match its checksum", run_id));
  }
  catalogue_.save_bundle(run_id, text);
}

void CatalogueDraft::save(const store::Stage& stage) {
  if (volume_ == store::Volume::home && mount_ == 0) return;
  const std::string path = stage.file(file_of(book_of(volume_)));
  for (store::Statement* statement : {&add_path_, &add_event_, &add_counters_}) statement->reset();
  const Fd file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL);
  database_.run("VACUUM INTO ?", path);
  store::Database(path).use_write_ahead_log();
  check(fsync(file.get()), "save", path);
}

}  // namespace stage::pack
