#include "base/fault.h"

#include <atomic>
#include <charconv>
#include <csignal>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace stage {

void fault_point(std::string_view name) {
  static const std::string setting = environment_variable("STAGE_FAULT").value_or("");
  static std::atomic<unsigned> visits = 0;
  if (std::string_view(setting).substr(0, setting.find_first_of("@:")) != name) return;
  unsigned wanted = 1;
  if (const size_t at = setting.find('@'); at != std::string::npos) {
    std::from_chars(setting.data() + at + 1, setting.data() + setting.size(), wanted);
  }
  if (++visits == wanted) check(raise(setting.ends_with(":stop") ? SIGSTOP : SIGKILL), "raise a fault at", name);
}

}  // namespace stage
