#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "stager/pack/fleet_selection.h"

namespace stage::pack {

// Reads the tasks of one report, one at a time: it filters each, adds it to the totals and hands it to the writer.
class Fleet {
 public:
  struct Listener {
    std::function<void(const Task&)> read;  // before the task's rows are filtered
    std::function<void(const Damaged&)> skipped;
  };

  Fleet(TaskReader& reader, RowFilter filter, std::unique_ptr<FleetWriter> writer, Listener listener)
      : reader_(reader), filter_(std::move(filter)), writer_(std::move(writer)), listener_(std::move(listener)) {}

  // A task that cannot be read is skipped, and listed in the totals as damaged.
  void add_file(const FleetInput& input, const std::string& path);
  // The stage's own guards are added to `rules`.
  void add_stage(const store::Stage& stage, policy::Rules rules);
  // Writes the end of the report.
  const FleetTotals& finish();

 private:
  // `source` is the task's file, and is empty for a stage.
  void add(const std::string& source, const std::string& name, const std::function<Task()>& read);

  TaskReader& reader_;
  const RowFilter filter_;
  const std::unique_ptr<FleetWriter> writer_;
  const Listener listener_;
  FleetTotals totals_;
};

}  // namespace stage::pack
