#include "stager/history/references.h"

#include <doctest/doctest.h>

#include <cstdlib>

#include "base/files.h"
#include "journal/journal_format.h"

namespace stage::stager {
namespace {

using namespace layer;

constexpr uint32_t kArea = 7;

Put put_file(NodeId id, uint32_t number) {
  return {{.id = id, .attributes = {.mode = S_IFREG}, .blob = {kArea, number}}};
}

class JournalFixture {
 public:
  JournalFixture() { REQUIRE(mkdtemp(home_.data()) != nullptr); }
  JournalFixture(const JournalFixture&) = delete;
  JournalFixture& operator=(const JournalFixture&) = delete;
  ~JournalFixture() { remove_tree(home_); }

  References::InArea needed_after(const Transaction& steps) const {
    const store::Stage stage("/workspace", "default", home_);
    stage.create();
    std::string bytes = journal_header();
    for (const Step& step : steps) frame_steps({&step, 1}, bytes);
    replace_file(stage.journal(store::Volume::workspace), bytes, false);
    References references;
    references.add(stage);
    return references.areas[kArea];
  }

 private:
  std::string home_ = "/tmp/stage-unit-XXXXXX";
};

TEST_CASE_FIXTURE(JournalFixture, "data is needed if the present or a standing mark has it") {
  const auto needed = needed_after({put_file(2, 1), put_file(2, 2), AddMark{{1}}, put_file(2, 3), AddMark{{2}},
                                    put_file(2, 4), put_file(3, 5), Drop{3}, RemoveMark{2}});
  CHECK(needed.files == std::set<uint32_t>{2, 4});
  CHECK(needed.retired == std::set<uint32_t>{3});
}

TEST_CASE_FIXTURE(JournalFixture, "data that outlasts a removed mark is needed by the next one") {
  const auto needed = needed_after({put_file(2, 1), AddMark{{1}}, AddMark{{2}}, Drop{2}, RemoveMark{1}});
  CHECK(needed.files == std::set<uint32_t>{1});
}

TEST_CASE_FIXTURE(JournalFixture, "the old text of a changed file is needed") {
  const auto needed = needed_after({Claim{"a", {.text = Blob{kArea, 0, 100, 20}}}});
  CHECK(needed.packed == std::map<uint64_t, uint64_t>{{100, 120}});
}

}  // namespace
}  // namespace stage::stager
