#include "layer/bases.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace stage::layer {
namespace {

// `rm -r` should not have to wait until the tree has been read. So only this many deleted files in each round of
// housekeeping are read at once, and the others in the background.
constexpr uint32_t kPromptBases = 32;
// The text of a deleted file is kept only if it could be a git ref, whose old value apply needs.
constexpr uint64_t kLongestRef = 65;
constexpr uint64_t kLargestQueuedBase = 1 << 20;

// Visits each workspace path whose file a program may be reading when it opens a borrowing node. For a hard link that
// is all of its names, since the kernel does not say by which one it was opened.
template <typename Visit>
void for_each_path_read(const State& state, const Node& node, Visit visit) {
  const auto visit_name = [&](const Node* directory, const std::string& name) {
    const auto& source = directory->directory->source();
    if (source && state.child(directory->id, Name(name)) == nullptr) visit(join(*source, name));
  };
  const Record* record = node.record();
  if (record != nullptr && state.claim_of_origin(*record) != nullptr) visit(record->origin->path);
  if (record == nullptr || node.is_named()) visit_name(node.parent, node.name);
  if (!node.extras) return;
  for (const auto& [directory, name] : node.extras->other_names) visit_name(directory, name);
}

}  // namespace

Bases::Bases(const std::string& journal_path, const Workspace& workspace, LayerMutex& mutex, StagedTree& tree,
             Freshness& freshness, Ticker& poller, Ticker& housekeeper)
    : workspace_(workspace),
      mutex_(mutex),
      tree_(tree),
      state_(tree.state()),
      freshness_(freshness),
      poller_(poller),
      housekeeper_(housekeeper),
      opened_(journal_path) {}

Base Bases::describe(std::string_view bytes, const Version& version, bool keep_text) {
  Base base{version, digest_of(bytes)};
  // A git index is binary, but apply needs the old one to tell a refresh from a change.
  if (!keep_text || (looks_binary(bytes) && !bytes.starts_with("DIRC"))) return base;
  try {
    base.text = tree_.space().pack(bytes);
  } catch (const Errno&) {  // NOLINT(bugprone-empty-catch): without room for the text, the file cannot be merged
  } catch (const Error& error) {
    if (error.cause() != ENOSPC && error.cause() != EDQUOT) throw;
  }
  return base;
}

// Runs without the lock. Returns nothing if the workspace's file is no longer the claimed one.
std::optional<Base> Bases::read_base(const std::string& path, const Base& claimed, bool keep_text) {
  const Attributes& attributes = claimed.version.attributes;
  if (S_ISLNK(attributes.mode)) {
    const std::string target = workspace_.read_link(path);
    const auto after = workspace_.stat(path);
    if (!after || !claimed.version.untouched_in(*after)) return std::nullopt;
    return describe(target, *after, false);
  }
  const SharedFd fd = workspace_.open_shared(path);
  if (!fd) return std::nullopt;
  const std::string bytes = Content{fd, 0, attributes.size}.read_all();
  const bool untouched = claimed.version.untouched_in(workspace_.stat(fd));
  if (!untouched && claimed.digest != digest_of(bytes)) return std::nullopt;
  return describe(bytes, claimed.version, keep_text || bytes.size() <= kLongestRef);
}

bool Bases::is_claimed_as(const std::string& path, const Base& base) const {
  const Base* claimed = state_.claim(path);
  return claimed != nullptr && *claimed == base;
}

void Bases::complete(LayerLock& lock, const std::string& path, bool keep_text) {
  const Base* claimed = state_.claim(path);
  if (claimed == nullptr || claimed->text || (claimed->digest && !keep_text)) return;
  const Base before = *claimed;
  const Attributes& attributes = before.version.attributes;
  if ((!S_ISREG(attributes.mode) && !S_ISLNK(attributes.mode)) || attributes.size > kLargestText) return;
  try {
    auto [base, is_current] = freshness_.read_workspace(
        lock, [&] { return read_base(path, before, keep_text); }, [&] { return is_claimed_as(path, before); });
    if (!base || !is_current) return;
    if (S_ISREG(attributes.mode)) opened_.judge(path, *base);
    if (*base == before) return;
    Transaction steps{Claim{path, *base}};
    tree_.commit(lock, steps);
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != ENOENT) log::warn(error.what());
  }
}

void Bases::complete_soon(LayerLock& lock, std::string path) {
  if (deletions_this_round_++ < kPromptBases) return complete(lock, path, false);
  const Base* claimed = state_.claim(path);
  if (claimed != nullptr && claimed->version.attributes.size <= kLargestQueuedBase) queued_.push_back(std::move(path));
}

// A staged file that equals its base is no change, and disappears when the user deletes theirs. But if the stage
// deletes f, the user deletes f too, and the stage then writes f again with the old bytes, that f must stay.
void Bases::forget_bytes_if_gone(LayerLock& lock, const std::string& path) {
  const Base* claimed = state_.claim(path);
  if (claimed == nullptr || !claimed->digest) return;
  const Base before = *claimed;
  try {
    const auto [live, is_current] = freshness_.read_workspace(
        lock, [&] { return workspace_.stat(path); }, [&] { return is_claimed_as(path, before); });
    if (live || !is_current) return;
    Transaction steps{Claim{path, {before.version}}};
    tree_.commit(lock, steps);
  } catch (const Error& error) {
    if (error.cause() != EACCES) log::warn(error.what());
  }
}

void Bases::note_opened(const LayerLock& lock, Node& node, const Version& version,
                        const std::optional<Digest>& digest) {
  for_each_path_read(state_, node, [&](const std::string& path) { opened_.note(path, version, digest); });
  OpenFiles::mark_noted_as_opened(lock, node);
  housekeeper_.poke();
  if (!node.is_fresh()) poller_.poke();
}

bool Bases::complete_queued(int64_t deadline) {
  LayerLock lock(mutex_);
  while (!queued_.empty() && monotonic_ns() < deadline) {
    const std::string path = std::move(queued_.front());
    queued_.pop_front();
    complete(lock, path, false);
  }
  return !queued_.empty();
}

void Bases::begin_round() {
  const LayerLock lock(mutex_);
  deletions_this_round_ = 0;
}

}  // namespace stage::layer
