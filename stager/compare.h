#pragma once

#include <optional>
#include <string_view>

#include "layer/snapshot.h"

// Whether two versions of an entry are the same in what apply would carry over: content, mode and xattrs.
namespace stage::stager {

// The S_IFMT bits.
inline uint32_t type_of(const layer::Version& version) {
  return version.attributes.mode & S_IFMT;
}

inline bool is_directory(const std::optional<layer::Version>& version) {
  return version && S_ISDIR(version->attributes.mode);
}

// True if the view leaves `path` to the workspace: nothing staged is there, or hides what is.
bool shows_workspace(const layer::State& state, std::string_view path);

// Nothing if no regular file is there.
std::optional<layer::Content> content_at(const layer::Workspace& workspace, std::string_view path);
// The same, and nothing if we may not read it.
std::optional<layer::Content> workspace_content(const layer::Workspace& workspace, std::string_view path);
// Nothing if its origin is lost or may not be read, or its data is damaged.
std::optional<layer::Content> staged_content(const layer::Snapshot& snapshot, const layer::Record& record);

// Bytes that cannot be read are like no others.
bool same_bytes(const std::optional<layer::Content>& one, const std::optional<layer::Content>& other);
// Leaves out the labels that the host gives each new file by itself.
bool same_xattrs(layer::Xattrs one, layer::Xattrs other);

// `present` is what the workspace has at `path`.
bool equals_workspace(const layer::Snapshot& snapshot, const layer::Record& record, std::string_view path,
                      const layer::Version& present);
// True if the record is as `path` was when the stage took it over, whatever has happened in the workspace since.
bool equals_base(const layer::Snapshot& snapshot, const layer::Record& record, std::string_view path,
                 const layer::Base& base);

// The old bytes that a base keeps. Nothing if it keeps none, or if a power cut has spoilt them.
std::optional<layer::Content> kept_text(const layer::Snapshot& snapshot, const layer::Base& base);

}  // namespace stage::stager
