#include <unistd.h>

#include "base/style.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/review/review.h"
#include "cli/verb.h"
#include "stager/history/checkpoints.h"
#include "stager/review/staged_file.h"

namespace stage::cli {
namespace {

constexpr size_t kChunk = 1 << 18;

void print_content(const layer::Content& content, bool escape) {
  std::string buffer(kChunk, '\0');
  for (uint64_t at = 0; const size_t count = content.read(buffer, at);) {
    std::string_view bytes(buffer.data(), count);
    // Stop at the last newline: a UTF-8 character that was cut in two would be escaped as stray bytes.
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
    const stager::StagedFile file = stager::open_staged_file(snapshot, path, path_, at_);
    if (const auto* target = std::get_if<std::string>(&file)) {
      print(escape ? printable(*target) + "\n" : *target);
    } else {
      print_content(std::get<layer::Content>(file), escape);
    }
    return 0;
  }

 private:
  std::string path_;
  std::optional<std::string> at_;
};

const Registration<Show> show_verb("show", Group::review, "Print a staged file's bytes");

}  // namespace
}  // namespace stage::cli
