#include <doctest/doctest.h>

#include <cstdio>
#include <memory>

#include "layer_parts.h"

namespace stage::layer {
namespace {

TEST_CASE("the first write copies a file up, and leaves the workspace alone") {
  const ScratchWorkspace scratch;
  scratch.write("f", "one\n");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");

  parts.write(lock, file, "two\n", 4);
  CHECK_FALSE(file.borrows());
  CHECK(parts.read(lock, file) == "one\ntwo\n");
  CHECK(read_file_if_present(scratch.at("f")) == "one\n");
}

TEST_CASE("a small file stays in the pack for as long as it is only appended to") {
  const ScratchWorkspace scratch;
  scratch.write("f", "");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");

  parts.write(lock, file, "one ", 0);
  parts.write(lock, file, "two", 4);
  CHECK(file.record()->blob.is_packed());
  CHECK(parts.read(lock, file) == "one two");

  parts.write(lock, file, "ONE", 0);
  CHECK(file.record()->blob.has_map());
  CHECK(parts.read(lock, file) == "ONE two");
}

TEST_CASE("an append keeps a file whole when another file has been packed after it") {
  const ScratchWorkspace scratch;
  scratch.write("f", "");
  scratch.write("g", "");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& first = parts.look_up(lock, "f");
  Node& second = parts.look_up(lock, "g");

  parts.write(lock, first, "a", 0);
  parts.write(lock, second, "b", 0);
  parts.write(lock, first, "c", 1);
  CHECK(parts.read(lock, first) == "ac");
  CHECK(parts.read(lock, second) == "b");
}

TEST_CASE("an open file goes on reading the inode that the user has replaced, and a closed one is stale") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  scratch.write("saved", "new!");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");
  parts.files.add_opener(lock, file, {.reads = true});
  REQUIRE(parts.read(lock, file) == "old");

  REQUIRE(rename(scratch.at("saved").c_str(), scratch.at("f").c_str()) == 0);
  CHECK(parts.read(lock, file) == "old");
  parts.files.remove_opener(lock, file);
  CHECK_THROWS_AS(parts.read(lock, file), Errno);
  CHECK_FALSE(file.is_fresh());
}

TEST_CASE("descriptors stay within their budget, and are closed only after the lock is dropped") {
  const ScratchWorkspace scratch;
  scratch.write("f", "first");
  scratch.write("g", "second");
  LayerParts parts(scratch.stage, 1);
  LayerLock lock(parts.mutex);
  Node& first = parts.look_up(lock, "f");
  Node& second = parts.look_up(lock, "g");
  for (Node* file : {&first, &second}) parts.files.add_opener(lock, *file, {.reads = true});
  CHECK(parts.read(lock, first) == "first");
  CHECK(parts.read(lock, second) == "second");
  const std::weak_ptr<const Fd> kept = first.descriptor();
  CHECK_FALSE(kept.expired());
  CHECK_FALSE(second.descriptor());

  parts.files.remove_opener(lock, first);
  CHECK_FALSE(kept.expired());
  CHECK(lock.unlocked([&] { return kept.expired(); }));
  parts.read(lock, second);
  CHECK(second.descriptor());
}

TEST_CASE("no handle uses the kernel's cache while a writer bypasses it") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");
  const OpenRequest reader{.reads = true, .may_bypass_cache = true};
  const OpenRequest writer{.writes = true, .may_bypass_cache = true};

  const Opened direct = parts.files.add_opener(lock, file, writer);
  CHECK(direct.bypasses_cache);
  CHECK(parts.files.add_opener(lock, file, reader).bypasses_cache);
  CHECK(OpenFiles::remove_writer(lock, file, direct));
  parts.files.remove_opener(lock, file);
  CHECK_FALSE(parts.files.add_opener(lock, file, reader).bypasses_cache);
  CHECK_FALSE(parts.files.add_opener(lock, file, writer).bypasses_cache);
}

}  // namespace
}  // namespace stage::layer
