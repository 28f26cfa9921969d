#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/hash.h"
#include "policy/policy.h"
#include "stager/pack/format/observations.h"
#include "store/catalogue.h"

// Converts between a stage's catalogue and the observation rows of a pack.
namespace stage::pack {

// Passes the stage's runs, mounts, events and counters to the observer, those of $HOME too. With a `mount_id`, it
// passes only that mount and its runs.
void tell_observations(const store::Stage& stage, Observer& observer, const std::string& mount_id = {});

// These two parse rows of a pack, and refuse the pack for an unknown rule class or operation.
policy::Rules rules_of(const MountRow& mount);
observe::Op op_of(const std::string& name);

// Builds a new catalogue in memory from the rows that it is given.
class CatalogueDraft : public Observer {
 public:
  // `absent` must be a stage that does not exist, for which Catalogue opens an in-memory database.
  CatalogueDraft(const store::Stage& absent, store::Volume volume);

  void add_run(const RunRow& run) override;
  void add_mount(const MountRow& mount) override;
  void add_rule_total(const std::string& rule, const observe::Counters& counters) override;
  void add_event(const EventRow& event) override;
  void add_counters(const std::string& path, const std::string& op, const observe::Counters& counters) override;

  // Refuses a bundle that does not match its hash, or belongs to no run of the pack.
  void add_bundle(const std::string& run_id, std::string_view text);
  size_t runs() const { return runs_.size(); }
  // Writes the catalogue into a stage that has none yet.
  void save(const store::Stage& stage);

 private:
  int64_t id_of(const std::string& path);

  const store::Volume volume_;
  store::Catalogue catalogue_;
  store::Database& database_;
  store::Statement add_path_;
  store::Statement add_event_;
  store::Statement add_counters_;
  StringMap<int64_t> path_ids_;
  StringMap<int64_t> policies_;
  std::set<std::string> runs_;
  int64_t mount_ = 0;
};

// Passes each row to the catalogue of its volume: the workspace's or $HOME's.
class CatalogueDrafts : public Observer {
 public:
  explicit CatalogueDrafts(const store::Stage& absent)
      : workspace(absent, store::Volume::workspace), home(absent, store::Volume::home) {}

  void add_run(const RunRow& run) override { workspace.add_run(run); }
  void add_mount(const MountRow& mount) override { (present_ = mount.is_home ? &home : &workspace)->add_mount(mount); }
  void add_rule_total(const std::string& rule, const observe::Counters& counters) override {
    present_->add_rule_total(rule, counters);
  }
  void add_event(const EventRow& event) override { present_->add_event(event); }
  void add_counters(const std::string& path, const std::string& op, const observe::Counters& counters) override {
    present_->add_counters(path, op, counters);
  }

  CatalogueDraft workspace;
  CatalogueDraft home;

 private:
  CatalogueDraft* present_ = &workspace;
};

}  // namespace stage::pack
