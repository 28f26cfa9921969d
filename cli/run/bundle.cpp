#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/run/bundle_writer.h"
#include "cli/run/seal.h"
#include "cli/verb.h"
#include "control/client.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

// For a mount, and a run that has not ended or was killed: what the catalogue and the journal still tell.
std::string reconstruct(const store::Stage& stage, store::Catalogue& catalogue, const store::Run& run) {
  RunRecord record{.run = run, .warnings = {"this bundle was drawn up afterwards, and says nothing of confinement"}};
  policy::Rules rules;
  for (const store::Mount& mount : catalogue.mounts()) {
    if (mount.id != run.mount_id) continue;
    rules = policy::decode_rules(mount.encoded_rules);
    record.rules = observe::rule_totals(catalogue, mount.id);
  }
  const auto marks = stager::checkpoints_of(stage);
  if (std::none_of(marks.begin(), marks.end(), [&](const layer::Mark& mark) { return mark.id == run.mark; })) {
    record.run.mark.reset();
    record.warnings.emplace_back("the run has no checkpoint, so the changes are those that the stage holds now");
  }
  const StagedFiles files(stage, record.run.mark, rules);
  return draft_bundle({.stage = &stage, .record = &record, .rules = &rules, .files = &files});
}

class Bundle : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("RUN", run_, "A run's id, as `stage log` shows it (else the last run)");
    arguments.option("--verify", "FILE", file_, "Check a bundle's hash instead; - is standard input");
    arguments.flag("--json", json_, "Print the bundle as JSON, as it does anyway");
  }

  int run(Context& context) override {
    if (file_ && run_) throw Error("--verify takes a FILE, and no RUN", "drop one of them", ExitCode::usage);
    if (file_) return verify(context);
    const store::Stage& stage = context.stage_to_read();
    if (auto client = stage.exists() ? control::Client::connect(stage) : std::nullopt) client->flush_counters();
    store::Catalogue catalogue(stage);
    const store::Run run = catalogue.find_run(run_.value_or("last"));
    auto bundle = catalogue.bundle(run.id);
    if (!bundle) bundle = reconstruct(stage, catalogue, run);
    complete_bundle(*bundle, &catalogue, run.mount_id);
    print(*bundle);
    return 0;
  }

 private:
  int verify(const Context& context) const {
    const std::string name = *file_ == "-" ? "standard input" : printable(*file_);
    const std::string text =
        read_to_end(*file_ == "-" ? STDIN_FILENO : open_at(AT_FDCWD, context.absolute(*file_), O_RDONLY).get());
    const std::string remedy = "get the run's own bundle again: stage bundle RUN";
    Seal found;
    try {
      found = examine_seal(text);
    } catch (const Error& error) {
      throw Error(fmt::format("{} is not a run bundle: {}", name, error.what()), remedy);
    }
    if (found.stated.empty()) throw Error(fmt::format("{} has no record_sha256 to check", name), remedy);
    if (found.schema != kBundleSchema) {
      throw Error(fmt::format("{} has the schema '{}', and this release reads {}", name, printable(found.schema),
                              kBundleSchema),
                  "use the release of stage that wrote it");
    }
    if (found.stated != found.computed) {
      throw Error(fmt::format("{} has been changed since it was written: its record_sha256 does not match", name),
                  remedy);
    }
    print(fmt::format("{}: intact, record_sha256 {}\n", name, found.computed));
    return 0;
  }

  std::optional<std::string> run_, file_;
  bool json_ = false;
};

const Registration<Bundle> registration("bundle", Group::observe, "Print the record of a run as JSON, or verify one");

}  // namespace
}  // namespace stage::cli
