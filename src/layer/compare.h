#pragma once

#include <optional>
#include <string_view>

#include "layer/snapshot.h"

// Whether two versions of an entry are the same in what apply would carry over: content, mode and xattrs.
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

// Nothing if no regular file is there.
std::optional<Content> content_at(const Workspace& workspace, std::string_view path);
// The same, and nothing if we may not read it.
std::optional<Content> workspace_content(const Workspace& workspace, std::string_view path);
// Nothing if its origin is lost or may not be read, or its data is damaged.
std::optional<Content> staged_content(const Snapshot& snapshot, const Record& record);

// Bytes that cannot be read are like no others.
bool same_bytes(const std::optional<Content>& one, const std::optional<Content>& other);
// `present` is what the workspace has at `path`.
bool equals_workspace(const Snapshot& snapshot, const Record& record, std::string_view path, const Version& present);
// True if the record is as `path` was when the stage took it over, whatever has happened in the workspace since.
bool equals_base(const Snapshot& snapshot, const Record& record, std::string_view path, const Base& base);

// The old bytes that a base keeps. Nothing if it keeps none, or if a power cut has spoilt them.
std::optional<Content> kept_text(const Snapshot& snapshot, const Base& base);

// True if the workspace's entry at `path`, which is now as `present`, holds what it held for `base`.
bool holds_base(const Workspace& workspace, std::string_view path, const Version& present, const Base& base);

// What a write or a chmod changes, and a rename or a new link does not.
bool looks_unedited(const Attributes& earlier, const Attributes& later);

}  // namespace stage::layer
