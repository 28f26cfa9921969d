#include <doctest/doctest.h>
#include <unistd.h>

#include "layer_parts.h"

namespace stage::layer {
namespace {

// Claims a workspace file with nothing but its version, as a deletion does.
void claim_bare(LayerParts& parts, const LayerLock& lock, const std::string& path) {
  Transaction steps{Claim{path, {parts.workspace.stat(path).value()}}};
  parts.tree.commit(lock, steps);
}

TEST_CASE("a completed base has the old text of a text file, and only the digest of a binary one") {
  const ScratchWorkspace scratch;
  const std::string binary("a\0b", 3);
  scratch.write("text", "line\n");
  scratch.write("binary", binary);
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  for (const char* path : {"text", "binary"}) {
    claim_bare(parts, lock, path);
    parts.bases.complete(lock, path, true);
  }
  const State& state = parts.tree.state();
  CHECK(parts.data.open(state.claim("text")->text.value()).read_all() == "line\n");
  CHECK(state.claim("binary")->digest == digest_of(binary));
  CHECK_FALSE(state.claim("binary")->text);

  REQUIRE(unlink(scratch.at("text").c_str()) == 0);
  for (const char* path : {"text", "binary"}) parts.bases.forget_bytes_if_gone(lock, path);
  CHECK_FALSE(state.claim("text")->digest);
  CHECK(state.claim("binary")->digest);
}

TEST_CASE("a base is not completed from a file that the user has changed since the claim") {
  const ScratchWorkspace scratch;
  scratch.write("f", "old");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  claim_bare(parts, lock, "f");
  scratch.write("f", "longer");
  parts.bases.complete(lock, "f", true);
  CHECK_FALSE(parts.tree.state().claim("f")->digest);
}

TEST_CASE("the bases of many deletions are left to the background, which completes them all") {
  constexpr int kFiles = 40;
  const ScratchWorkspace scratch;
  LayerParts parts(scratch.stage);
  const auto count_complete = [&] {
    int count = 0;
    for (const auto& [name, base] : *parts.tree.state().claims_in("")) count += base.digest ? 1 : 0;
    return count;
  };
  for (int number = 0; number < kFiles; ++number) {
    const std::string path = std::to_string(number);
    scratch.write(path, path);
    LayerLock lock(parts.mutex);
    claim_bare(parts, lock, path);
    parts.bases.complete_soon(lock, path);
  }
  CHECK(count_complete() == 32);
  CHECK_FALSE(parts.bases.complete_queued(INT64_MAX));
  CHECK(count_complete() == kFiles);
}

TEST_CASE("a write on top of a save that the stage has not opened is marked, also in a later mount") {
  const ScratchWorkspace scratch;
  scratch.write("saved", "old");
  scratch.write("same", "old");
  {
    LayerParts parts(scratch.stage);
    for (const char* name : {"saved", "same"}) {
      LayerLock lock(parts.mutex);
      Node& file = parts.look_up(lock, name);
      parts.bases.note_opened(lock, file, file.version, digest_of("old"));
    }
    parts.bases.save_opened();
  }
  scratch.write("saved", "new");
  LayerParts parts(scratch.stage);
  LayerLock lock(parts.mutex);
  for (const char* name : {"saved", "same"}) parts.write(lock, parts.look_up(lock, name), "!", 3);
  CHECK(parts.tree.state().claim("saved")->has_unseen_edit);
  CHECK_FALSE(parts.tree.state().claim("same")->has_unseen_edit);
}

}  // namespace
}  // namespace stage::layer
