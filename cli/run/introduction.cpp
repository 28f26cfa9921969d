#include "cli/run/introduction.h"

#include <fmt/core.h>

#include "cli/output.h"
#include "stager/run/profile_notice.h"

namespace stage::cli {

void introduce(const run::RunRequest& request, std::string_view lead, bool quiet) {
  if (!request.profile) return;
  const run::Notice notice = describe(*request.profile);
  if (!quiet && !notice.message.empty()) say(fmt::format("{}{}", lead, notice.message), notice.details);
  for (const auto& [message, remedy] : profile_warnings(request))
    say(fmt::format("warning: {}{}", lead, message), remedy);
}

}  // namespace stage::cli
