#include "observe/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::observe {

std::vector<std::string> Report::limits() const {
  std::vector<std::string> sentences{"Nothing outside the view is observed."};
  if (observations.mode() == name_of(Mode::fast)) {
    sentences.emplace_back("The kernel may have answered lookups, stats and re-reads from its cache (--observe fast).");
  }
  if (observations.mode() == name_of(Mode::light)) {
    sentences.push_back(
        fmt::format("Opens and reads were not counted{}, unless denied or asked about (--observe light).",
                    observations.has_reads() ? " in some runs" : ""));
    sentences.emplace_back("The kernel may have answered lookups, stats and listings from its cache.");
  }
  if (has_users_apart) sentences.emplace_back("What your own programs did in the view is apart: stage report --own.");
  const auto& mounts = observations.mounts();
  const auto is_abrupt = [](const store::Mount& mount) { return mount.state == store::Mount::State::abrupt; };
  if (const auto last = std::find_if(mounts.rbegin(), mounts.rend(), is_abrupt); last != mounts.rend()) {
    const auto earlier = std::count_if(last + 1, mounts.rend(), is_abrupt);
    sentences.push_back(fmt::format("The run of {} ended abruptly{}: its last second may be missing.",
                                    time_text(last->started_ms),
                                    earlier > 0 ? fmt::format(", like {} before it", earlier) : ""));
  }
  if (const uint64_t hits = observations.overflow_hits(); hits > 0) {
    sentences.push_back(fmt::format("{} went to paths past the limit of 2,000,000.", count_of(hits, "request")));
  }
  if (const uint64_t events = observations.dropped_events(); events > 0) {
    sentences.push_back(fmt::format("{} could not be kept; the counters include them.", count_of(events, "event")));
  }
  const auto overlaps = [](const store::Run& run) { return run.overlapping; };
  if (!observations.filter().mount_id.empty() && std::any_of(runs.begin(), runs.end(), overlaps)) {
    sentences.push_back(fmt::format("{} overlapped and share these counters.", count_of(runs.size(), "run")));
  }
  if (observations.shortfall()) {
    sentences.push_back(fmt::format("The latest paths and events are missing: {}.", observations.shortfall()->what()));
  }
  return sentences;
}

std::vector<Alert> Report::alerts() const {
  std::vector<Alert> own = alerts_of(observations);
  if (home == nullptr) return own;
  // Tools look for ~/.netrc and the like all the time, so list first the paths that really exist.
  std::vector<Alert> theirs = notable_alerts_of(home->observations);
  std::stable_partition(theirs.begin(), theirs.end(),
                        [&](const Alert& alert) { return exists(join(home->workspace, alert.path)); });
  std::vector<Alert> all;
  for (size_t at = 0; at < std::max(own.size(), theirs.size()); ++at) {
    if (at < own.size()) all.push_back(std::move(own[at]));
    if (at >= theirs.size()) continue;
    theirs[at].path.insert(0, "~/");
    all.push_back(std::move(theirs[at]));
  }
  return all;
}

std::string_view Report::pattern_of(std::string_view rule) const {
  const auto found = patterns.find(rule);
  if (found == patterns.end() && home != nullptr) return home->pattern_of(rule);
  return found == patterns.end() ? std::string_view() : found->second;
}

}  // namespace stage::observe
