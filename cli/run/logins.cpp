#include "cli/run/logins.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "fusefs/editor.h"
#include "layer/snapshot.h"

namespace stage::cli {
namespace {

constexpr uint64_t kLargestLogin = 1 << 20;

// The names in the home volume under which a login may have been saved: by a rename, or through a symlink.
std::vector<std::string> names_of(const std::string& login, const std::string& home) {
  std::string_view existing = parent_of(login);
  while (!real_path(std::string(existing))) existing = parent_of(existing);
  const std::string direct = join(*real_path(std::string(existing)), relative_to(login, existing));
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
layer::Transaction steps_to_drop(const layer::State& present, const std::string& name, const layer::Record& carried) {
  const layer::Record* record = present.find(name);
  const layer::Record* directory = present.find(parent_of(name));
  if (record == nullptr || record->id != carried.id || record->blob.area != carried.blob.area ||
      record->blob.file != carried.blob.file || record->blob.offset != carried.blob.offset) {
    return {};
  }
  // A directory of the stage's own making shows nothing of the real one, so the file must stay in it.
  if (directory != nullptr && !directory->borrows()) return {};
  layer::Transaction steps{
      layer::Unlink{directory != nullptr ? directory->id : layer::kRootId, std::string(name_of(name))},
      layer::Release{name}};
  if (record->attributes.links <= 1) steps.emplace_back(layer::Drop{record->id});
  return steps;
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
  fusefs::Editor(snapshot.stage()).edit(store::Volume::home, [&](const layer::State& present) {
    return steps_to_drop(present, name, *record);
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

}  // namespace stage::cli
