#include "telemetry/sender.h"

#include <algorithm>
#include <thread>

#include "base/hash.h"

namespace stage::telemetry {
namespace {

using SendResult = Attempt::Result;

constexpr std::chrono::milliseconds kFirstBackoff{200};
constexpr std::chrono::milliseconds kLongestBackoff{15'000};

// Returns a random time between half of `backoff` and all of it, so that the tasks of a fleet do not retry together.
std::chrono::milliseconds with_jitter(std::chrono::milliseconds backoff) {
  return backoff / 2 + std::chrono::milliseconds(random64() % (backoff.count() / 2 + 1));
}

}  // namespace

uint64_t Sender::send(const Attributes& resource, std::span<const Record> records, Rank rank) {
  std::string body = encode_request(settings_.encoding, resource, records);
  if (settings_.compressed) body = gzip(body);
  std::string reason;
  for (auto backoff = kFirstBackoff; !has_given_up(rank); backoff = std::min(2 * backoff, kLongestBackoff)) {
    std::this_thread::sleep_until(not_before_);
    const bool was_ending = is_ending();
    const Attempt attempt = collector_.post(body, [&] { return has_given_up(rank); });
    if (attempt.result == SendResult::accepted) {
      if (attempt.rejected > 0) problem_ = "rejected" + (attempt.reason.empty() ? "" : ", " + attempt.reason);
      if (!attempt.reason.empty()) remark_ = attempt.reason;
      return records.size() - std::min<uint64_t>(attempt.rejected, records.size());
    }
    // If we aborted this request ourselves, keep the reason of the failure before it, which says more.
    if (reason.empty() || !has_given_up(rank)) reason = attempt.reason;
    if (attempt.result == SendResult::refused) break;
    is_unreachable_ = was_ending && attempt.result == SendResult::absent;
    not_before_ = Clock::now() + attempt.retry_after;
    const Clock::time_point due = std::max(not_before_, Clock::now() + with_jitter(backoff));
    if (was_ending) {
      not_before_ = due;
    } else {
      // The run's end cuts a backoff short, but never a Retry-After that the collector asked for.
      pause_until_ending(due - Clock::now());
      if (is_ending()) backoff = kFirstBackoff / 2;
    }
  }
  if (!reason.empty() && (rank == Rank::event || problem_.empty())) problem_ = reason;
  return 0;
}

bool Sender::has_given_up(Rank rank) {
  const auto limit = deadline(rank);
  return is_unreachable_ || (limit && std::max(Clock::now(), not_before_) >= *limit);
}

std::optional<Sender::Clock::time_point> Sender::deadline(Rank rank) {
  const std::lock_guard lock(mutex_);
  if (!ended_at_) return std::nullopt;
  return *ended_at_ + (rank == Rank::event ? patience_ / 5 * 4 : patience_);
}

void Sender::end_within(std::chrono::milliseconds patience) {
  const std::lock_guard lock(mutex_);
  ended_at_ = Clock::now();
  patience_ = patience;
  changed_.notify_all();
}

bool Sender::is_ending() {
  return deadline(Rank::event).has_value();
}

void Sender::pause_until_ending(Clock::duration longest) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [&] { return ended_at_.has_value(); });
}

}  // namespace stage::telemetry
