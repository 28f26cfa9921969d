#include <doctest/doctest.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "observe/batch.h"
#include "observe/queries.h"
#include "tests/unit/observe/scratch_stage.h"

namespace stage::observe {
namespace {

struct Saved : ScratchStage {
  std::map<std::pair<std::string, Op>, Counters> counters() const {
    store::Catalogue catalogue(stage);
    std::map<std::pair<std::string, Op>, Counters> all;
    Observations(catalogue, {}).for_each_path([&](const std::string& path, auto ops) {
      for (const OpCounters& op : ops) all[{path, op.op}] = op.counters;
    });
    return all;
  }

  std::vector<Event> events() const {
    store::Catalogue catalogue(stage);
    std::vector<Event> all;
    Observations(catalogue, {}).for_each_event([&](const Event& event, int64_t) { all.push_back(event); });
    return all;
  }
};

TEST_CASE_FIXTURE(Saved, "counts from many threads add up exactly, while they are being saved and folded") {
  constexpr uint64_t kThreads = 8;
  constexpr uint64_t kEach = 12'500;
  {
    Recorder recorder(stage, {.rule_ids = {"fs.allow.0"}});
    const std::array<uint32_t, 1> rules{0};
    std::vector<std::jthread> threads;
    for (uint64_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&] {
        for (uint64_t at = 0; at < kEach; ++at) {
          Path* path = path_in(recorder, "d" + std::to_string(at % 5) + "/f" + std::to_string(at % 500));
          recorder.count({.path = path, .op = Op::write, .changing = true, .bytes = 3, .rules = rules});
        }
      });
    }
    for (int round = 0; round < 5; ++round) {
      recorder.flush();
      counters();
    }
  }
  const auto found = counters();
  CHECK(found.size() == 500);
  for (const auto& [key, sum] : found) CHECK(sum == Counters{.succeeded = 200, .effects = 200, .bytes_written = 600});
  store::Catalogue catalogue(stage);
  const auto totals = rule_totals(catalogue);
  REQUIRE(totals.size() == 2);
  for (const RuleTotal& total : totals) CHECK(total.counters.bytes_written == 3 * kThreads * kEach);
  CHECK(events().size() == 500);
}

TEST_CASE_FIXTURE(Saved, "one path holds every operation and outcome") {
  {
    Recorder recorder(stage, {});
    for (size_t op = 0; op < kOpCount; ++op) {
      for (const Outcome outcome : {Outcome::succeeded, Outcome::failed, Outcome::denied}) {
        for (const bool changing : {false, true})
          recorder.count({&recorder.root(), static_cast<Op>(op), outcome, changing});
      }
    }
  }
  const auto found = counters();
  CHECK(found.size() == kOpCount);
  for (const auto& [key, sum] : found) CHECK(sum == Counters{2, 2, 2, 1, 1});
}

TEST_CASE_FIXTURE(Saved, "past the limit of paths, hits overflow while changed paths and rule totals stay exact") {
  Recorder recorder(stage, {.path_limit = 3});
  for (const char* name : {"a", "b", "c", "d", "a"}) recorder.count({path_in(recorder, name, false)});
  recorder.count({.path = path_in(recorder, "new"), .op = Op::create, .changing = true});
  recorder.flush();
  const auto found = counters();
  CHECK(found.size() == 3);
  CHECK(found.at({"a", Op::lookup}).hits() == 2);
  CHECK(found.at({"new", Op::create}).effects == 1);
  CHECK(store::Catalogue(stage).mounts().at(0).overflow_hits == 2);
}

TEST_CASE_FIXTURE(Saved, "paths that are saved again and again do not pile up in the catalogue") {
  constexpr uint64_t kRounds = 30;
  Recorder recorder(stage, {});
  std::vector<Path*> paths;
  while (paths.size() < 10'000) paths.push_back(path_in(recorder, std::to_string(paths.size())));
  for (uint64_t round = 0; round < kRounds; ++round) {
    for (Path* path : paths) recorder.count({path});
    recorder.flush();
  }
  store::Catalogue catalogue(stage);
  store::Statement batches = catalogue.database().query("SELECT count(*) FROM batches");
  batches.next();
  CHECK(batches.number(0) < kRounds / 2);
  const auto found = counters();
  CHECK(found.size() == paths.size());
  CHECK(std::all_of(found.begin(), found.end(), [&](const auto& entry) { return entry.second.hits() == kRounds; }));
}

TEST_CASE_FIXTURE(Saved, "what could not be saved is saved once that is possible") {
  replace_file(stage.file("catalogue.db"), std::string(4096, 'x'), false);
  Recorder recorder(stage, {});
  recorder.count({.path = path_in(recorder, "a/b"), .op = Op::open, .reading = true});
  recorder.flush();
  CHECK_THROWS_WITH(counters(), doctest::Contains("damage"));
  remove_tree(stage.file("catalogue.db"));
  recorder.flush();
  CHECK(counters().at({"a/b", Op::open}).succeeded == 1);
  CHECK(events().size() == 1);
}

TEST_CASE_FIXTURE(Saved, "an event names the process of a thread, for each of its rules") {
  Recorder recorder(stage, {.rule_ids = {"fs.deny.0", "fs.deny.1"}});
  const std::array<uint32_t, 2> rules{0, 1};
  std::jthread([&] {
    prctl(PR_SET_NAME, "worker");
    recorder.count({.path = path_in(recorder, "key"), .outcome = Outcome::denied, .rules = rules, .thread = gettid()});
  }).join();
  recorder.flush();
  const std::vector<Event> found = events();
  REQUIRE(found.size() == 2);
  CHECK((found[0].rule == "fs.deny.0" && found[1].rule == "fs.deny.1"));
  CHECK(found[1].pid == getpid());
  CHECK(found[1].program == program_invocation_short_name);
}

TEST_CASE_FIXTURE(Saved, "a mount is live, then ended; one that is neither ended abruptly") {
  const auto state = [&] { return store::Catalogue(stage).mounts().at(0).state; };
  std::optional<Recorder> recorder(std::in_place, stage, RecorderOptions());
  recorder->flush();
  CHECK(state() == store::Mount::State::live);
  recorder.reset();
  CHECK(state() == store::Mount::State::ended);
  store::Catalogue(stage).database().execute("UPDATE mounts SET ended_ms = NULL");
  CHECK(state() == store::Mount::State::abrupt);
}

TEST_CASE("a full queue drops events and counts them") {
  EventQueue queue;
  constexpr int64_t kPushed = 200'000;
  for (int64_t time = 0; time < kPushed; ++time) queue.push({.time_ms = time});
  int64_t next = 0;
  queue.drain([&](const QueuedEvent& event) { next += event.time_ms == next ? 1 : 0; });
  CHECK(queue.dropped() > 0);
  CHECK(next + queue.dropped() == kPushed);
}

TEST_CASE("a batch that is cut short is damage") {
  PathTable table(10);
  Path& path = *table.child(*table.child(table.root(), Name("a"), true), Name("b"), true);
  table.add(path, Op::read, Tally::bytes_read, 1 << 20);
  BatchWriter writer;
  writer.add(path);
  const std::string bytes = writer.take();
  std::vector<Cell> cells;
  CHECK(BatchReader(bytes).read_counters(cells) == "a/b");
  for (size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(BatchReader({bytes.data(), size}).read_counters(cells), Error);
  }
}

}  // namespace
}  // namespace stage::observe
