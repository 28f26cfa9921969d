#include "stager/pack/pack.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/pack/summary.h"
#include "cli/report/observed.h"
#include "cli/report/policy_flags.h"
#include "cli/verb.h"

namespace stage::cli {
namespace {

using Write = std::function<void(const pack::Sink&)>;

// A regular file appears whole or not at all, and is durable: the job that wrote it may be gone the next moment. A
// pipe or device is written as it is.
void write_pack_file(const std::string& typed, const Write& write) {
  const auto write_to = [&](const Fd& file) {
    if (!file) throw_system_error("write", typed);
    write([&](std::string_view bytes) { write_all(file.get(), bytes); });
  };
  if (struct stat status{}; stat(typed.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return write_to(try_open_at(AT_FDCWD, typed, O_WRONLY));
  const std::string path = real_path(typed).value_or(typed);
  const std::string draft = join(parent_of(path), fmt::format(".stage-pack-{:x}", random64()));
  try {
    const Fd file = try_open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
    write_to(file);
    check(fsync(file.get()), "write", typed);
    check(rename(draft.c_str(), path.c_str()), "write", typed);
  } catch (...) {
    unlink(draft.c_str());  // The first failure is the one to report.
    throw;
  }
  // A directory that we may write but not read cannot be synced.
  if (const Fd directory = try_open_at(AT_FDCWD, std::string(parent_of(path)), O_RDONLY); directory) {
    if (fsync(directory.get()) != 0 && errno != EINVAL) throw_system_error("write", typed);
  }
}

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
    const Write write = [&](const pack::Sink& sink) {
      summary = pack::write_pack(stage, options_, [&](std::string_view bytes) {
        size += bytes.size();
        sink(bytes);
      });
    };
    output_ == "-" ? write(print) : write_pack_file(context.absolute(*output_), write);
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
