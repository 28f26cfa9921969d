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

// Reduces one task to the findings that a report over many tasks shows. A task is a pack, a bundle or a stage.
namespace stage::pack {

// The values are in the order of the reports' columns.
enum class Finding { read_secret, refused, changed_guarded, none };
constexpr size_t kFindingCount = 3;

// Returns "" for Finding::none.
std::string_view finding_name(Finding finding);

// Two operations that only these reports have: a staged change of a guarded path, and a connection, whose "path" is the
// host.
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
  std::string name;  // empty if the task does not name itself
  size_t runs = 0;
  std::optional<int64_t> exit_code;                             // that of the last run which has one
  std::map<std::pair<std::string, std::string>, TaskRow> rows;  // by path and operation
  std::map<std::string, observe::Counters> rules;
  std::set<std::string> failing;  // the paths that match `--fail-on`
  bool lacks_opens = false;       // it was observed with --observe light
  bool is_incomplete = false;     // a run ended abruptly, or had more paths than it could count
};

// True if `name` is the rule `id` itself, or its class, as "fs.warn" is for "fs.warn.0".
bool names_rule(std::string_view name, std::string_view id);

// Reads tasks one after another. Each read throws Error for a task that cannot be read completely.
class TaskReader {
 public:
  // `own_rules` are the reader's rules, whose guards apply in addition to each task's. `fail_on` holds rule ids and
  // classes.
  TaskReader(const policy::Rules& own_rules, std::vector<std::string> fail_on, const Limits& limits);
  ~TaskReader();

  Task read_file(const std::string& path);
  // With a `mount_id`, it reads only the observations of that mount.
  Task read_stage(const store::Stage& stage, const policy::Rules& rules, const std::string& mount_id = {});

  // Returns the rule ids in `fail_on` that no task so far has had. The result is empty until a task's rules have been
  // read.
  std::vector<std::string> unknown_rules() const;

 private:
  class Policies;
  class Tally;
  std::unique_ptr<Policies> policies_;
  Limits limits_;
};

}  // namespace stage::pack
