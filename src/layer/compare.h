#pragma once

#include <optional>
#include <string_view>

#include "layer/snapshot.h"

// Comparing two versions of an entry in what an apply would carry over: content, mode and xattrs.
namespace stage::layer {

// The S_IFMT bits.
inline uint32_t type_of(const Version& version) {
  return version.attributes.mode & S_IFMT;
}

inline bool is_directory(const std::optional<Version>& version) {
  return version && S_ISDIR(version->attributes.mode);
}

// True if the view leaves `path` to the workspace: nothing staged is there, or hides what is.
bool shows_workspace(const State& state, std::string_view path);

// The bytes of a workspace file, or nothing if no regular file is there.
std::optional<Content> content_at(const Workspace& workspace, std::string_view path);
// Like content_at(), but also returns nothing if we may not read the file.
std::optional<Content> workspace_content(const Workspace& workspace, std::string_view path);
// The bytes of a staged file. Returns nothing if its origin is lost or unreadable, or its data is damaged.
std::optional<Content> staged_content(const Snapshot& snapshot, const Record& record);

// True if both have the same bytes. Missing or damaged bytes equal no others.
bool same_bytes(const std::optional<Content>& one, const std::optional<Content>& other);
// True if the record equals what the workspace now has at `path`, whose version is `present`.
bool equals_workspace(const Snapshot& snapshot, const Record& record, std::string_view path, const Version& present);
// True if the record is as `path` was when the stage took it over, whatever has happened in the workspace since.
bool equals_base(const Snapshot& snapshot, const Record& record, std::string_view path, const Base& base);

// The old bytes that a base keeps. Returns nothing if it keeps none, or if they are damaged.
std::optional<Content> kept_text(const Snapshot& snapshot, const Base& base);

// True if the workspace's entry at `path`, whose version is now `present`, still has the contents that `base`
// describes.
bool holds_base(const Workspace& workspace, std::string_view path, const Version& present, const Base& base);

// Compares the attributes that a write or a chmod changes. It ignores the ctime, which a rename or a new link changes
// too.
bool looks_unedited(const Attributes& earlier, const Attributes& later);

}  // namespace stage::layer
