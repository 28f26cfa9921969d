#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/remedy.h"
#include "store/stage.h"

namespace stage::store {
class StandIn;
}

namespace stage::cli {

// The options that go before or after any verb.
struct GlobalOptions {
  std::optional<std::string> workspace;  // -C
  std::optional<std::string> name;       // -s
  bool fresh = false;                    // --new
  std::string color = "auto";
};

// Which workspace and stage a command means. Choosing them moves the process to "/", out of any view, so resolve
// what the user typed with absolute().
class Context {
 public:
  explicit Context(GlobalOptions options);

  const GlobalOptions& options() const { return options_; }
  // Chooses the stage as -s would. It has an effect only before the first use of the stage.
  void name_stage(std::string name) { options_.name = std::move(name); }
  const std::string& workspace();
  // The chosen stage, which may not exist. A verb that only reads treats that as a stage without changes or
  // observations.
  const store::Stage& stage();
  // As stage(), but throws Error if the stage does not exist and is not the default one.
  const store::Stage& stage_to_read();
  // As stage_to_read(), for a verb that only shows the stage. If the workspace is gone, an empty directory stands in
  // for it.
  const store::Stage& stage_to_show();
  const store::Stage& existing_stage();
  store::Stage existing_sibling(const std::string& name);
  // For a verb that has found nothing in the stage: tells the user which other stages hold something. It does so only
  // once.
  void tell_of_other_stages();
  // Turns off the warning that the stages were made in another directory at this path. `stage move`, which is the cure,
  // calls this before its first use of the stage.
  void skip_warning_of_other_directory() { warns_of_other_directory_ = false; }

  // The absolute path of a file that the user named, such as the argument of -o.
  std::string absolute(const std::string& path) const;
  // A PATH argument as a path in the workspace. One outside it is a usage error.
  std::string workspace_path(const std::string& argument);
  std::vector<std::string> workspace_paths(const std::vector<std::string>& arguments);
  // The user's current directory as a path in the workspace or view. It is "" with -C, or outside both.
  std::string prefix();

  // The -C and -s that a suggested command needs in order to mean this stage.
  StageChoice choice() const;
  // "stage ", with the -C that the user gave.
  std::string command_start() const;
  // How to type a verb so that it means this stage again, as "stage -s fix diff".
  std::string command(const std::string& verb);
  // As command(), for another stage of the workspace.
  std::string command_on(const std::string& name, const std::string& verb) const;
  bool wants_color(int fd) const;

 private:
  void choose();
  std::string lines_on_other_stages();

  GlobalOptions options_;
  std::string start_directory_;  // empty if it is gone
  std::optional<store::Stage> stage_;
  std::string view_;  // the mount point, if the command was typed in a view
  std::shared_ptr<store::StandIn> stand_in_;
  bool has_told_of_others_ = false;
  bool warns_of_other_directory_ = true;
};

}  // namespace stage::cli
