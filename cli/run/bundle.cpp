#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/report/observed.h"
#include "cli/verb.h"
#include "stager/bundle/seal.h"
#include "stager/bundle/stored.h"

namespace stage::cli {
namespace {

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
    store::Catalogue catalogue = current_catalogue(context);
    print(bundle::stored_bundle(stage, catalogue, catalogue.find_run(run_.value_or("last"))));
    return 0;
  }

 private:
  int verify(const Context& context) const {
    const std::string name = *file_ == "-" ? "standard input" : printable(*file_);
    const std::string text =
        read_to_end(*file_ == "-" ? STDIN_FILENO : open_at(AT_FDCWD, context.absolute(*file_), O_RDONLY).get());
    const std::string remedy = "get the run's own bundle again: stage bundle RUN";
    bundle::Seal found;
    try {
      found = bundle::examine_seal(text);
    } catch (const Error& error) {
      throw Error(fmt::format("{} is not a run bundle: {}", name, error.what()), remedy);
    }
    if (found.stated.empty()) throw Error(fmt::format("{} has no record_sha256 to check", name), remedy);
    if (found.schema != bundle::kBundleSchema) {
      throw Error(fmt::format("{} has the schema '{}', and this release reads {}", name, printable(found.schema),
                              bundle::kBundleSchema),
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

const Registration<Bundle> bundle_verb("bundle", Group::observe, "Print the record of a run as JSON, or verify one");

}  // namespace
}  // namespace stage::cli
