#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/hash.h"
#include "policy/policy.h"
#include "stager/pack/format/observations.h"
#include "store/catalogue.h"

// Between a stage's catalogue and the rows of a pack.
namespace stage::pack {

// Those of $HOME too. With a `mount_id`, only that mount and its runs.
void tell_observations(const store::Stage& stage, Observer& observer, const std::string& mount_id = {});

// Both refuse what is not known.
policy::Rules rules_of(const MountRow& mount);
observe::Op op_of(const std::string& name);

// Makes a new catalogue of the rows, in memory.
class CatalogueDraft : public Observer {
 public:
  // `absent` is a stage that does not exist.
  CatalogueDraft(const store::Stage& absent, store::Volume volume);

  void add_run(const RunRow& run) override;
  void add_mount(const MountRow& mount) override;
  void add_rule_total(const std::string& rule, const observe::Counters& counters) override;
  void add_event(const EventRow& event) override;
  void add_counters(const std::string& path, const std::string& op, const observe::Counters& counters) override;

  // Refuses one that is not sealed, or is of no run.
  void add_bundle(const std::string& run_id, std::string_view text);
  size_t runs() const { return runs_.size(); }
  // As the catalogue of a stage that has none yet.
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

// Gives each row to the catalogue of its volume.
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
