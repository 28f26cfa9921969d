#include "control/watchers.h"

#include <doctest/doctest.h>
#include <sys/socket.h>

#include <future>

#include "control/watchers_protocol.h"
#include "tests/unit/observe/scratch_stage.h"

namespace stage::control {
namespace {

struct Watched : observe::ScratchStage {
  static Fd connect(Watchers& watchers) {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create sockets");
    watchers.add(Fd(ends[0]));
    return Fd(ends[1]);
  }

  static Notice next_of(const Fd& watcher, Notice::Kind kind) {
    for (;;) {
      Notice notice = decode_notice(receive_message(watcher.get()).value());
      if (notice.kind == kind) return notice;
    }
  }

  std::future<bool> ask(Watchers& watchers, std::string_view path) {
    const auto answer = std::make_shared<std::promise<bool>>();
    watchers.ask({path_in(recorder, path), &verdict, observe::Op::open, 0},
                 [answer](bool yes) { answer->set_value(yes); });
    return answer->get_future();
  }

  const policy::Rules rules{{policy::Class::ask, "fs.ask.0", "*"}};
  const policy::Verdict verdict{policy::Class::ask, {0}};
  observe::Recorder recorder{stage, {.rule_ids = {"fs.ask.0"}}};
};

TEST_CASE_FIXTURE(Watched, "a question that nobody answers in time is denied") {
  Watchers watchers(recorder, rules, std::chrono::milliseconds(20));
  const Fd watcher = connect(watchers);
  CHECK_FALSE(ask(watchers, "a").get());
  CHECK(next_of(watcher, Notice::Kind::denied).number == 1);
}

TEST_CASE_FIXTURE(Watched, "always for a rule settles the questions that wait behind it") {
  Watchers watchers(recorder, rules);
  const Fd watcher = connect(watchers);
  auto first = ask(watchers, "a");
  auto second = ask(watchers, "b");
  send_message(watcher.get(), encode_answer({next_of(watcher, Notice::Kind::question).number, Choice::rule}));
  CHECK((first.get() && second.get()));
}

TEST_CASE_FIXTURE(Watched, "open questions are denied when the last watcher goes or talks nonsense, and at the end") {
  std::optional<Watchers> watchers(std::in_place, recorder, rules);
  Fd watcher = connect(*watchers);
  auto answer = ask(*watchers, "a");
  SUBCASE("goes") {
    watcher.reset();
  }
  SUBCASE("talks nonsense") {
    send_message(watcher.get(), {"answer", "\x01\x09"});
  }
  SUBCASE("at the end") {
    watchers.reset();
  }
  CHECK_FALSE(answer.get());
}

TEST_CASE_FIXTURE(Watched, "a watcher that does not read holds nothing up, and is told what it missed") {
  constexpr uint64_t kEvents = 40'000;
  Watchers watchers(recorder, rules);
  const Fd watcher = connect(watchers);
  const observe::Hit hit{.path = path_in(recorder, std::string(200, 'a')), .rules = verdict.rules};
  for (uint64_t count = 0; count < kEvents; ++count) recorder.count(hit);
  recorder.flush();
  uint64_t heard = 0;
  uint64_t dropped = 0;
  while (heard + dropped < kEvents) {
    const Notice notice = decode_notice(receive_message(watcher.get()).value());
    heard += notice.events.size();
    dropped += notice.number;
  }
  CHECK(dropped > 0);
  CHECK(heard + dropped == kEvents);
}

}  // namespace
}  // namespace stage::control
