#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "telemetry/collector.h"

namespace stage::telemetry {

// Sends batches of records, and retries each as the specification says, for as long as the run lasts. Only end_within()
// may be called from a second thread.
class Sender {
 public:
  using Clock = std::chrono::steady_clock;

  // Events are given up on a little before the deadline, which leaves time for the last record, which counts the
  // dropped ones.
  enum class Rank { event, last_record };

  // `settings` must outlive this object.
  explicit Sender(const Settings& settings) : settings_(settings), collector_(settings) {}

  // Returns how many of the records the collector confirmed.
  uint64_t send(const Attributes& resource, std::span<const Record> records, Rank rank = Rank::event);
  bool has_given_up(Rank rank = Rank::event);
  // Returns why records were last dropped, or else the collector's last remark.
  const std::string& problem() const { return problem_.empty() ? remark_ : problem_; }

  void end_within(std::chrono::milliseconds patience);
  bool is_ending();
  // Sleeps, but returns early once end_within() has been called.
  void pause_until_ending(Clock::duration longest);

 private:
  std::optional<Clock::time_point> deadline(Rank rank);

  const Settings& settings_;
  Collector collector_;
  bool is_unreachable_ = false;   // true once a connection has failed after the run's end
  Clock::time_point not_before_;  // the earliest time for the next request, by Retry-After or a backoff
  std::string problem_, remark_;

  std::mutex mutex_;  // guards the rest; no other lock is taken under it
  std::condition_variable changed_;
  std::optional<Clock::time_point> ended_at_;
  Clock::duration patience_{};
};

}  // namespace stage::telemetry
