#pragma once

#include <string>
#include <vector>

#include "sandbox/plan.h"

// Decides what the command finds where. Every path here is absolute and holds no symlink.
namespace stage::sandbox {

struct AgentSecret {
  std::string path;
  bool is_own = false;  // of the agent that is to run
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

  // --ro, --rw and --hide. The first two exist.
  std::vector<std::string> readable, writable, hidden;
  // The state directory, then other views. Views leave them out by themselves.
  std::vector<std::string> state;
  // Hidden, also if they appear later, unless --ro or --rw names them.
  std::vector<std::string> secrets;
  // The home view has the same rules for these whichever agent runs, so that different ones can share it.
  std::vector<AgentSecret> agent_secrets;
  // The home view shows these without their tokens. Elsewhere, one that has any is hidden.
  std::vector<ToolSettings> settings;
  // The directories on PATH, as they are written there. Empty for a command that shares the host's mounts.
  std::vector<std::string> programs;
};

// What a view must enforce itself: a mount on top of it would not outlast a rename.
struct ViewRule {
  enum class Effect { hide, hide_contents, keep_unchanged, own_secret, others_secret, hide_tokens };

  Place::Kind view;
  Effect effect;
  std::string path;  // in the view
  std::string root;  // the path of the view's place
};

struct Layout {
  // The sources of the views and of /tmp are left to the caller.
  Places places;
  std::vector<ViewRule> rules;
  std::vector<std::string> state;        // as in the request
  std::vector<std::string> with_tokens;  // the settings whose tokens are kept from the command

  const Place* find(Place::Kind kind) const;
};

// Throws a usage error for a path that cannot be opened or hidden.
Layout arrange(const LayoutRequest& request);

// The deepest place that a path lies in.
const Place& place_of(const Places& places, std::string_view path);
// True if the command does not see what the host has at this path.
bool is_out_of_sight(const Places& places, std::string_view path);
// Adds a place, instead of one that has its path.
void put_place(Places& places, Place place);

// The same layout for a command that shares the host's mounts: views stay where they are mounted, and what they would
// have covered is hidden or readable.
Places without_mounts(const Layout& layout);

// Throws Error if an earlier command put a symlink where something is to be mounted, which would lead bubblewrap
// astray.
void check_mount_points(const Places& places);

// Drops what was to be hidden but is gone from the host, as another stage's mount point may be. False if nothing is.
bool drop_vanished(Places& places);

}  // namespace stage::sandbox
