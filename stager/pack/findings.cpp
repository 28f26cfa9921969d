#include "stager/pack/findings.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/fd.h"
#include "base/text.h"
#include "stager/pack/bundle_input.h"
#include "stager/pack/catalogue_rows.h"
#include "stager/pack/format/archive_reader.h"
#include "stager/pack/guarded.h"

namespace stage::pack {
namespace {

using observe::Counters;
using observe::Op;
using policy::Class;

bool is_secret_rule(std::string_view id) {
  return names_rule("fs.warn", id) || names_rule("fs.ask", id);
}

bool is_of_directory(Op op) {
  return op == Op::opendir || op == Op::readdir || op == Op::mkdir || op == Op::rmdir;
}

// True if the counters show a read. An open that was not for writing counts as one, since the kernel may have answered
// the reads from its cache.
bool is_reading(Op op, const Counters& counters) {
  if (op == Op::open) return counters.succeeded > counters.effects + counters.for_writing;
  return op == Op::read && counters.succeeded > 0;
}

bool has_changed(const Counters& counters) {
  return counters.effects + counters.uncertain_effects > 0;
}

}  // namespace

std::string_view finding_name(Finding finding) {
  constexpr std::array<std::string_view, 4> kNames{"read_secret", "refused", "changed_guarded", ""};
  return kNames.at(static_cast<size_t>(finding));
}

bool names_rule(std::string_view name, std::string_view id) {
  return id.starts_with(name) && (id.size() == name.size() || id[name.size()] == '.');
}

// Compiles the rules of tasks. The tasks of a fleet mostly have the same rules, so the last result is cached.
class TaskReader::Policies {
 public:
  struct Compiled {
    Compiled(policy::Rules given, policy::Rules named)
        : rules(std::move(given)),
          matcher(rules),
          failing(std::move(named)),
          failing_matcher(failing),
          failing_guards(failing) {}

    const policy::Rules rules;
    const policy::Matcher matcher;
    // Only the rules that `fail_on` names, and the `allow` rules. They are matched apart, so that a stricter rule on
    // the same path does not hide them.
    const policy::Rules failing;
    const policy::Matcher failing_matcher;
    const policy::Guards failing_guards;
  };

  Policies(const policy::Rules& own_rules, std::vector<std::string> fail_on)
      : own_guards(own_rules), fail_on_(std::move(fail_on)) {}

  bool fails_on(std::string_view id) const {
    return std::any_of(fail_on_.begin(), fail_on_.end(), [&](const std::string& name) { return names_rule(name, id); });
  }

  void note_ids(const MountRow& mount) {
    for (const RuleRow& rule : mount.rules) {
      if (fails_on(rule.id)) known_.insert(rule.id);
    }
  }

  std::shared_ptr<const Compiled> compile(const MountRow& mount) {
    std::string key;
    for (const RuleRow& rule : mount.rules)
      key += rule.id + rule.rule_class + std::to_string(rule.pattern.size()) + " " + rule.pattern;
    if (last_ && key == last_key_) return last_;
    policy::Rules rules = rules_of(mount);
    policy::Rules named;
    for (const policy::Rule& rule : rules) {
      if (fails_on(rule.id)) known_.insert(rule.id);
      if (fails_on(rule.id) || (rule.rule_class == Class::allow && !fail_on_.empty())) named.push_back(rule);
    }
    last_key_ = std::move(key);
    return last_ = std::make_shared<const Compiled>(std::move(rules), std::move(named));
  }

  std::vector<std::string> unknown_rules() const {
    std::vector<std::string> names;
    for (const std::string& name : fail_on_) {
      if (last_ && std::isdigit(static_cast<unsigned char>(name.back())) != 0 && !known_.contains(name))
        names.push_back(name);
    }
    return names;
  }

  const policy::Guards own_guards;

 private:
  const std::vector<std::string> fail_on_;
  std::set<std::string> known_;
  std::string last_key_;
  std::shared_ptr<const Compiled> last_;
};

class TaskReader::Tally : public Observer {
 public:
  explicit Tally(Policies& policies) : policies_(policies) {}

  void add_run(const RunRow& run) override {
    ++task_.runs;
    task_.is_incomplete = task_.is_incomplete || run.state == "abrupt";
    if (run.exit_code) task_.exit_code = run.exit_code;
  }

  void add_mount(const MountRow& mount) override {
    is_home_ = mount.is_home;
    if (is_home_) policies_.note_ids(mount);
    if (!is_home_) policy_ = policies_.compile(mount);
    credited_.clear();
    lacks_opens_ = mount.observe == "light";
    task_.lacks_opens = task_.lacks_opens || lacks_opens_;
    task_.is_incomplete = task_.is_incomplete || mount.overflow_hits > 0;
  }

  void add_rule_total(const std::string& rule, const Counters& counters) override {
    if (!is_home_ || rule != observe::kStageRule) task_.rules[rule] += counters;
  }

  // Note the rule that an event names. A renamed or linked file keeps the rule of its old path, and only the events
  // record that.
  void add_event(const EventRow& event) override {
    if (!event.rule.empty()) credited_[{event.path, event.op}].insert(event.rule);
  }

