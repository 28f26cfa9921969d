#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/error.h"
#include "cli/context.h"
#include "cli/verb.h"

namespace stage::cli {

struct Invocation {
  GlobalOptions options;
  std::unique_ptr<Verb> verb;    // null if none was named, or if help or the version has been printed
  std::optional<Error> mistake;  // wrong usage
};

// Declares -C, -s, --new and --color, which may go before or after any verb.
void declare_global_options(Arguments& arguments, GlobalOptions& options);

Invocation parse_command_line(std::span<char*> command_line);

}  // namespace stage::cli
