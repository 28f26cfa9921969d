#include "sandbox/layout.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "base/socket.h"
#include "sandbox/bubblewrap.h"

namespace stage::sandbox {
namespace {

using Kind = Place::Kind;
using Effect = ViewRule::Effect;

bool has_rule(const Layout& layout, Kind view, Effect effect, std::string_view path) {
  return std::any_of(layout.rules.begin(), layout.rules.end(), [&](const ViewRule& rule) {
    return rule.view == view && rule.effect == effect && rule.path == path;
  });
}

TEST_CASE("a view closes the real directories that are mounted over in it") {
  const Layout layout = arrange({.workspace = "/h/code/a", .git = "/h/code/main/.git", .home = "/h"});
  CHECK(place_of(layout.places, "/h/code/a/file").kind == Kind::workspace);
  CHECK(place_of(layout.places, "/h/code/a-b").kind == Kind::home);
  CHECK(has_rule(layout, Kind::home, Effect::hide_contents, "code/a"));
  CHECK(has_rule(layout, Kind::home, Effect::hide_contents, "code/main/.git"));
}

TEST_CASE("the view that holds a secret hides it, whether or not it exists") {
  LayoutRequest request{.workspace = "/h/a", .home = "/h", .secrets = {"/h/.aws"}};
  CHECK(has_rule(arrange(request), Kind::home, Effect::hide, ".aws"));
  request.workspace = "/h";
  CHECK(arrange(request).find(Kind::home) == nullptr);
  CHECK(has_rule(arrange(request), Kind::workspace, Effect::hide, ".aws"));
}

TEST_CASE("without Landlock's help, a listed socket is covered where the system is read-only") {
  // The directory must not be under /tmp, which a sandbox replaces. If the test itself runs in a sandbox, /var/tmp is
  // read-only.
  std::string directory = access("/var/tmp", W_OK) == 0 ? "/var/tmp/stage-test-XXXXXX" : "stage-test-XXXXXX";
  REQUIRE(mkdtemp(directory.data()) != nullptr);
  directory = real_path(directory).value();
  const std::string system = directory + "/a b";
  const std::string opened = directory + "/opened";
  const std::string gone = directory + "/gone";
  const Fd first = listen_at(system);
  const Fd second = listen_at(opened);
  Places places = arrange({.workspace = "/w", .writable = {opened}}).places;
  std::string table = "Num RefCount Protocol Flags Type St Inode Path\n";
  for (const auto& path : {system, opened, gone, "@" + system}) table += "0: 2 0 10000 0001 01 7 " + path + "\n";

  hide_listed_sockets(places, table);
  CHECK(place_of(places, system).kind == Kind::hidden);
  CHECK(place_of(places, opened).kind == Kind::writable);
  CHECK(place_of(places, gone).kind == Kind::readable);
  remove_tree(directory);
}

}  // namespace
}  // namespace stage::sandbox
