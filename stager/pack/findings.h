#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "stager/pack/format/reader.h"
#include "store/stage.h"

// What one task did, in the terms that a report over many asks about. A task is a pack, a bundle or a stage.
namespace stage::pack {

// In the order of the reports' columns.
enum class Finding { read_secret, refused, changed_guarded, none };
constexpr size_t kFindingCount = 3;

// Empty for none.
std::string_view name_of(Finding finding);

// Beside the operations of a view: a staged change of a guarded path, and a connection, whose path is the host.
constexpr std::string_view kGuardedOp = "change";
constexpr std::string_view kConnectOp = "connect";
constexpr std::string_view kGuardClass = "fs.guard";
constexpr std::string_view kNetworkClass = "net";

struct TaskRow {
  observe::Counters counters;
  std::set<std::string> rules;
  Finding finding = Finding::none;
};

struct Task {
  std::string name;  // empty if it gives itself none
  size_t runs = 0;
  std::optional<int64_t> exit_code;                             // of the last run that has one
  std::map<std::pair<std::string, std::string>, TaskRow> rows;  // by path and operation
  std::map<std::string, observe::Counters> rules;
  std::set<std::string> failing;  // the paths that `fail_on` is about
  bool lacks_opens = false;       // it was observed with --observe light
  bool is_incomplete = false;     // a run ended abruptly, or had more paths than it could count
};

// True for the rule itself, and for its class.
bool names_rule(std::string_view name, std::string_view id);

// Reads tasks one after another. Each throws Error for one that cannot be read whole.
class TaskReader {
 public:
  // `own_rules` are the reader's, whose guards count beside each task's. `fail_on` has ids and classes.
  TaskReader(const policy::Rules& own_rules, std::vector<std::string> fail_on, const Limits& limits);
  ~TaskReader();

  Task read_file(const std::string& path);
  // With a `mount_id`, only the observations of that mount.
  Task read_stage(const store::Stage& stage, const policy::Rules& rules, const std::string& mount_id = {});

  // Those of `fail_on` that name a single rule which no task has had. None before the first policy was read.
  std::vector<std::string> unknown_rules() const;

 private:
  class Policies;
  class Tally;
  std::unique_ptr<Policies> policies_;
  Limits limits_;
};

}  // namespace stage::pack
