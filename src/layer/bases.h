#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "layer/freshness.h"
#include "layer/opened_versions.h"
#include "layer/staged_tree.h"

namespace stage::layer {

// Gathers what a later merge needs to know about the workspace files that the stage changes, replaces or deletes: see
// Base. A claim starts with only the file's version, and is *completed* here with its digest and its old text.
//
// An incomplete claim is safe, since apply then takes any sign of change for a conflict. So completing one may come
// after the request that made it, and may fail.
class Bases {
 public:
  Bases(const std::string& journal_path, const Workspace& workspace, LayerMutex& mutex, StagedTree& tree,
        Freshness& freshness, Ticker& poller, Ticker& housekeeper);

  // The base for a file with these bytes. With `keep_text` it stores them too, unless they are binary or there is no
  // room. Call it without the lock.
  Base describe(std::string_view bytes, const Version& version, bool keep_text);
  // Completes the claim at a workspace path, if the file there is still the claimed version.
  void complete(LayerLock& lock, const std::string& path, bool keep_text);
  // Completes the claim of a deleted file: now, or in the background if many files are being deleted.
  void complete_soon(LayerLock& lock, std::string path);
  // Takes the digest and the text out of a claim again if the workspace no longer has the file.
  void forget_bytes_if_gone(LayerLock& lock, const std::string& path);

  // Notes that the stage has opened this version of the workspace file that a node borrows.
  void note_opened(const LayerLock& lock, Node& node, const Version& version, const std::optional<Digest>& digest);
  // Sets `has_unseen_edit` and `saw_older` in a new base, from the versions that the stage has opened at its path.
  void compare_with_opened(const LayerLock& /*lock*/, std::string_view path, Base& base) { opened_.judge(path, base); }
  // Forgets what was opened at a path, or at each path that the steps claim or release.
  void forget_opened(const LayerLock& /*lock*/, std::string_view path) { opened_.forget(path); }
  void forget_opened(const LayerLock& /*lock*/, const Transaction& steps) { opened_.forget(steps); }

  // The rest are for the housekeeper, and take the lock themselves.

  // Completes the claims that complete_soon() has queued, and stops at `deadline`, a time of monotonic_ns(). True if
  // some remain.
  bool complete_queued(int64_t deadline);
  // Lets complete_soon() do its next few files at once again.
  void begin_round();
  // Writes the notes of what was opened to the disk.
  void save_opened() { opened_.save(mutex_); }

 private:
  std::optional<Base> read_base(const std::string& path, const Base& claimed, bool keep_text);
  bool is_claimed_as(const std::string& path, const Base& base) const;

  const Workspace& workspace_;
  LayerMutex& mutex_;
  StagedTree& tree_;
  const State& state_;
  Freshness& freshness_;
  Ticker& poller_;
  Ticker& housekeeper_;

  // The layer's lock guards the rest.
  OpenedVersions opened_;
  std::deque<std::string> queued_;  // workspace paths
  uint32_t deletions_this_round_ = 0;
};

}  // namespace stage::layer
