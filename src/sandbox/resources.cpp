#include "sandbox/resources.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace stage::sandbox {
namespace {

constexpr std::array<std::string_view, 4> kNames{"memory", "cpu", "files", "procs"};
// RLIMIT_AS would stop Node.js and the JVM, which reserve far more address space than they use.
constexpr std::array kKernelResources{RLIMIT_DATA, RLIMIT_CPU, RLIMIT_NOFILE, RLIMIT_NPROC};

// Returns 0 for an invalid amount.
uint64_t parse_amount(Resource resource, std::string_view text) {
  if (resource == Resource::cpu) return (parse_duration_ms(text).value_or(0) + 999) / 1000;
  return parse_size(text).value_or(0);
}

}  // namespace

std::string_view name_of(Resource resource) {
  return kNames.at(static_cast<size_t>(resource));
}

void add_limit(Limits& limits, std::string_view text) {
  const size_t equals = text.find('=');
  const auto* name = std::find(kNames.begin(), kNames.end(), text.substr(0, equals));
  if (name != kNames.end() && equals != std::string_view::npos) {
    const auto resource = static_cast<Resource>(name - kNames.begin());
    if (const uint64_t amount = parse_amount(resource, text.substr(equals + 1)); amount > 0) {
      limits[resource] = amount;
      return;
    }
  }
  throw Error(fmt::format("'{}' is not a limit", printable(text)),
              "write memory=SIZE, cpu=SECONDS, files=N or procs=N, with an amount above 0", ExitCode::usage);
}

void encode_limits(Encoder& encoder, const Limits& limits) {
  encoder.number(limits.size());
  for (const auto& [resource, amount] : limits) {
    encoder.number(static_cast<uint64_t>(resource));
    encoder.number(amount);
  }
}

Limits decode_limits(Decoder& decoder) {
  Limits limits;
  for (uint64_t left = decoder.number(); left > 0; --left) {
    const auto resource = static_cast<Resource>(decoder.number());
    limits[resource] = decoder.number();
  }
  return limits;
}

Limits apply_limits(const Limits& limits) {
  Limits effective;
  for (const auto& [resource, amount] : limits) {
    const auto kernel_resource = kKernelResources.at(static_cast<size_t>(resource));
    rlimit limit{};
    check(getrlimit(kernel_resource, &limit), "read the limit on", name_of(resource));
    limit.rlim_cur = std::min<rlim_t>(amount, limit.rlim_max);
    // The hard CPU limit is a second later, so that the process ends by SIGXCPU, which says why, and not by SIGKILL.
    limit.rlim_max = std::min<rlim_t>(limit.rlim_cur + (resource == Resource::cpu ? 1 : 0), limit.rlim_max);
    check(setrlimit(kernel_resource, &limit), "limit", name_of(resource));
    check(getrlimit(kernel_resource, &limit), "read the limit on", name_of(resource));
    effective[resource] = limit.rlim_cur;
  }
  return effective;
}

}  // namespace stage::sandbox
