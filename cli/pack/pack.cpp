#include "stager/pack/pack.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/pack/summary.h"
#include "cli/report/observed.h"
#include "cli/report/policy_flags.h"
#include "cli/verb.h"

namespace stage::cli {
namespace {

class Pack : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("-o,--output", "FILE", output_, "Where to write the pack; - for standard output");
    arguments.option("--task", "NAME", task_, "What `report --from` is to call it (else the file's name)");
    arguments.flag("--include-ignored", options_.includes_ignored, "Take git-ignored files too");
    arguments.flag("--include-home", options_.includes_home, "Take the layer over $HOME too");
    arguments.flag("--include-secrets", options_.includes_secrets, "Take files under a warn, ask or deny rule too");
  }

  int run(Context& context) override {
    constexpr size_t kLongestTask = 1000;
    if (!output_ || output_->empty() || (output_ == "-" && isatty(STDOUT_FILENO) == 1)) {
      throw Error("the pack needs a file or a pipe to go to", "name one: " + context.command("pack -o FILE"),
                  ExitCode::usage);
    }
    options_.task = task_.value_or("");
    if (options_.task.size() > kLongestTask)
      throw Error(fmt::format("a task's name has at most {} bytes", kLongestTask), "choose a shorter one",
                  ExitCode::usage);
    const store::Stage& stage = context.existing_stage();
    current_catalogue(context);
    options_.rules = rules_in_force(context);

    pack::Summary summary;
    uint64_t size = 0;
    const FileWriter write = [&](const pack::Sink& sink) {
      summary = pack::write_pack(stage, options_, [&](std::string_view bytes) {
        size += bytes.size();
        sink(bytes);
      });
    };
    // The machine that wrote a pack, such as a CI job's, may be gone the next moment.
    output_ == "-" ? write(print) : write_output_file(context.absolute(*output_), /*durable=*/true, write);
    flush_results();
    say(fmt::format("packed {} ({})", pack_in_words(summary), size_text(size)),
        output_ == "-" ? "" : "in another clone: stage unpack " + shell_quoted(*output_));
    say_what_is_missing(summary);
    return 0;
  }

 private:
  std::optional<std::string> output_;
  std::optional<std::string> task_;
  pack::PackOptions options_;
};

const Registration<Pack> pack_verb("pack", Group::manage, "Write the stage as one file, to unpack in another clone");

}  // namespace
}  // namespace stage::cli
