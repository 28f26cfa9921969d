#include "sandbox/ledger.h"

#include <algorithm>
#include <cstddef>

namespace stage::sandbox {
namespace {

constexpr size_t kMostTargets = 1000;

}  // namespace

void Ledger::count_request(const std::string& target, uint64_t Traffic::*kind) {
  const std::lock_guard lock(mutex_);
  ++traffic_.total.requests;
  if (kind != nullptr) ++(traffic_.*kind);
  const bool has_room = traffic_.targets.size() < kMostTargets || traffic_.targets.contains(target);
  ++(has_room ? traffic_.targets[target].requests : traffic_.overflow);
}

void Ledger::add(const std::string& target, uint64_t HostTraffic::*counter, uint64_t amount) {
  const std::lock_guard lock(mutex_);
  traffic_.total.*counter += amount;
  if (const auto found = traffic_.targets.find(target); found != traffic_.targets.end()) {
    found->second.*counter += amount;
  }
}

void Ledger::count_refusal(const Refusal& refusal) {
  const std::lock_guard lock(mutex_);
  ++traffic_.total.denied;
  const auto found = traffic_.targets.find(refusal.target);
  if (found == traffic_.targets.end()) return;
  ++found->second.denied;
  if (std::exchange(found->second.refusal, refusal.reason) == refusal.reason || refusals_.size() == kMostTargets)
    return;
  refusals_.push_back(refusal);
  news_.signal();
}

Traffic Ledger::traffic() const {
  const std::lock_guard lock(mutex_);
  return traffic_;
}

std::vector<Refusal> Ledger::refusals_after(size_t known) const {
  const std::lock_guard lock(mutex_);
  return {refusals_.begin() + static_cast<ptrdiff_t>(std::min(known, refusals_.size())), refusals_.end()};
}

}  // namespace stage::sandbox
