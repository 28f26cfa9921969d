#include "stager/review/staged_file.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "layer/compare.h"

namespace stage::stager {
namespace {

// A hard link that was changed through another of its names is staged too.
const layer::Record* staged_record(const layer::Snapshot& snapshot, const std::string& path) {
  if (!layer::shows_workspace(snapshot.state(), path)) return snapshot.state().find(path);
  const auto version = snapshot.workspace().stat(path);
  return version ? snapshot.state().match(*version).record : nullptr;
}

layer::Content content_of_record(const layer::Snapshot& snapshot, const layer::Record& record,
                                 const std::string& typed) {
  if (!record.is_file()) {
    throw Error(fmt::format("{} is {}", printable(typed), record.is_directory() ? "a directory" : "a special file"),
                Remedy::command("take it as an archive: ", "export " + shell_quoted(typed) + " -o FILE.tar"));
  }
  if (auto content = snapshot.content(record)) return *content;
  throw Error(fmt::format("the bytes of {} are gone: the workspace no longer has {}", printable(typed),
                          printable(record.origin->path)),
              "put that file back, or discard this change");
}

}  // namespace

StagedFile open_staged_file(const layer::Snapshot& snapshot, const std::string& path, const std::string& typed,
                            const std::optional<std::string>& ref) {
  if (const layer::Record* record = staged_record(snapshot, path)) {
    if (S_ISLNK(record->attributes.mode)) return record->target;
    return content_of_record(snapshot, *record, typed);
  }
  if (snapshot.state().claim(path) != nullptr) {
    throw Error(fmt::format("{} was deleted or moved in the stage", printable(typed)),
                Remedy::command("see the change: ", "diff " + shell_quoted(typed)));
  }
  // If the stage changed the file only after the checkpoint, the view showed the workspace's file at that time.
  if (ref && layer::Snapshot(snapshot.stage()).state().claim(path) != nullptr) {
    if (auto content = layer::workspace_content(snapshot.workspace(), path)) return *content;
  }
  throw Error(fmt::format("{} matches no change{}", printable(typed), ref ? " at " + printable(*ref) : ""),
              Remedy::command("see the changes: ", "status --all"));
}

}  // namespace stage::stager
