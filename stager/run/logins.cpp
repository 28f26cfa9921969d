#include "stager/run/logins.h"

#include <fmt/core.h>

#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "control/editor.h"
#include "layer/snapshot.h"
#include "stager/history/view_edit.h"

namespace stage::run {
namespace {

constexpr uint64_t kLargestLogin = 1 << 20;

// The names in the home volume under which a login may have been saved: by a rename, or through a symlink.
std::vector<std::string> names_of(const std::string& login, const std::string& home) {
  const std::string direct = join(resolve_what_exists(std::string(parent_of(login))), name_of(login));
  const std::string resolved = real_path(login).value_or(direct);
  std::vector<std::string> names;
  if (is_within(direct, home)) names.emplace_back(relative_to(direct, home));
  if (resolved != direct && is_within(resolved, home)) names.emplace_back(relative_to(resolved, home));
  return names;
}

std::string checked_bytes(const layer::Snapshot& snapshot, const layer::Record& record, const Profile& profile) {
  const auto content = snapshot.content(record);
  if (!content || content->size == 0 || content->size > kLargestLogin) throw Error("it is empty, or too large");
  std::string bytes = content->read_all();
  for (const std::string& text : profile.login_refuses) {
    if (bytes.find(text) != std::string::npos) throw Error(fmt::format("it holds '{}'", printable(text)));
  }
  return bytes;
}

// True if the user logged in outside after the stage took the file over, and after its last write.
bool real_one_is_newer(const std::string& path, const layer::Base* base, const layer::Attributes& staged) {
  struct stat real {};
  if (stat(path.c_str(), &real) != 0) return false;
  const Time changed = Time::from(real.st_mtim);
  return (base == nullptr || changed != base->version.attributes.mtime) && changed > staged.mtime;
}

// Nothing if the file has been saved again since, by a run that is still going and will carry it in turn.
layer::Transaction steps_to_drop(const layer::State& present, const layer::Snapshot& carried, const std::string& name) {
  const layer::Record* record = present.find(name);
  const layer::Record* before = carried.state().find(name);
  const auto place_of = [](const layer::Record& file) {
    return std::tie(file.id, file.blob.area, file.blob.file, file.blob.offset);
  };
  if (record == nullptr || place_of(*record) != place_of(*before)) return {};
  stager::ViewEdit edit(present, carried.workspace(), carried.data());
  // The real file cannot show under a directory that the agent has put in the place of a moved one.
  const layer::Record* parent = edit.seen().find(parent_of(name));
  if (parent != nullptr && (!parent->borrows() || parent->origin->path != parent_of(name))) return {};
  edit.view().follow(name);
  return edit.finish();
}

void carry(const layer::Snapshot& snapshot, const std::string& name, const std::string& login, const Profile& profile) {
  const layer::Record* record = snapshot.state().find(name);
  if (record == nullptr || !record->is_file() || record->borrows()) return;
  const std::string bytes = checked_bytes(snapshot, *record, profile);
  const std::string target = real_path(login).value_or(login);
  if (!real_one_is_newer(target, snapshot.state().claim(name), snapshot.attributes(*record)) &&
      read_file_if_present(target) != bytes) {
    make_directories(std::string(parent_of(target)));
    replace_file(target, bytes);
  }
  control::Editor(snapshot.stage()).edit(store::Volume::home, [&](const layer::State& present) {
    return steps_to_drop(present, snapshot, name);
  });
}

}  // namespace

std::vector<std::string> carry_logins(const store::Stage& stage, const std::string& home, const Profile& profile) {
  std::vector<std::string> warnings;
  if (profile.logins.empty()) return warnings;
  const layer::Snapshot snapshot(stage, store::Volume::home);
  for (const std::string& login : profile.logins) {
    try {
      for (const std::string& name : names_of(login, home)) carry(snapshot, name, login, profile);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("the new login in {} stays in the stage: {}", printable(login), error.what()));
    }
  }
  return warnings;
}

}  // namespace stage::run
