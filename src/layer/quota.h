#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace stage::layer {

// The limit of --max-size: one budget for all that a stage holds, which its volumes share. Thread-safe.
class Quota {
 public:
  Quota(uint64_t limit, uint64_t used) : limit_(limit), used_(static_cast<int64_t>(used)) {}

  uint64_t limit() const { return limit_; }
  uint64_t room() const { return limit_ - std::min<uint64_t>(limit_, std::max<int64_t>(used_, 0)); }
  void account(int64_t bytes) { used_ += bytes; }
  // Call this after gc, which frees data without telling any layer.
  void reset(uint64_t used) { used_ = static_cast<int64_t>(used); }

 private:
  const uint64_t limit_;
  std::atomic<int64_t> used_;
};

}  // namespace stage::layer
