#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "observe/digest.h"
#include "observe/event_queue.h"

// A run's summary and `status` say what was read or refused under a rule, and cannot take the time to go through every
// event for that. So a server also saves one of each kind of such event, in the small table `signals`.
namespace stage::observe {

class SignalWriter {
 public:
  // It ignores an event that is under no `deny`, `ask`, `readonly` or `warn` rule.
  void add(const QueuedEvent& event, std::string_view rule);
  // Those that are new since the last call, or `all`.
  void save(store::Database& database, int64_t mount, bool all);

 private:
  using Key = std::tuple<const Path*, uint32_t, Op, Outcome, First, std::string>;

  std::map<Key, Event> events_;
  std::vector<const Event*> unsaved_;
};

// What was refused, and what was opened or changed under a rule; no mere lookup. The most telling come first. With a
// `mount_id`, only of that mount.
std::vector<Alert> signals_of(store::Catalogue& catalogue, const std::string& mount_id = {});
// "read .env (cat)", "refused id_rsa (od)". Each text comes once, and is safe for a terminal.
std::vector<std::string> texts_of(const std::vector<Alert>& signals, std::string_view path_lead = {});

}  // namespace stage::observe
