#include "stager/pack/unpack.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/context.h"
#include "cli/output.h"
#include "cli/pack/limit_flags.h"
#include "cli/pack/summary.h"

namespace stage::cli {
namespace {

void say_how_base_differs(const pack::Unpacked& unpacked) {
  constexpr size_t kMostNamed = 10;
  const std::vector<std::string>& paths = unpacked.differing;
  if (paths.empty() || unpacked.summary.base.empty()) return;
  std::string names;
  for (size_t at = 0; at < paths.size() && at < kMostNamed; ++at) names += (at == 0 ? "" : ", ") + printable(paths[at]);
  say(fmt::format("its base is not the commit's in {}, as the sender had them: {}{}", count_of(paths.size(), "file"),
                  names, paths.size() > kMostNamed ? ", ..." : ""));
}

class Unpack : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("FILE", file_, "What `stage pack` wrote; - for standard input");
    arguments.flag("--allow-outside-links", options_.allows_outside_links,
                   "Take symlinks that lead out of the workspace");
    arguments.flag("--include-home", options_.includes_home, "Take its layer over $HOME too, if it has one");
    limits_.declare(arguments);
  }

  int run(Context& context) override {
    options_.limits = limits_.limits();
    options_.takes_packed_name = !context.options().name && !context.options().fresh;
    const Fd file = file_ == "-" ? Fd() : open_at(AT_FDCWD, context.absolute(file_), O_RDONLY | O_NOCTTY);
    const pack::Unpacked unpacked = unpack(file ? file.get() : STDIN_FILENO, context);
    const std::string& name = unpacked.stage.name();
    say(fmt::format("unpacked as stage '{}': {}", name, pack_in_words(unpacked.summary)),
        "look it over: " + context.command_on(name, "status"));
    say_how_base_differs(unpacked);
    say_what_is_missing(unpacked.summary);
    return 0;
  }

 private:
  pack::Unpacked unpack(int fd, Context& context) const {
    const store::Stage& stage = context.stage();
    try {
      return pack::unpack(fd, stage, options_, say);
    } catch (const Error& error) {
      if (error.cause() != EBADMSG) throw;
      throw Error(fmt::format("{} {}; nothing was made", file_ == "-" ? "the input" : printable(file_), error.what()),
                  error.remedy());
    }
  }

  std::string file_;
  LimitFlags limits_;
  pack::UnpackOptions options_;
};

const Registration<Unpack> unpack_verb("unpack", Group::manage, "Make a stage of a pack from another clone");

}  // namespace
}  // namespace stage::cli
