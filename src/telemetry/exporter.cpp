#include "telemetry/exporter.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "base/text.h"
#include "telemetry/event_tail.h"
#include "telemetry/sender.h"

namespace stage::telemetry {
namespace {

// A longer wait is cut to this, so that computing the deadline cannot overflow.
constexpr std::chrono::milliseconds kLongestPatience = std::chrono::hours(24);

Attributes with_host_name(Attributes resource) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), HOST_NAME_MAX) == 0)
    resource.insert(resource.begin(), {"host.name", to_utf8(name.data())});
  return resource;
}

// The events of one volume.
struct Source {
  store::Volume volume;
  std::string root;
  std::optional<EventTail> tail;
  std::optional<EventRecords> records;
};

}  // namespace

class Exporter::Worker {
 public:
  explicit Worker(Settings settings) : settings_(std::move(settings)) {}
  ~Worker() {
    if (thread_.joinable()) finish(std::nullopt, {});
  }

  void start(const store::Stage& stage, const store::Run& run) {
    run_ = run;
    resource_ = resource_of(stage.name(), stage.workspace(), with_host_name(settings_.resource));
    sources_.push_back({store::Volume::workspace, stage.workspace()});
    if (const auto home = stage.root(store::Volume::home)) sources_.push_back({store::Volume::home, *home});
    thread_ = std::thread([this, stage] {
      try {
        work(stage);
      } catch (const std::exception& error) {
        delivery_.problem = error.what();
      }
    });
  }

  Delivery finish(std::optional<store::Run> ended, std::chrono::milliseconds patience) {
    ended_ = std::move(ended);
    sender_.end_within(std::min(patience, kLongestPatience));
    thread_.join();
    return delivery_;
  }

 private:
  void work(const store::Stage& stage) {
    sender_.send(resource_, std::array{start_record(run_)});
    for (bool is_last = false; !is_last;) {
      sender_.pause_until_ending(settings_.delay);
      is_last = sender_.is_ending();
      if (is_last && !ended_) return;
      send_new_events(stage, is_last);
    }
    const Record end = end_record(*ended_, {delivery_.unrecorded, delivery_.dropped});
    const bool was_read = delivery_.problem.empty();
    delivery_.has_ended = sender_.send(resource_, std::array{end}, Sender::Rank::last_record) == 1 && was_read;
    if (was_read) delivery_.problem = sender_.problem();
  }

  // If a catalogue cannot be read now, the next call tries again.
  void send_new_events(const store::Stage& stage, bool is_last) {
    try {
      // Alternate between the volumes, so that a busy one does not keep the other waiting.
      for (bool more = true; more;) {
        more = false;
        for (Source& source : sources_) more = send_some(stage, source) || more;
      }
      if (!is_last) return;
      for (Source& source : sources_) delivery_.unrecorded += source.tail->unrecorded();
    } catch (const Error& error) {
      if (is_last) delivery_.problem = error.what();
    }
  }

  // Sends one volume's next events. Returns true if there may be more.
  bool send_some(const store::Stage& stage, Source& source) {
    if (!source.tail) source.tail.emplace(store::Catalogue(stage, book_of(source.volume)), run_.mount_id);
    uint64_t position = source.tail->position();
    const std::vector<observe::Event> events = source.tail->next();
    if (events.empty()) return false;
    if (!source.records) source.records.emplace(*source.tail->mount(), source.volume, source.root);

    // If the run shared its mount with others, send only the events between its own start and end.
    const bool others_go_on = sender_.is_ending() && ended_ && ended_->overlapping;
    const int64_t end_ms = others_go_on ? ended_->ended_ms.value_or(INT64_MAX) : INT64_MAX;
    std::vector<Record> batch;
    for (const observe::Event& event : events) {
      const uint64_t own_position = position++;
      if (event.time_ms < run_.started_ms || event.time_ms > end_ms) continue;
      ++delivery_.events;
      ++delivery_.dropped;
      if (!sender_.has_given_up()) batch.push_back(source.records->of(event, own_position, run_.id));
      if (batch.size() == settings_.batch_size) delivery_.dropped -= sender_.send(resource_, std::exchange(batch, {}));
    }
    if (!batch.empty()) delivery_.dropped -= sender_.send(resource_, batch);
    return events.back().time_ms <= end_ms;
  }

  const Settings settings_;
  Sender sender_{settings_};
  // Only the thread uses these four, from start() until it is joined.
  store::Run run_;
  Attributes resource_;
  std::vector<Source> sources_;
  Delivery delivery_;
  // Set before the sender is told to end, and read by the thread only once the sender says so.
  std::optional<store::Run> ended_;
  std::thread thread_;
};

Exporter::Exporter(Settings settings) : worker_(std::make_unique<Worker>(std::move(settings))) {}

Exporter::~Exporter() = default;

void Exporter::start(const store::Stage& stage, const store::Run& run) {
  worker_->start(stage, run);
}

Delivery Exporter::finish(const store::Run& run, std::chrono::milliseconds patience) {
  return worker_->finish(run, patience);
}

}  // namespace stage::telemetry
