#include "stager/run/agent_setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::run {
namespace {

void attempt(Say say, std::string_view consequence, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    say(fmt::format("warning: {}: {}", consequence, error.what()), "");
  }
}

std::optional<KeyedFile> real_file(const std::string& path) {
  struct stat status {};
  const bool is_file = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  return is_file ? KeyedFile::parse(path, read_file_if_present(path).value_or("")) : std::nullopt;
}

KeyValues values_in(const std::optional<KeyedFile>& file, const std::vector<std::string>& keys) {
  return file ? file->find(keys) : KeyValues();
}

std::string value_at(const KeyValues& values, const KeyPath& key) {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

bool real_one_is_newer(const std::string& path, const HomeFiles::File& staged) {
  struct stat real {};
  return stat(path.c_str(), &real) == 0 && Time::from(real.st_mtim) > staged.changed;
}

}  // namespace

AgentSetup::AgentSetup(const store::Stage& stage, const RunRequest& request, sandbox::Plan& plan)
    : stage_(stage), request_(request), profile_(request.profile.value()) {
  plan.command.insert(plan.command.begin() + 1, profile_.args.begin(), profile_.args.end());
  const auto is_home = [](const sandbox::Place& place) { return place.kind == sandbox::Place::Kind::home; };
  const auto place = std::find_if(plan.places.begin(), plan.places.end(), is_home);
  if (place == plan.places.end()) return;
  home_.emplace(request.home, place->source);
  if (plan.isolation != sandbox::Isolation::namespaces) follow_home(plan);

  attempt(request.say, "the profile's files are missing, and with them any checkpoints", [this] { put_files(); });
  attempt(request.say, "the login may be out of date", [this] {
    for (const auto& [path, keys] : profile_.login_keys) put_logins(path, keys);
  });
  if (profile_.answers.empty()) return;
  attempt(request.say, "first-run questions may be asked again", [this] {
    Answers remembered = read_answers(stage_.home());
    for (const auto& [path, keys] : profile_.answers) put_answers(path, keys, remembered[path]);
  });
}

// Under Landlock nothing is mounted over $HOME, so its view has another path. Variables that name a directory in the
// home, such as CODEX_HOME, are pointed into that view.
void AgentSetup::follow_home(sandbox::Plan& plan) const {
  for (std::string& assignment : plan.environment) {
    const std::string name = assignment.substr(0, assignment.find('='));
    if (!profile_.directory_variables.contains(name) || assignment[name.size() + 1] != '/') continue;
    const std::string path = resolve_what_exists(assignment.substr(name.size() + 1));
    if (place_of(request_.layout.places, path).kind != sandbox::Place::Kind::home) continue;
    assignment = name + "=" + join(request_.environment.value("HOME").value_or(""), relative_to(path, request_.home));
  }
}

void AgentSetup::put_files() const {
  const auto holds = [&](const std::string& path, const std::string& text) {
    const auto file = home_->read(path);
    return file && file->text == text;
  };
  for (const auto& [path, text] : profile_.unwanted_files) {
    if (!exists(path) && holds(path, text)) home_->remove(path);
  }
  for (const auto& [path, text] : profile_.files) {
    // If the real home has a file of this name, the user's is used and the profile's is not written.
    if (home_->covers(path) && !exists(path) && !holds(path, text)) home_->write(path, text);
  }
}

std::optional<KeyedFile> AgentSetup::staged_file(const std::string& path) const {
  const auto file = home_->read(path);
  return KeyedFile::parse(path, file ? file->text : "");
}

void AgentSetup::put_logins(const std::string& path, const std::vector<std::string>& keys) {
  const KeyValues& real = logins_before_[path] = values_in(real_file(path), keys);
  const auto staged = home_->read(path);
  auto file = staged && real_one_is_newer(path, *staged) ? KeyedFile::parse(path, staged->text) : std::nullopt;
  if (!file) return;
  for (const auto& [key, value] : real) file->replace(key, value);
  if (const auto text = file->new_text()) home_->write(path, *text);
}

void AgentSetup::take_logins(const std::string& path, const std::vector<std::string>& keys) const {
  const auto staged = home_->read(path);
  auto real = real_file(path);
  if (!staged || !real || !logins_before_.contains(path)) return;
  const KeyValues present = real->find(keys);
  for (const auto& [key, value] : values_in(KeyedFile::parse(path, staged->text), keys)) {
    // Only a login that the real file already has is refreshed. If the user also logged in outside during the run, the
    // later of the two wins.
    const std::string before = value_at(logins_before_.at(path), key);
    if (value == before || !present.contains(key)) continue;
    if (present.at(key) == before || !real_one_is_newer(path, *staged)) real->replace(key, value);
  }
  if (const auto text = real->new_text()) replace_file(real_path(path).value_or(path), *text);
}

void AgentSetup::put_answers(const std::string& path, const std::vector<std::string>& keys,
                             const KeyValues& remembered) {
  auto file = home_->covers(path) ? staged_file(path) : std::nullopt;
  if (!file) return;
  // The remembered answers may include keys that only another profile lists. Keep just those that this profile lists.
  auto known = KeyedFile::parse("", "").value();
  for (const auto& [key, value] : remembered) known.fill(key, value);
  for (const auto& [key, value] : about_directory(known.find(keys), stage_.workspace())) file->fill(key, value);
  if (const auto text = file->new_text()) home_->write(path, *text);
  answers_before_[path] = about_directory(file->find(keys), stage_.workspace());
}

KeyValues AgentSetup::new_answers(const std::string& path, const std::vector<std::string>& keys) const {
  const auto file = answers_before_.contains(path) ? staged_file(path) : std::nullopt;
  if (!file) return {};
  const KeyValues& before = answers_before_.at(path);
  const KeyValues after = about_directory(file->find(keys), stage_.workspace());
  const KeyValues real = values_in(real_file(path), keys);
  KeyValues changes;
  for (const auto& [key, value] : before) {
    if (!after.contains(key) && !real.contains(key)) changes[key] = "";
  }
  for (const auto& [key, value] : after) {
    if (value != value_at(before, key) && (!real.contains(key) || value.starts_with('['))) changes[key] = value;
  }
  return changes;
}

void AgentSetup::finish() const {
  if (!home_) return;
  attempt(request_.say, "a refreshed login stays in the stage", [this] {
    for (const auto& [path, keys] : profile_.login_keys) take_logins(path, keys);
  });
  attempt(request_.say, "the answers to first-run questions stay in this stage", [this] {
    Answers changes;
    for (const auto& [path, keys] : profile_.answers) {
      if (KeyValues values = new_answers(path, keys); !values.empty()) changes[path] = std::move(values);
    }
    if (!changes.empty()) remember_answers(stage_.home(), changes);
  });
}

}  // namespace stage::run
