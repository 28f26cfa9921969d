#include <fmt/core.h>
#include <unistd.h>

#include "base/style.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "layer/compare.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

constexpr size_t kChunk = 1 << 18;

// A hard link that was changed through another of its names is staged too.
const layer::Record* staged_record(const layer::Snapshot& snapshot, const std::string& path) {
  if (!layer::shows_workspace(snapshot.state(), path)) return snapshot.state().find(path);
  const auto version = snapshot.workspace().stat(path);
  return version ? snapshot.state().match(*version).record : nullptr;
}

void print_content(const layer::Content& content, bool escape) {
  std::string buffer(kChunk, '\0');
  for (uint64_t at = 0; const size_t count = content.read(buffer, at);) {
    std::string_view bytes(buffer.data(), count);
    // A character that was cut in two would be shown as stray bytes.
    if (const size_t end = bytes.rfind('\n'); escape && end != std::string_view::npos) bytes = bytes.substr(0, end + 1);
    print(escape ? printable_lines(bytes) : bytes);
    at += bytes.size();
  }
}

class Show : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("PATH", path_, "A staged file, or a symlink for its target");
    arguments.option("--at", "REF", at_, "As it was at this checkpoint");
  }

  int run(Context& context) override {
    const store::Stage& stage = context.stage_to_show();
    const std::string path = context.workspace_path(path_);
    const layer::Snapshot snapshot(stage, store::Volume::workspace, stager::resolve_optional_ref(stage, at_));
    warn_of_damage(context, snapshot);
    const bool escape = isatty(STDOUT_FILENO) == 1;
    const layer::Record* record = staged_record(snapshot, path);
    if (record != nullptr && S_ISLNK(record->attributes.mode)) {
      print(escape ? printable(record->target) + "\n" : record->target);
    } else {
      print_content(record != nullptr ? content_of(context, snapshot, *record) : before_change(context, snapshot, path),
                    escape);
    }
    return 0;
  }

 private:
  layer::Content content_of(Context& context, const layer::Snapshot& snapshot, const layer::Record& record) const {
    if (!record.is_file()) {
      throw Error(fmt::format("{} is {}", printable(path_), record.is_directory() ? "a directory" : "a special file"),
                  "take it as an archive: " + context.command("export " + shell_quoted(path_) + " -o FILE.tar"));
    }
    if (auto content = snapshot.content(record)) return *content;
    throw Error(fmt::format("the bytes of {} are gone: the workspace no longer has {}", printable(path_),
                            printable(record.origin->path)),
                "put that file back, or discard this change");
  }

  // A file that the stage changed only after the checkpoint was the workspace's then.
  layer::Content before_change(Context& context, const layer::Snapshot& snapshot, const std::string& path) const {
    if (snapshot.state().claim(path) != nullptr) {
      throw Error(fmt::format("{} was deleted or moved in the stage", printable(path_)),
                  "see the change: " + context.command("diff " + shell_quoted(path_)));
    }
    std::optional<layer::Content> content;
    if (at_ && layer::Snapshot(snapshot.stage()).state().claim(path) != nullptr) {
      content = layer::workspace_content(snapshot.workspace(), path);
    }
    if (content) return *content;
    throw Error(fmt::format("{} matches no change{}", printable(path_), at_ ? " at " + printable(*at_) : ""),
                "see the changes: " + context.command("status --all"));
  }

  std::string path_;
  std::optional<std::string> at_;
};

const Registration<Show> show_verb("show", Group::review, "Print a staged file's bytes");

}  // namespace
}  // namespace stage::cli
