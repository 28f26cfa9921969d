#include "stager/git/replay.h"

#include <doctest/doctest.h>

#include "base/path.h"
#include "base/temporary_directory.h"

namespace stage::stager {
namespace {

// A repository with the branches main and topic at one commit, which has the lines 1 to 9 in the file a.
class History {
 public:
  explicit History(const std::string& script) {
    sh("git init -q -b main . && git config user.name User && git config user.email user@example.com\n"
       "seq 9 > a && commit first && git branch topic\n" +
       script);
  }

  std::string sh(const std::string& script) const {
    const GitResult result = Git::in_work_tree(top_.path())
                                 .with("HOME", top_.path())
                                 .run_shell(
                                     "set -e; commit() { git add -A; git commit -q --allow-empty -m \"$@\"; }\n"
                                     "on() { git checkout -q $1; }\n" +
                                     script);
    REQUIRE_MESSAGE(result.status == 0, result.errors);
    return result.output.substr(0, result.output.find_last_not_of('\n') + 1);
  }

  Replayed replay_topic(ReplayRequest request = {}) const {
    request.tip = sh("git rev-parse topic");
    request.onto = sh("git rev-parse main");
    request.work_tree = top_.path();
    return replay(Git::in_scratch(join(top_.path(), ".git")), request);
  }

  std::string subjects(const Replayed& replayed) const {
    return sh("git log --topo-order --format=%s main.." + replayed.tip.value() + " | xargs");
  }
  std::string file(const Replayed& replayed, const std::string& path) const {
    return sh("git show '" + replayed.tip.value() + ":" + path + "' | xargs");
  }

 private:
  TemporaryDirectory top_;
};

TEST_CASE("a replay follows renames, keeps authors and empty commits, and drops what is upstream") {
  const History history(
      "on topic; sed -i s/1/one/ a; commit picked; sed -i s/9/nine/ a; commit own --author 'A <a@b>'; commit empty\n"
      "on main; commit other; git cherry-pick topic~2; sed -i s/one/uno/ a; git mv a b; commit moved");
  const Replayed replayed = history.replay_topic();
  CHECK(history.subjects(replayed) == "empty own");
  CHECK(history.file(replayed, "b") == "uno 2 3 4 5 6 7 8 nine");
  CHECK(history.sh("git log -1 --format='%an %cn' " + *replayed.tip + "~") == "A User");
  CHECK(replayed.dropped == 1);
}

TEST_CASE("commits that lie on the new base keep their ids") {
  const History history("on topic; echo > b; commit one");
  CHECK(history.replay_topic().tip == history.sh("git rev-parse topic"));
}

TEST_CASE("a replay onto an older commit leaves upstream's newer ones behind") {
  const History history("on topic; echo > b; commit base; echo > c; commit own");
  CHECK(history.subjects(history.replay_topic({.upstream = {history.sh("git rev-parse topic~")}})) == "own");
}

TEST_CASE("a conflict stops a replay, or leaves markers, or goes to one side") {
  const History history(
      "on topic; sed -i 's/1/s/; s/9/nine/' a; echo s > d; commit mine\n"
      "on main; sed -i 's/1/w/; s/5/five/' a; mkdir d; echo w > d/f; commit yours");
  const Replayed stopped = history.replay_topic();
  CHECK(!stopped.tip);
  CHECK(stopped.conflicts.at(0).subject == "mine");
  CHECK(stopped.conflicts.at(0).paths == std::vector<std::string>{"a", "d"});
  CHECK(history.file(history.replay_topic({.stops_at_conflict = false}), "a") ==
        "<<<<<<< workspace w ======= s >>>>>>> stage 2 3 4 five 6 7 8 nine");
  const Replayed ours = history.replay_topic({.stops_at_conflict = false, .winner = Winner::ours});
  CHECK(history.file(ours, "a") == "w 2 3 4 five 6 7 8 nine");
  CHECK(history.sh("git ls-tree -r --name-only " + *ours.tip + " | xargs") == "a d/f");
  const Replayed theirs = history.replay_topic({.stops_at_conflict = false, .winner = Winner::theirs});
  CHECK(history.file(theirs, "a") == "s 2 3 4 five 6 7 8 nine");
  CHECK(history.sh("git ls-tree -r --name-only " + *theirs.tip + " | xargs") == "a d");
}

TEST_CASE("the work tree's attributes choose the merge") {
  const History history(
      "echo 0 > 'l*g'; commit log; git branch -f topic; on topic; echo s >> 'l*g'; commit mine\n"
      "on main; echo w >> 'l*g'; echo 'l?g merge=union' > .gitattributes; commit yours");
  CHECK(history.file(history.replay_topic(), "l*g") == "0 w s");
}

TEST_CASE("a conflict that a merge of upstream settled stays settled") {
  const History history(
      "on topic; sed -i s/1/s/ a; commit mine; on main; sed -i s/1/w/ a; commit yours\n"
      "on topic; git merge -q main || true; seq 9 | sed s/1/both/ > a; commit settled\n"
      "on main; sed -i s/9/nine/ a; commit later");
  const Replayed replayed = history.replay_topic();
  CHECK(history.subjects(replayed) == "settled mine");
  CHECK(history.file(replayed, "a") == "both 2 3 4 5 6 7 8 nine");
}

TEST_CASE("a merge of two lines of the range stays a merge") {
  const History history(
      "git branch side; on side; echo > s; commit side; on topic; echo > t; commit topic; git merge -q side -m both\n"
      "on main; echo > m; commit later");
  const Replayed replayed = history.replay_topic();
  CHECK(history.sh("git log -1 --format=%s " + *replayed.tip + "^2") == "side");
  CHECK(history.sh("git ls-tree --name-only " + *replayed.tip + " | xargs") == "a m s t");
}

}  // namespace
}  // namespace stage::stager
