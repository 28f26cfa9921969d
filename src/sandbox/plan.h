#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/hosts.h"
#include "sandbox/openings.h"
#include "sandbox/resources.h"

namespace stage::sandbox {

enum class Isolation { namespaces, landlock, none };
// In a network namespace, `none` and `proxy` differ only in whether any host is allowed from the start.
enum class Network { none, proxy, host };

// Returns the name that --isolation takes.
std::string_view name_of(Isolation isolation);

// A place says what the command finds at a path and below it, except where a deeper place takes over.
struct Place {
  enum class Kind {
    workspace,  // the views of the three volumes
    git,
    home,
    temporary,  // the stage's /tmp
    readable,   // the host's own files
    writable,
    hidden,
    also,  // the view of another workspace
    link,  // a symlink, whose target is the source
  };

  std::string path;
  Kind kind = Kind::hidden;
  std::string source;  // where it is on the host; empty if it is hidden
  bool is_directory = true;

  bool is_view() const {
    return kind == Kind::workspace || kind == Kind::git || kind == Kind::home || kind == Kind::also;
  }
  bool takes_writes() const { return kind != Kind::readable && kind != Kind::hidden && kind != Kind::link; }
};

// Places are sorted by path, so each comes after those that contain it.
using Places = std::vector<Place>;

// Everything about one confined command. Paths are as the command sees them.
struct Plan {
  Isolation isolation = Isolation::namespaces;
  Network network = Network::none;
  AllowedHosts hosts;  // for Network::proxy; not encoded
  Places places;
  Limits limits;
  int64_t timeout_ms = 0;  // 0 for none

  std::vector<std::string> command;
  std::vector<std::string> environment;  // KEY=VALUE
  std::string directory;
  // A file in the stage's state directory. The command starts only if its confined process cannot open this file.
  std::string canary;
  bool refuses_user_namespaces = false;

  // The remaining fields are for the supervisor only, and are not encoded for the keeper.
  Openings openings;
  std::string live_socket;  // the socket at which other `stage` commands reach the run
  std::string run_files;    // a directory on the host that lasts as long as the run
  // The socket of the user's agent, and the host path of the socket that the command gets.
  std::string ssh_agent, lent_ssh_agent;
  bool is_watched = false;  // a `stage watch` is looking for the stage's runs
  void (*say)(std::string_view message, std::string_view remedy) = nullptr;

  bool has_own_network() const { return isolation == Isolation::namespaces && network != Network::host; }
};

std::string encode(const Plan& plan);
Plan decode_plan(std::string_view bytes);

}  // namespace stage::sandbox
