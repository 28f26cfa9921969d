#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/run/answers.h"
#include "stager/run/home_files.h"
#include "stager/run/request.h"

namespace stage::run {

// Prepares the stage's home for an agent before its run, and collects its logins and answers afterwards. It keeps a
// reference to the request, which must have a profile.
class AgentSetup {
 public:
  // Gives the placed plan the profile's arguments, and puts its files, logins and remembered answers into the stage's
  // home. The command can run without these, so a failure is only a warning.
  AgentSetup(const store::Stage& stage, const RunRequest& request, sandbox::Plan& plan);

  // Saves the logins that the command has refreshed to the real home, and remembers its answers to first-run questions.
  // The views must still be mounted.
  void finish() const;

 private:
  void follow_home(sandbox::Plan& plan) const;
  void put_files() const;
  void put_logins(const std::string& path, const std::vector<std::string>& keys);
  void put_answers(const std::string& path, const std::vector<std::string>& keys, const KeyValues& remembered);
  void take_logins(const std::string& path, const std::vector<std::string>& keys) const;
  KeyValues new_answers(const std::string& path, const std::vector<std::string>& keys) const;
  // The file as the stage's home shows it. A missing file counts as empty; nothing is returned if it cannot be parsed.
  std::optional<KeyedFile> staged_file(const std::string& path) const;

  const store::Stage& stage_;
  const RunRequest& request_;
  const Profile& profile_;
  std::optional<HomeFiles> home_;
  // The answers in the stage, and the logins in the real home, as they were when the command started.
  Answers answers_before_, logins_before_;
};

}  // namespace stage::run
