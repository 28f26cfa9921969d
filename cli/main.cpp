#include <unistd.h>

#include <optional>

#include "base/text.h"
#include "cli/output.h"
#include "cli/parser.h"
#include "cli/run/own_stage.h"
#include "sandbox/keeper.h"
#include "stager/run/inside.h"

namespace stage::cli {
namespace {

// Opens /dev/null as each standard stream that is closed. Otherwise a journal could be opened as descriptor 2, and a
// message would be written into it.
void fill_standard_descriptors() {
  for (Fd spare = open_at(AT_FDCWD, "/", O_PATH); spare.get() <= STDERR_FILENO;
       spare = open_at(AT_FDCWD, "/", O_PATH)) {
    spare.reset();
    check(open("/dev/null", O_RDWR), "open", "/dev/null");
  }
}

int run(Invocation& invocation, Context& context) {
  if (invocation.mistake) throw Error(*invocation.mistake);
  if (!invocation.verb) return 0;
  if (environment_variable(run::kSandboxVariable) && !invocation.verb->works_in_sandbox()) {
    throw Error("only `checkpoint` and `hook` work inside `stage run`", "run this in a terminal outside the sandbox");
  }
  require_own_stage(context);
  return invocation.verb->run(context);
}

int fail(const Invocation& invocation, const std::optional<Context>& context, const Error& error) {
  const StageChoice choice = context ? context->choice() : StageChoice();
  if (invocation.verb) return invocation.verb->fail(error, choice);
  say(error.what(), error.remedy().text(choice));
  return static_cast<int>(error.code());
}

}  // namespace
}  // namespace stage::cli

int main(int count, char** words) {
  using namespace stage;
  if (count == 2 && words[1] == sandbox::kKeeperArgument) sandbox::keep();
  cli::Invocation invocation;
  std::optional<cli::Context> context;
  try {
    cli::fill_standard_descriptors();
    invocation = cli::parse_command_line(std::span(words, count).subspan(count > 0 ? 1 : 0));
    const int code = cli::run(invocation, context.emplace(invocation.options));
    cli::flush_results();
    return code;
  } catch (const Error& error) {
    return cli::fail(invocation, context, error);
  } catch (const std::exception& error) {
    return cli::fail(invocation, context, Error(error.what()));
  }
}
