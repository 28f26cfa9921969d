#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"
#include "cli/parser.h"
#include "cli/run/own_stage.h"
#include "sandbox/keeper.h"
#include "stager/run/inside.h"

namespace stage::cli {
namespace {

// Otherwise a journal could be opened as descriptor 2, and a message be written into it.
void fill_standard_descriptors() {
  for (Fd spare = open_at(AT_FDCWD, "/", O_PATH); spare.get() <= STDERR_FILENO;
       spare = open_at(AT_FDCWD, "/", O_PATH)) {
    spare.reset();
    check(open("/dev/null", O_RDWR), "open", "/dev/null");
  }
}

// The layers below know nothing of -C and -s, so a command that they suggest would look at another stage.
std::string with_chosen_stage(const std::string& remedy, Context& context) {
  std::string text;
  size_t done = 0;
  constexpr std::string_view kStart = " stage ";
  for (size_t at = remedy.find(kStart); at != std::string::npos; at = remedy.find(kStart, at + 1)) {
    const std::string_view rest = std::string_view(remedy).substr(at + kStart.size());
    const size_t label_end = remedy.find_last_not_of(' ', at);
    if (label_end == std::string::npos || remedy[label_end] != ':') continue;
    const bool names_stage = rest.starts_with("-s ");
    if (!names_stage && !rest.starts_with("status") && !rest.starts_with("log")) continue;
    text += remedy.substr(done, at + 1 - done) + (names_stage ? context.command_start() : context.command(""));
    done = at + kStart.size();
  }
  return text + remedy.substr(done);
}

int run(Invocation& invocation) {
  if (invocation.mistake) throw Error(*invocation.mistake);
  if (!invocation.verb) return 0;
  if (environment_variable(run::kSandboxVariable) && !invocation.verb->works_in_sandbox()) {
    throw Error("only `checkpoint` and `hook` work inside `stage run`", "run this in a terminal outside the sandbox");
  }
  Context context(invocation.options);
  require_own_stage(context);
  try {
    return invocation.verb->run(context);
  } catch (const Error& error) {
    throw Error(error.what(), with_chosen_stage(error.remedy(), context), error.code(), error.cause());
  }
}

int fail(const Invocation& invocation, const Error& error) {
  if (invocation.verb) return invocation.verb->fail(error);
  say(error.what(), error.remedy());
  return static_cast<int>(error.code());
}

}  // namespace
}  // namespace stage::cli

int main(int count, char** words) {
  using namespace stage;
  if (count == 2 && words[1] == sandbox::kKeeperArgument) sandbox::keep();
  cli::Invocation invocation;
  try {
    cli::fill_standard_descriptors();
    invocation = cli::parse_command_line(std::span(words, count).subspan(count > 0 ? 1 : 0));
    const int code = cli::run(invocation);
    cli::flush_results();
    return code;
  } catch (const Error& error) {
    return cli::fail(invocation, error);
  } catch (const std::exception& error) {
    return cli::fail(invocation, Error(error.what()));
  }
}
