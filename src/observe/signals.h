#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "observe/digest.h"
#include "observe/event_queue.h"

// A run's summary and `status` say what was read or refused under a rule, and have no time to go through every event
// for that. So a server also saves one of each kind of such event in a small table, `signals`.
namespace stage::observe {

class SignalWriter {
 public:
  // Notes an event, if it is under a `deny`, `ask`, `readonly` or `warn` rule.
  void add(const QueuedEvent& event, std::string_view rule);
  // Saves the signals that are new since the last call, or all of them.
  void save(store::Database& database, int64_t mount, bool all);

 private:
  using Key = std::tuple<const Path*, uint32_t, Op, Outcome, First, std::string>;

  std::map<Key, Event> events_;
  std::vector<const Event*> unsaved_;
};

// Returns what was refused, and what was opened or changed under a rule, the most important first. Mere lookups are
// left out. With a `mount_id`, it reads only that mount.
std::vector<Alert> signals_of(store::Catalogue& catalogue, const std::string& mount_id = {});
// Returns phrases such as "read .env (cat)" and "refused id_rsa (od)", without duplicates and escaped for a terminal.
std::vector<std::string> texts_of(const std::vector<Alert>& signals, std::string_view path_lead = {});

}  // namespace stage::observe
