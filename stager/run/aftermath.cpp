#include "stager/run/aftermath.h"

#include <cstdint>

#include "stager/bundle/writer.h"
#include "stager/run/session.h"

namespace stage::run {

std::optional<stager::Holdings> holdings_after(const bundle::RunRecord& record, const store::Stage& stage) {
  if (!record.run.mark) return std::nullopt;
  uint64_t written = 0;
  for (const auto& total : record.rules.value_or(std::vector<observe::RuleTotal>())) {
    written += total.counters.bytes_written;
  }
  try {
    return stager::recent_holdings(stage, *record.run.mark, written);
  } catch (const Error&) {
    return std::nullopt;  // The run went well, and `status` names what is wrong with the stage.
  }
}

std::string bundle_of_refusal(const std::vector<std::string>& command, const Error& error) {
  bundle::RunRecord record = begin_record(command);
  record.failure = error;
  record.conclude();
  std::string text = bundle::draft_bundle({.record = &record, .command = &command});
  bundle::complete_bundle(text, nullptr, {});
  return text;
}

}  // namespace stage::run
