#include <doctest/doctest.h>

#include "layer_parts.h"

namespace stage::layer {
namespace {

TEST_CASE("saving a draft stages an untouched file with its entry and claim, and the journal replays it") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  State written;
  {
    LayerParts parts(scratch.stage);
    LayerLock lock(parts.mutex);
    Node& file = parts.look_up(lock, "f");
    Record record = parts.staging.draft(lock, file);
    record.attributes.mode = S_IFREG | 0700;
    record.own |= kOwnMode;
    parts.staging.save(lock, file, std::move(record));

    written = parts.tree.state();
    REQUIRE(file.record() != nullptr);
    CHECK(file.record() == parts.tree.state().find("f"));
    CHECK(file.borrows());
    CHECK(file.attributes().mode == (S_IFREG | 0700));
    CHECK(written.claim("f") != nullptr);
  }
  const LayerParts replayed(scratch.stage);
  CHECK(difference(written, replayed.tree.state()).empty());
}

TEST_CASE("a node whose record is dropped becomes an orphan, whose bytes last until it is discarded") {
  const ScratchWorkspace scratch;
  scratch.write("f", "");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");
  parts.write(lock, file, "kept", 0);

  Transaction steps{Unlink{kRootId, "f"}, Drop{file.id}};
  parts.tree.commit(lock, steps);
  CHECK(file.is_orphan());
  CHECK(file.is_removed());
  CHECK(parts.nodes.find(file.id) == nullptr);
  parts.write(lock, file, "!", 4);
  CHECK(parts.tree.state().record(file.id) == nullptr);
  CHECK(parts.read(lock, file) == "kept!");
  CHECK_FALSE(parts.tree.space().has_garbage());

  parts.tree.discard_orphan(lock, file);
  CHECK(parts.tree.space().has_garbage());
}

TEST_CASE("a checkpoint freezes a blob, so that replacing the file does not free it") {
  const ScratchWorkspace scratch;
  scratch.write("f", "");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  Node& file = parts.look_up(lock, "f");
  parts.write(lock, file, "first", 0);
  const Blob at_checkpoint = file.record()->blob;

  Transaction mark{AddMark{{.id = parts.tree.state().epoch()}}};
  parts.tree.commit_marks(lock, mark);
  parts.write(lock, file, "later", 0);
  CHECK(parts.read(lock, file) == "later");
  CHECK_FALSE(parts.tree.space().has_garbage());
  CHECK(parts.data.open(at_checkpoint).read_all() == "first");
}

TEST_CASE("the next writer finds the last version of a file that was growing when its writer was killed") {
  const ScratchWorkspace scratch;
  scratch.write("f", "");
  const std::string bytes(kSmallFile + 1, 'x');
  {
    LayerParts parts(scratch.stage);
    LayerLock lock(parts.mutex);
    Node& file = parts.look_up(lock, "f");
    parts.write(lock, file, bytes, 0);
    REQUIRE(file.record()->growing);
  }
  const LayerParts recovered(scratch.stage);
  const Record* record = recovered.tree.state().find("f");
  REQUIRE(record != nullptr);
  CHECK_FALSE(record->growing);
  CHECK(recovered.data.open(record->blob).read_all() == bytes);
}

}  // namespace
}  // namespace stage::layer
