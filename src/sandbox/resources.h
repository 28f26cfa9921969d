#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "base/codec.h"

namespace stage::sandbox {

enum class Resource {
  memory,  // bytes of data, for each process
  cpu,     // seconds, for each process
  files,   // open at once, for each process
  procs,   // processes and threads in the sandbox
};

using Limits = std::map<Resource, uint64_t>;

std::string_view name_of(Resource resource);
// Reads "memory=2G". Throws a usage error.
void add_limit(Limits& limits, std::string_view text);
void encode_limits(Encoder& encoder, const Limits& limits);
Limits decode_limits(Decoder& decoder);
// Lowers this process's limits permanently, and returns them as the kernel then reports them.
Limits apply_limits(const Limits& limits);

}  // namespace stage::sandbox
