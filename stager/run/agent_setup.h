#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stager/run/answers.h"
#include "stager/run/home_files.h"
#include "stager/run/request.h"

namespace stage::run {

// What a profile has done around its agent's run. It borrows the request, which must have a profile.
class AgentSetup {
 public:
  // Gives the placed plan the profile's arguments, and puts its files, logins and remembered answers into the stage's
  // home. The command can run without these, so a failure is only a warning.
  AgentSetup(const store::Stage& stage, const RunRequest& request, sandbox::Plan& plan);

  // Takes the logins and answers that the command has changed. The views must still be mounted.
  void finish() const;

 private:
  void follow_home(sandbox::Plan& plan) const;
  void put_files() const;
  void put_logins(const std::string& path, const std::vector<std::string>& keys);
  void put_answers(const std::string& path, const std::vector<std::string>& keys, const KeyValues& remembered);
  void take_logins(const std::string& path, const std::vector<std::string>& keys) const;
  KeyValues new_answers(const std::string& path, const std::vector<std::string>& keys) const;
  // An empty one if there is none; nothing if it cannot be understood.
  std::optional<KeyedFile> staged_file(const std::string& path) const;

  const store::Stage& stage_;
  const RunRequest& request_;
  const Profile& profile_;
  std::optional<HomeFiles> home_;
  // As the command found them; and the real home's logins at that time.
  Answers answers_before_, logins_before_;
};

}  // namespace stage::run
