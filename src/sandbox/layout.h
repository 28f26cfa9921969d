#pragma once

#include <string>
#include <vector>

#include "sandbox/plan.h"

// Decides what the command finds where. Every path here is absolute and holds no symlink.
namespace stage::sandbox {

struct AgentSecret {
  std::string path;
  bool is_own = false;  // it belongs to the agent that is about to run
};

struct ToolSettings {
  std::string path;
  bool has_tokens = false;
};

struct LayoutRequest {
  std::string workspace;
  std::string git;   // the git directory outside the workspace, if any
  std::string home;  // empty for none
  std::vector<std::string> also;

  // The paths of --ro, --rw and --hide. Those of --ro and --rw exist.
  std::vector<std::string> readable, writable, hidden;
  // The state directory, then the mount points of other views. A view hides these without needing a rule.
  std::vector<std::string> state;
  // These are hidden, even if they appear later, unless --ro or --rw names them.
  std::vector<std::string> secrets;
  // The home view gets the same rules for these whichever agent runs, so that different agents can share it.
  std::vector<AgentSecret> agent_secrets;
  // The home view shows these files without their tokens. Outside it, a file that has a token is hidden.
  std::vector<ToolSettings> settings;
  // The directories on PATH, as they are written there. Empty for a command that shares the host's mounts.
  std::vector<std::string> programs;
};

// A rule that a view must enforce itself, because a mount on top of the view would not survive a rename.
struct ViewRule {
  enum class Effect { hide, hide_contents, keep_unchanged, own_secret, others_secret, hide_tokens };

  Place::Kind view;
  Effect effect;
  std::string path;  // in the view
  std::string root;  // the path of the view's place
};

struct Layout {
  // The caller fills in the sources of the views and of /tmp.
  Places places;
  std::vector<ViewRule> rules;
  std::vector<std::string> state;        // as in the request
  std::vector<std::string> with_tokens;  // the settings whose tokens are kept from the command

  const Place* find(Place::Kind kind) const;
};

// Throws a usage error for a path that cannot be opened or hidden.
Layout arrange(const LayoutRequest& request);

// Returns the deepest place that contains the path.
const Place& place_of(const Places& places, std::string_view path);
// True if the command does not see what the host has at this path.
bool is_out_of_sight(const Places& places, std::string_view path);
// Adds a place, replacing any that has the same path.
void put_place(Places& places, Place place);

// Converts the layout for a command that shares the host's mounts. Views stay where they are mounted, and the real
// directories that they would have covered become hidden or read-only.
Places without_mounts(const Layout& layout);

// Throws Error if an earlier command put a symlink where something is to be mounted. bubblewrap would follow it.
void check_mount_points(const Places& places);

// Drops the hidden places that no longer exist on the host, such as another stage's mount point. True if it dropped
// any.
bool drop_vanished(Places& places);

}  // namespace stage::sandbox
