#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "cli/verb.h"
#include "stager/pack/format/refusal.h"

namespace stage::cli {

// For the verbs that read packs.
class LimitFlags {
 public:
  void declare(Arguments& arguments) {
    arguments.option("--max-size", "SIZE", size_, "Refuse a pack that holds more (default: 4G)");
    arguments.option("--max-count", "N", count_, "Refuse one with more files or git objects (default: 1000000)");
    arguments.option("--max-ratio", "N", ratio_, "Refuse one that is compressed by more than N to 1 (default: 200)");
  }

  pack::Limits limits() const {
    const pack::Limits usual;
    return {number("--max-size", size_, usual.bytes), number("--max-count", count_, usual.count),
            number("--max-ratio", ratio_, usual.ratio)};
  }

 private:
  static uint64_t number(const std::string& flag, const std::optional<std::string>& typed, uint64_t usual) {
    const auto value = typed ? parse_size(*typed) : usual;
    if (value && *value > 0) return *value;
    throw Error(flag + " cannot be '" + printable(typed.value_or("")) + "'", "give a number above 0, such as 500 or 8G",
                ExitCode::usage);
  }

  std::optional<std::string> size_;
  std::optional<std::string> count_;
  std::optional<std::string> ratio_;
};

}  // namespace stage::cli
