#include "stager/bundle/stored.h"

#include <algorithm>

#include "stager/bundle/writer.h"
#include "stager/history/checkpoints.h"

namespace stage::bundle {
namespace {

// Makes a draft bundle from the catalogue and the journal alone. This serves a mount, and a run that has not ended or
// was killed.
std::string reconstruct(const store::Stage& stage, store::Catalogue& catalogue, const store::Run& run) {
  RunRecord record{.run = run, .warnings = {"this bundle was drawn up afterwards, and says nothing of confinement"}};
  policy::Rules rules;
  for (const store::Mount& mount : catalogue.mounts()) {
    if (mount.id != run.mount_id) continue;
    rules = policy::decode_rules(mount.encoded_rules);
    record.rules = observe::rule_totals(catalogue, mount.id);
    record.has_reads = mount.observe != name_of(observe::Mode::light);
  }
  const auto marks = stager::checkpoints_of(stage);
  if (std::none_of(marks.begin(), marks.end(), [&](const layer::Mark& mark) { return mark.id == run.mark; })) {
    record.run.mark.reset();
    record.warnings.emplace_back("the run has no checkpoint, so the changes are those that the stage holds now");
  }
  const StagedFiles files(stage, record.run.mark, rules);
  std::string bundle = draft_bundle({.stage = &stage, .record = &record, .rules = &rules, .files = &files});
  ChangeList changes(files, &catalogue);
  changes.complete(stage, &catalogue);
  add_changes(bundle, changes);
  return bundle;
}

}  // namespace

std::string stored_bundle(const store::Stage& stage, store::Catalogue& catalogue, const store::Run& run) {
  auto bundle = catalogue.bundle(run.id);
  if (!bundle) bundle = reconstruct(stage, catalogue, run);
  if (const auto noted = catalogue.change_list(run.id)) {
    ChangeList changes(*noted);
    (changes.complete(stage, &catalogue) ? add_changes : add_partial_changes)(*bundle, changes);
  }
  complete_bundle(*bundle, &catalogue, run.mount_id);
  return std::move(*bundle);
}

}  // namespace stage::bundle