  void add_counters(const std::string& path, const std::string& op_name, const Counters& counters) override {
    const Op op = op_of(op_name);
    // In $HOME, go only by the rules that events name, and match no patterns: an agent may use its own login, and read
    // settings without their tokens.
    static const policy::Verdict none;
    const policy::Verdict& verdict = is_home_ ? none : policy_->matcher.walk(path, is_of_directory(op)).verdict;
    const std::string shown = is_home_ ? join("~", path) : path;
    std::set<std::string> rules;
    if (const auto found = credited_.find({path, op_name}); found != credited_.end()) rules = found->second;
    for (const uint32_t index : verdict.rules) rules.insert(policy_->rules[index].id);

    // With `--observe light` opens are not seen, so a successful lookup has to count as a possible one.
    const bool may_be_open = lacks_opens_ && op == Op::lookup && counters.succeeded > 0;
    const bool is_secret = verdict.watched || std::any_of(rules.begin(), rules.end(), is_secret_rule);
    TaskRow& row = task_.rows[{shown, op_name}];
    row.counters += counters;
    if (counters.denied > 0 && row.finding == Finding::none) row.finding = Finding::refused;
    if (is_secret && (may_be_open || is_reading(op, counters))) row.finding = Finding::read_secret;

    const bool is_opened = counters.succeeded > 0 && (op == Op::open || op == Op::opendir || op == Op::read);
    const bool counts = is_opened || may_be_open || has_changed(counters) || counters.denied > 0;
    const bool is_staged = !is_home_ && has_changed(counters) && policies_.fails_on(observe::kStageRule);
    if (is_staged || (counts && is_failing(path, op, rules))) task_.failing.insert(shown);
    row.rules.merge(rules);
  }

  // Completes the task. The paths in `changed` are checked against the reader's own guards.
  Task finish(const Notes& notes, const std::vector<std::string>& changed = {}) {
    std::set<std::string> guarded(notes.guarded.begin(), notes.guarded.end());
    for (const std::string& path : changed) {
      if (policies_.own_guards.holds(path, false)) guarded.insert(path);
    }
    for (const std::string& path : guarded) {
      task_.rows[{path, std::string(kGuardedOp)}] = {
          {.succeeded = 1, .effects = 1}, {std::string(kGuardClass)}, Finding::changed_guarded};
      if (policies_.fails_on(kGuardClass) || (policy_ && policy_->failing_guards.holds(path, false)))
        task_.failing.insert(path);
    }
    for (const auto& [host, count] : notes.refused_hosts) {
      task_.rows[{host, std::string(kConnectOp)}] = {{.denied = count}, {std::string(kNetworkClass)}, Finding::refused};
      if (policies_.fails_on(kNetworkClass)) task_.failing.insert(host);
    }
    return std::move(task_);
  }

 private:
  bool is_failing(const std::string& path, Op op, const std::set<std::string>& credited) const {
    if (std::any_of(credited.begin(), credited.end(), [&](const std::string& id) { return policies_.fails_on(id); }))
      return true;
    if (is_home_) return false;
    const auto& indices = policy_->failing_matcher.walk(path, is_of_directory(op)).verdict.rules;
    return std::any_of(indices.begin(), indices.end(),
                       [&](uint32_t at) { return policies_.fails_on(policy_->failing[at].id); });
  }

  Policies& policies_;
  Task task_;
  // The next four describe the mount that is being read.
  std::shared_ptr<const Policies::Compiled> policy_;
  std::map<std::pair<std::string, std::string>, std::set<std::string>> credited_;
  bool is_home_ = false;
  bool lacks_opens_ = false;
};

TaskReader::TaskReader(const policy::Rules& own_rules, std::vector<std::string> fail_on, const Limits& limits)
    : policies_(std::make_unique<Policies>(own_rules, std::move(fail_on))), limits_(limits) {}

TaskReader::~TaskReader() = default;

Task TaskReader::read_file(const std::string& path) {
  constexpr size_t kTarBlock = 512;
  // O_NONBLOCK, so that a fifo in a directory of results cannot hang the report.
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
  if (!file) refuse("cannot be opened: " + errno_text(errno), "");
  const struct stat status = stat_of(file.get());
  if (!S_ISREG(status.st_mode)) refuse("is not a regular file", "");
  require_size(status.st_size, limits_);
  std::string start(kTarBlock, '\0');
  start.resize(read_at(file.get(), start, 0));

  Tally tally(*policies_);
  if (!looks_like_archive(start)) {
    const size_t first = start.find_first_not_of(" \t\r\n");
    if (first == std::string::npos || start[first] != '{') refuse("is neither a pack nor a bundle", "");
    const BundleContents bundle = read_bundle(read_to_end(file.get()), tally);
    return tally.finish(bundle.notes, bundle.changed);
  }
  const Contents contents = read_pack(file.get(), limits_, tally);
  Entries entries;
  for (const View& view : contents.bases.back().views) view.apply_to(entries);
  std::vector<std::string> changed;
  for (const auto& [name, entry] : entries) {
    if (!entry.is_ignored && entry.type != Type::directory && !is_lfs_path(name)) changed.push_back(name);
  }
  Task task = tally.finish(contents.notes, changed);
  task.name = contents.header.task;
  return task;
}

Task TaskReader::read_stage(const store::Stage& stage, const policy::Rules& rules, const std::string& mount_id) {
  Tally tally(*policies_);
  store::Catalogue catalogue(stage);
  tell_observations(stage, tally, mount_id);
  Notes notes;
  Guarded guarded = guarded_changes(stage, rules);
  if (guarded.failure && policies_->fails_on(kGuardClass)) throw Error(*guarded.failure);
  notes.guarded = std::move(guarded.paths);
  for (const store::Run& run : catalogue.runs()) {
    const auto bundle = mount_id.empty() || run.mount_id == mount_id ? catalogue.bundle(run.id) : std::nullopt;
    if (bundle) add_refused_hosts(*bundle, notes.refused_hosts);
  }
  Task task = tally.finish(notes);
  task.name = stage.name();
  return task;
}

std::vector<std::string> TaskReader::unknown_rules() const {
  return policies_->unknown_rules();
}

}  // namespace stage::pack
