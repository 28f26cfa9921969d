#include "stager/apply/plan/git_drafts.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "stager/apply/plan/resolve.h"

namespace stage::stager {

void leave_to_user(const Target* target, Resolutions& resolutions) {
  if (target == nullptr) return;
  visit_reachable({target}, &Target::needed_by, [&](const Target& reached) {
    const bool had_draft = std::exchange(resolutions[&reached], {}).draft.has_value();
    return had_draft || &reached == target;
  });
}

std::optional<std::string> GitDrafts::planned_bytes(const std::string& name) const {
  const Target* target = repository_.find(name);
  const GitFile file = repository_.refs.file(name);
  const std::optional<Draft>& draft = resolutions_.of(target).draft;
  if (!selected_.contains(target) || !draft) return file.in_workspace();
  if (!draft->move.after) return std::nullopt;
  return draft->source.bytes ? draft->source.bytes : file.in_stage();
}

const Target& GitDrafts::select(const std::string& path) {
  const Target* target = targets_.find(path);
  if (target == nullptr) target = &targets_.add(path);
  if (target->change == nullptr) selected_.insert(target);
  return *target;
}

bool GitDrafts::provide_directory(const std::string& path) {
  if (path == repository_.directory) return true;
  if (!provide_directory(std::string(parent_of(path)))) return false;
  const Target& target = select(path);
  const bool is_selected = selected_.contains(&target);
  std::optional<Draft>& draft = resolutions_[&target].draft;
  if (is_selected && draft && draft->move.after) return draft->move.after->is_directory();
  if (target.had_directory()) {
    leave_to_user(&target, resolutions_);
    return true;
  }
  if (target.present && !(is_selected && draft)) return false;
  if (!is_selected && !target.gets_directory()) return false;
  const Image model{*targets_.snapshot().workspace().stat(repository_.directory)};
  draft = Draft{{targets_.place(target), std::nullopt, model}};
  if (target.present) draft->move.before = Image{*target.present};
  draft->move.after->version.attributes.mtime = Time::now();
  selected_.insert(&target);
  return true;
}

bool GitDrafts::try_write(const std::string& name, std::string bytes) {
  const std::string path = join(repository_.directory, name);
  if (!provide_directory(std::string(parent_of(path)))) return false;
  const Target& target = select(path);
  const bool is_selected = selected_.contains(&target);
  std::optional<Draft>& draft = resolutions_[&target].draft;
  if (!is_selected || (target.had_directory() && !draft)) return false;
  draft = draft_with_bytes(target, targets_, draft, std::move(bytes));
  return true;
}

void GitDrafts::write(const std::string& name, std::string bytes) {
  if (try_write(name, std::move(bytes))) return;
  throw Error(
      fmt::format("something is in the way of {}; nothing was applied", printable(join(repository_.shown(), name))),
      "move it away, then apply again", ExitCode::conflict);
}

void GitDrafts::remove(const std::string& name) {
  const Target& target = select(join(repository_.directory, name));
  std::optional<Draft>& draft = resolutions_[&target].draft;
  draft.reset();
  if (target.present) draft = Draft{{targets_.place(target), Image{*target.present}}};
}

}  // namespace stage::stager
