#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/wakeup.h"
#include "sandbox/hosts.h"
#include "sandbox/traffic.h"

namespace stage::sandbox {

// The first refusal of a target for one reason.
struct Refusal {
  std::string target;
  std::string reason;
  std::string remedy;  // the host to allow: the target, or the address that it led to

  static Refusal of_host(const Endpoint& host) { return {host.text(), "it is not an allowed host", host.text()}; }
};

// Counts a run's network traffic. Any thread may call it.
class Ledger {
 public:
  template <typename Change>
  void change(Change change) {
    const std::lock_guard lock(mutex_);
    change(traffic_);
  }

  // `kind` is the counter for this kind of request, or null if it has none.
  void count_request(const std::string& target, uint64_t Traffic::*kind);
  // Adds to one of the target's counters, and to the total.
  void add(const std::string& target, uint64_t HostTraffic::*counter, uint64_t amount);
  void count_refusal(const Refusal& refusal);

  Traffic traffic() const;
  // Returns the refusals in order, skipping the first `known`.
  std::vector<Refusal> refusals_after(size_t known) const;
  // This is signalled when there is a new refusal.
  const Wakeup& news() const { return news_; }

 private:
  mutable std::mutex mutex_;
  Traffic traffic_;                // guarded by mutex_
  std::vector<Refusal> refusals_;  // guarded by mutex_
  Wakeup news_;
};

}  // namespace stage::sandbox
