#include <doctest/doctest.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "../observe/scratch_stage.h"
#include "layer/layer.h"

namespace stage::layer {
namespace {

struct NoCache : CacheListener {
  void name_changed(const Node& /*directory*/, Name /*name*/) override {}
  void node_changed(const Node& /*node*/, bool /*content*/) override {}
};

template <typename Work>
int errno_of(Work work) {
  try {
    work();
    return 0;
  } catch (const Errno& refusal) {
    return refusal.value;
  }
}

TEST_CASE("a directory node is never attached below itself") {
  NodeTable nodes([](Node&) {});
  const auto add = [&](Node& parent, std::string_view name, NodeId id) -> Node& {
    Node& node = nodes.add(id, {.attributes = {.mode = S_IFDIR}});
    ++node.references;
    nodes.attach(parent, Name(name), node);
    return node;
  };
  Node& outer = add(nodes.root(), "a", 100);
  Node& middle = add(outer, "b", 101);
  Node& inner = add(middle, "c", 102);

  for (Node* below : {&outer, &middle, &inner})
    REQUIRE(errno_of([&] { nodes.attach(*below, Name("a"), outer); }) == ESTALE);
  CHECK(view_path(inner) == "a/b/c");
  CHECK(NodeTable::child(inner, Name("a")) == nullptr);

  // A node that has lost its name still has its parent.
  nodes.detach(outer, Name("b"));
  REQUIRE(errno_of([&] { nodes.attach(inner, Name("a"), outer); }) == ESTALE);

  nodes.attach(nodes.root(), Name("b"), middle);
  nodes.attach(inner, Name("a"), outer);
  CHECK(view_path(outer) == "b/c/a");
}

TEST_CASE("a directory that the user has moved below its own child gets a second node") {
  const observe::ScratchStage scratch;
  const auto at = [&](std::string_view path) { return join(scratch.stage.workspace(), path); };
  const auto move = [&](const char* from, const char* to) { REQUIRE(rename(at(from).c_str(), at(to).c_str()) == 0); };
  make_directories(at("a/b"));
  NoCache cache;
  Layer layer(scratch.stage, store::Volume::workspace, nullptr, cache);
  Node& outer = *layer.lookup(layer.root(), Name("a")).node;
  Node& inner = *layer.lookup(outer, Name("b")).node;

  move("a/b", "spare");
  move("a", "spare/old");
  make_directories(at("a"));
  move("spare", "a/b");

  Found found;
  // The layer hears of the moves by inotify.
  for (int tries = 0; found.node == nullptr && tries < 1000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    found = layer.lookup(inner, Name("old"));
  }
  REQUIRE(found.node != nullptr);
  CHECK(found.node != &outer);
  CHECK(layer.known_paths(*found.node).front() == "a/b/old");
  layer.close();
}

}  // namespace
}  // namespace stage::layer
