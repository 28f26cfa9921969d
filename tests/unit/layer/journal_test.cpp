#include "journal/journal.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <map>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "journal/compaction.h"
#include "journal/journal_format.h"
#include "journal/journal_reader.h"

namespace stage::layer {
namespace {

// Makes random transactions. It uses few keys, so that steps keep overwriting and clearing each other.
class RandomSteps {
 public:
  explicit RandomSteps(unsigned seed) : random_(seed) {}

  Transaction next() {
    if (below(12) == 0) return {AddMark{{.id = ++marks_, .label = name()}}};
    if (below(25) == 0) return {RemoveMark{static_cast<uint32_t>(below(marks_ + 1))}};
    Transaction steps;
    for (uint64_t count = 1 + below(3); count > 0; --count) steps.push_back(step());
    return steps;
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }
  NodeId id() { return State().next_id() + below(6); }
  std::string name() { return {static_cast<char>('a' + below(4))}; }

  Step step() {
    const Version version{{random_(), random_(), 7}, {.size = random_(), .mtime = {-5, 999'999'999}}};
    switch (below(6)) {
      case 0:
        return Put{
            {.id = id(), .blob = {1, 2, random_()}, .origin = Origin{name(), version}, .xattrs = {{"user.a", name()}}}};
      case 1:
        return Drop{id()};
      case 2:
        return Link{id(), name(), id()};
      case 3:
        return Unlink{id(), name()};
      case 4:
        return Claim{join(name(), name()), {version, Digest{random_(), random_()}}};
      default:
        return Release{join(name(), name())};
    }
  }

  std::mt19937_64 random_;
  uint32_t marks_ = 0;
};

struct Replayed {
  State state;
  std::map<uint32_t, State> at_marks;
  Scan scan;
  size_t transactions = 0;
};

Replayed replay(std::string_view bytes) {
  Replayed result;
  result.scan = scan_journal(bytes, "journal", [&](Transaction& steps, uint64_t) {
    const auto* added = std::get_if<AddMark>(steps.data());
    if (added != nullptr) result.at_marks[added->mark.id] = result.state;
    result.state.consume(steps);
    ++result.transactions;
    return true;
  });
  return result;
}

bool same(const State& a, const State& b) {
  return a.records() == b.records() && a.all_entries() == b.all_entries() && a.all_claims() == b.all_claims();
}

std::string random_journal(unsigned seed, int transactions, std::vector<size_t>* ends = nullptr) {
  RandomSteps random(seed);
  std::string bytes = journal_header();
  for (int count = 0; count < transactions; ++count) {
    frame_steps(random.next(), bytes);
    if (ends != nullptr) ends->push_back(bytes.size());
  }
  return bytes;
}

struct ScratchDirectory {
  ScratchDirectory() { make_directories(stage); }
  ~ScratchDirectory() { remove_tree(top); }

  std::string top = "/tmp/stage-unit-" + std::to_string(random64());
  std::string stage = top + "/key/stages/default";
};

}  // namespace

TEST_CASE("compaction keeps the state at the end and at each remaining mark") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const std::string bytes = random_journal(seed, 300);
    const Replayed before = replay(bytes);
    const Compacted compacted = compact_journal(bytes, "journal");
    const Replayed after = replay(compacted.bytes);
    CHECK(same(before.state, after.state));
    CHECK(before.state.epoch() == after.state.epoch());
    CHECK(before.state.next_id() == after.state.next_id());
    REQUIRE((before.state.marks() == after.state.marks()));
    for (const Mark& mark : before.state.marks()) CHECK(same(before.at_marks.at(mark.id), after.at_marks.at(mark.id)));
    CHECK(compacted.steps == after.transactions);
  }
}

TEST_CASE("the difference of two states turns one into the other") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    State from = replay(random_journal(seed, 60)).state;
    const State to = replay(random_journal(seed + 100, 60)).state;
    from.apply(difference(from, to));
    CHECK(same(from, to));
    CHECK(difference(from, to).empty());
  }
}

TEST_CASE("a journal cut anywhere gives the whole transactions before the cut, and no damage") {
  std::vector<size_t> ends;
  const std::string bytes = random_journal(1, 12, &ends);
  for (size_t size = 0; size <= bytes.size(); ++size) {
    const Replayed cut = replay(bytes.substr(0, size));
    CHECK_FALSE(cut.scan.damage);
    CHECK(cut.transactions == static_cast<size_t>(std::upper_bound(ends.begin(), ends.end(), size) - ends.begin()));
  }
}

TEST_CASE("a changed byte before a sync mark is damage that costs one transaction") {
  std::string bytes = random_journal(2, 12);
  const size_t synced = bytes.size();
  frame_sync_mark(0, bytes);
  for (size_t at = journal_header().size(); at < synced; ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    const Replayed read = replay(damaged);
    CHECK(read.scan.damage.value_or(SIZE_MAX) <= at);
    CHECK(read.transactions == 11);
  }
}

TEST_CASE("a name or path that could leave the tree is no step") {
  for (const Step& step : {Step(Link{1, "..", 2}), Step(Link{1, "a/b", 2}), Step(Claim{"../a"}), Step(Claim{"/a"}),
                           Step(Put{{.origin = Origin{"a/../../b"}}})}) {
    Transaction steps;
    CHECK_THROWS_AS(decode(encode({step}), steps), Error);
  }
}

TEST_CASE("what is appended during a compaction is kept, and a reader follows") {
  const ScratchDirectory scratch;
  const std::string path = scratch.stage + "/journal";
  State expected;
  State followed;
  JournalReader reader(path);
  {
    Journal journal(path, expected);
    std::thread compactor([&] {
      for (int round = 0; round < 5; ++round) journal.compact();
    });
    RandomSteps random(3);
    for (int count = 0; count < 3000; ++count) {
      const Transaction steps = random.next();
      journal.append(steps);
      expected.apply(steps);
      if (count % 500 == 0) reader.catch_up(followed);
    }
    compactor.join();
  }
  reader.catch_up(followed);
  CHECK(same(expected, followed));
  State reopened;
  const Journal journal(path, reopened);
  CHECK(same(expected, reopened));
}

}  // namespace stage::layer
