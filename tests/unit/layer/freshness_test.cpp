#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "layer_parts.h"

namespace stage::layer {
namespace {

TEST_CASE("a fresh node is answered from memory until a change is reported") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");
  REQUIRE(file.is_fresh());
  OpenFiles::set_cached(lock, file, true);

  scratch.write("f", "longer");
  parts.freshness.refresh(lock, file);
  CHECK(file.attributes().size == 3);

  parts.freshness.invalidate_reported(lock, parts.nodes.root(),
                                      {.kind = DirectoryWatcher::Event::content, .name = "f"});
  CHECK_FALSE(file.is_fresh());
  CHECK_FALSE(file.is_cached());
  CHECK(parts.listener.contents == std::vector<const Node*>{&file});
  parts.freshness.refresh(lock, file);
  CHECK(file.attributes().size == 6);
  CHECK(file.is_fresh());
}

TEST_CASE("a hard link never becomes fresh, and is polled only while it is open") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  REQUIRE(link(scratch.at("f").c_str(), scratch.at("g").c_str()) == 0);
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");
  parts.freshness.refresh(lock, file);
  CHECK_FALSE(file.is_fresh());
  CHECK_FALSE(parts.freshness.poll_open_files(lock));

  parts.files.add_opener(lock, file, {.reads = true});
  scratch.write("g", "longer");
  CHECK(parts.freshness.poll_open_files(lock));
  CHECK(file.attributes().size == 6);
  CHECK(file.has_unexpected_size());
}

TEST_CASE("a read of the workspace is not current if the node was invalidated during it") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");

  const auto quiet = parts.freshness.read_workspace(
      lock, [] { return 7; }, Freshness::unchanged(file));
  CHECK(quiet.value == 7);
  CHECK(quiet.is_current);

  const auto disturb = [&] {
    const LayerLock other(parts.mutex);
    parts.freshness.invalidate(other, file, false);
    return 7;
  };
  CHECK_FALSE(parts.freshness.read_workspace(lock, disturb, Freshness::unchanged(file)).is_current);
}

TEST_CASE("a directory that is watched again before its old watch has been removed is still reported on") {
  const ScratchWorkspace scratch;
  std::atomic<int> reported_by = -1;
  DirectoryWatcher watcher(scratch.stage.workspace(), [&](std::span<const DirectoryWatcher::Event> events) {
    for (const auto& event : events) {
      if (event.name == "new") reported_by = event.watch;
    }
  });
  const Fd directory = open_at(AT_FDCWD, scratch.stage.workspace(), O_PATH | O_DIRECTORY);
  REQUIRE(watcher.queue_removal(watcher.add(directory.get())));
  const int second = watcher.add(directory.get());
  REQUIRE(second >= 0);
  watcher.remove_queued();

  scratch.write("new", "");
  for (int tries = 0; reported_by < 0 && tries < 1000; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(reported_by == second);
}

TEST_CASE("invalidating a tree drops its watch and expires its names") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& root = parts.nodes.root();
  const Node& file = parts.look_up(lock, "f");
  REQUIRE(root.directory->is_watched());

  parts.freshness.invalidate_tree(lock, root);
  CHECK_FALSE(root.directory->is_watched());
  CHECK_FALSE(file.is_fresh());
  CHECK(parts.listener.names == std::vector<std::string>{"f"});
  parts.freshness.refresh(lock, root);
  CHECK(root.directory->is_watched());
}

}  // namespace
}  // namespace stage::layer
