#include "stager/changes/base_lag.h"

#include <charconv>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "stager/git/command.h"

namespace stage::stager {

std::optional<uint64_t> commits_behind(const store::Stage& stage, const layer::PinnedBase& base) {
  const layer::BaseInfo& info = base.info();
  if (info.commit.empty() || !find_program("git") || !exists(stage.workspace())) return std::nullopt;
  // The user's `git gc` may have pruned the base's commit, so git also gets the objects that the base keeps.
  const layer::PinnedRepository& top = info.repositories.front();
  const store::Volume volume = top.is_in_git_volume ? store::Volume::git : store::Volume::workspace;
  const std::string objects =
      join(layer::stored_files_directory(stage, info.git_holder, volume), join(top.directory, "objects"));
  const GitResult result = Git::in_work_tree(stage.workspace())
                               .with("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects)
                               .try_run({"rev-list", "--count", info.commit + "..HEAD", "--"});
  uint64_t count = 0;
  const auto parsed = std::from_chars(result.output.data(), result.output.data() + result.output.size(), count);
  return result.status == 0 && parsed.ec == std::errc() ? std::optional(count) : std::nullopt;
}

void write_base(JsonWriter& json, const store::Stage& stage, const layer::PinnedBase* base) {
  json.begin_object(JsonWriter::Layout::one_line);
  if (base == nullptr) {
    json.field("kind", "live").field("commit", std::nullopt).field("branch", std::nullopt).field("behind", 0);
  } else {
    json.field("kind", base->info().kind == layer::BaseKind::commit ? "commit" : "snapshot");
    json.field("commit", unless_empty(base->info().commit)).field("branch", unless_empty(base->info().branch));
    json.field("behind", commits_behind(stage, *base));
  }
  json.end_object();
}

}  // namespace stage::stager
