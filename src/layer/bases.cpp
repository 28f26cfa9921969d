// What a merge will need to know of the workspace bytes that the stage gives up. A claim is safe without it, since
// apply then takes any sign of change for a conflict; so it can follow the operation, and may fail.

#include "base/log.h"
#include "base/text.h"
#include "layer/layer_internals.h"

namespace stage::layer {
namespace {

// Deleting a tree should not have to read it. These many deletions in a round of housekeeping do so at once, the others
// when there is time.
constexpr uint32_t kPromptBases = 32;
// The text of a deleted file is kept only if it could be a git ref, whose old value apply needs.
constexpr uint64_t kLongestRef = 65;
constexpr uint64_t kLargestQueuedBase = 1 << 20;

}  // namespace

// Runs without the lock.
Base Layer::describe(std::string_view bytes, const Version& version, bool keep_text) {
  Base base{version, digest_of(bytes)};
  // A git index is binary, but apply needs the old one to tell a refresh from a change.
  if (!keep_text || (looks_binary(bytes) && !bytes.starts_with("DIRC"))) return base;
  try {
    space_.require(bytes.size());
    base.text = area_.pack(bytes);
    space_.account(static_cast<int64_t>(bytes.size()));
  } catch (const Errno&) {  // NOLINT(bugprone-empty-catch): no room, so no merge
  } catch (const Error& error) {
    if (error.cause() != ENOSPC && error.cause() != EDQUOT) throw;
  }
  return base;
}

void Layer::complete_base(Lock& lock, const std::string& path, bool keep_text) {
  const Base* claimed = state_.claim(path);
  if (claimed == nullptr || claimed->text || (claimed->digest && !keep_text)) return;
  const Base before = *claimed;
  const Attributes& attributes = before.version.attributes;
  if ((!S_ISREG(attributes.mode) && !S_ISLNK(attributes.mode)) || attributes.size > kLargestText) return;
  poller_.poke();
  try {
    auto base = unlocked(lock, [&]() -> std::optional<Base> {
      if (S_ISLNK(attributes.mode)) {
        const std::string target = workspace_.read_link(path);
        const auto after = workspace_.stat(path);
        return after && before.version.untouched_in(*after) ? std::optional(describe(target, *after, false))
                                                            : std::nullopt;
      }
      const SharedFd fd = workspace_.open_shared(path);
      if (!fd) return std::nullopt;
      const std::string bytes = Content{fd, 0, attributes.size}.read_all();
      const bool untouched = before.version.untouched_in(workspace_.stat(fd));
      if (!untouched && before.digest != digest_of(bytes)) return std::nullopt;
      return describe(bytes, before.version, keep_text || bytes.size() <= kLongestRef);
    });
    claimed = state_.claim(path);
    if (!base || claimed == nullptr || *claimed != before) return;
    if (S_ISREG(attributes.mode)) opened_.judge(path, *base);
    if (*base == before) return;
    Transaction steps{Claim{path, *base}};
    commit(lock, steps);
  } catch (const Error& error) {
    if (error.cause() != EACCES && error.cause() != ENOENT) log::warn(error.what());
  }
}

void Layer::complete_base_soon(Lock& lock, std::string path) {
  if (bases_completed_lately_++ < kPromptBases) return complete_base(lock, path, false);
  const Base* claimed = state_.claim(path);
  if (claimed != nullptr && claimed->version.attributes.size <= kLargestQueuedBase)
    incomplete_bases_.push_back(std::move(path));
}

// For a file that has just taken a name: whatever the workspace has there has been replaced.
void Layer::complete_replaced_base(Lock& lock, const Node& directory, Name name) {
  if (state_.all_claims().empty()) return;
  const auto& source = directory.directory->source;
  if (source && state_.claim(*source, name) == nullptr) return;
  const std::string path = join(source ? *source : view_path(directory), name);
  if (!source) claim_moved_file(lock, path);
  // Unless it is that very file, moved back.
  const Record* record = state_.child(directory.id, name);
  if (record == nullptr || (record->borrows() && record->origin->path == path)) return;
  complete_base(lock, path, true);
  if (!is_followed(lock, directory)) forget_bytes_if_gone(lock, path);
}

// A file with the bytes of its base is no change, and goes when the workspace's does. That must not be the fate of one
// that the stage makes after the user has deleted theirs.
void Layer::forget_bytes_if_gone(Lock& lock, const std::string& path) {
  const Base* claimed = state_.claim(path);
  if (claimed == nullptr || !claimed->digest) return;
  const Base before = *claimed;
  try {
    if (unlocked(lock, [&] { return workspace_.stat(path); })) return;
    claimed = state_.claim(path);
    if (claimed == nullptr || *claimed != before) return;
    Transaction steps{Claim{path, {before.version}}};
    commit(lock, steps);
  } catch (const Error& error) {
    if (error.cause() != EACCES) log::warn(error.what());
  }
}

bool Layer::complete_queued_bases(int64_t deadline) {
  Lock lock = enter();
  while (!incomplete_bases_.empty() && monotonic_ns() < deadline) {
    const std::string path = std::move(incomplete_bases_.front());
    incomplete_bases_.pop_front();
    complete_base(lock, path, false);
  }
  return !incomplete_bases_.empty();
}

}  // namespace stage::layer
