#include "stager/apply/plan/git_drafts.h"

#include <fmt/core.h>

#include "base/text.h"
#include "stager/apply/plan/resolve.h"

namespace stage::stager {

void leave_to_user(Target* target) {
  if (target == nullptr) return;
  spread({target}, &Target::needed_by, [&](Target& reached) {
    const bool had_draft = reached.draft.has_value();
    reached.draft.reset();
    reached.conflict.clear();
    reached.merged = reached.has_markers = false;
    return had_draft || &reached == target;
  });
}

std::optional<std::string> GitDrafts::planned_bytes(const std::string& name) const {
  const Target* target = repository_.find(name);
  const GitFile file = repository_.refs.file(name);
  if (target == nullptr || !target->selected || !target->draft) return file.in_workspace();
  if (!target->draft->move.after) return std::nullopt;
  return target->draft->source.bytes ? target->draft->source.bytes : file.in_stage();
}

Target& GitDrafts::select(const std::string& path) {
  Target* target = targets_.find(path);
  if (target == nullptr) target = &targets_.add(path);
  target->selected |= target->change == nullptr;
  return *target;
}

bool GitDrafts::provide_directory(const std::string& path) {
  if (path == repository_.directory) return true;
  if (!provide_directory(std::string(parent_of(path)))) return false;
  Target& target = select(path);
  if (target.selected && target.draft && target.draft->move.after) return target.draft->move.after->is_directory();
  if (target.had_directory()) {
    leave_to_user(&target);
    return true;
  }
  if (target.present && !(target.selected && target.draft)) return false;
  if (!target.selected && !target.gets_directory()) return false;
  const Image model{*targets_.snapshot().workspace().stat(repository_.directory)};
  target.draft = Draft{{targets_.place(target), std::nullopt, model}};
  if (target.present) target.draft->move.before = Image{*target.present};
  target.draft->move.after->version.attributes.mtime = Time::now();
  target.selected = true;
  return true;
}

bool GitDrafts::try_write(const std::string& name, std::string bytes) {
  const std::string path = join(repository_.directory, name);
  if (!provide_directory(std::string(parent_of(path)))) return false;
  Target& target = select(path);
  if (!target.selected || (target.had_directory() && !target.draft)) return false;
  take_bytes(target, targets_, std::move(bytes));
  return true;
}

void GitDrafts::write(const std::string& name, std::string bytes) {
  if (try_write(name, std::move(bytes))) return;
  throw Error(
      fmt::format("something is in the way of {}; nothing was applied", printable(join(repository_.shown(), name))),
      "move it away, then apply again", ExitCode::conflict);
}

void GitDrafts::remove(const std::string& name) {
  Target& target = select(join(repository_.directory, name));
  target.draft.reset();
  if (target.present) target.draft = Draft{{targets_.place(target), Image{*target.present}}};
}

}  // namespace stage::stager
