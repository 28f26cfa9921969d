#include "sandbox/layout.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/programs.h"

namespace stage::sandbox {
namespace {

using Kind = Place::Kind;
using Effect = ViewRule::Effect;

// Returns nullopt if the path is missing, is a symlink, or is out of our reach and so also out of the command's.
std::optional<Place> host_place(const std::string& path, Kind kind) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || S_ISLNK(status.st_mode)) return std::nullopt;
  return Place{path, kind, kind == Kind::hidden ? "" : path, S_ISDIR(status.st_mode)};
}

void mask(Places& places, const std::string& path) {
  if (auto place = host_place(path, Kind::hidden)) put_place(places, std::move(*place));
}

bool is_from_host(const Place& place) {
  return place.kind == Kind::readable || place.kind == Kind::writable;
}

bool is_sandboxes_own(const std::string& path) {
  return path == "/dev" || is_within(path, "/proc");
}

[[noreturn]] void refuse(std::string_view flag, const std::string& path, std::string_view reason) {
  throw Error(fmt::format("{} {} is refused: {}", flag, printable(path), reason), "name another path", ExitCode::usage);
}

class Arranger {
 public:
  explicit Arranger(const LayoutRequest& request) : request_(request) {}

  Layout arrange() && {
    add_own_places();
    open_paths();
    for (const auto& path : request_.hidden) hide_by_request(path);
    hide_state();
    for (const auto& path : request_.secrets) {
      if (!is_opened(path) && !is_within(request_.workspace, path)) hide(path);
    }
    for (const AgentSecret& secret : request_.agent_secrets) hide_agent_secret(secret);
    for (const ToolSettings& settings : request_.settings) hide_tokens(settings);
    show_programs(places(), request_.programs, request_.hidden);
    close_what_views_cover();
    return std::move(layout_);
  }

 private:
  Places& places() { return layout_.places; }

  void add_own_places() {
    put_place(places(), {"/", Kind::readable, "/"});
    mask(places(), "/run");
    mask(places(), "/var/run");
    put_place(places(), {"/tmp", Kind::temporary});
    const auto covers_home = [&](const std::string& path) { return is_within(request_.home, path); };
    if (!request_.home.empty() && !covers_home(request_.workspace) &&
        std::none_of(request_.hidden.begin(), request_.hidden.end(), covers_home)) {
      put_place(places(), {request_.home, Kind::home});
    }
    if (!request_.git.empty()) put_place(places(), {request_.git, Kind::git});
    put_place(places(), {request_.workspace, Kind::workspace});
    for (const auto& path : request_.also) add_workspace(path);
  }

  void add_workspace(const std::string& path) {
    const Place& around = place_of(places(), path);
    if (around.kind == Kind::workspace || around.kind == Kind::git) refuse("--also", path, "it is staged already");
    if (path == "/" || is_sandboxes_own(path) || path == "/tmp") refuse("--also", path, "the sandbox has its own");
    if (!request_.home.empty() && is_within(request_.home, path))
      refuse("--also", path, "it holds the home directory, which has a layer of its own");
    const auto holds_path = [&](const std::string& other) { return is_within(path, other); };
    if (std::ranges::any_of(request_.secrets, holds_path) || std::ranges::any_of(request_.hidden, holds_path))
      refuse("--also", path, "it is hidden");
    if (std::ranges::count(request_.writable, path) + std::ranges::count(request_.readable, path) > 0)
      refuse("--also", path, "--ro or --rw names it too");
    const auto is_around = [&](const std::string& other) { return other != path && holds_path(other); };
    if (std::ranges::any_of(request_.also, is_around)) refuse("--also", path, "it is staged already");
    put_place(places(), {path, Kind::also});
  }

  void open_paths() {
    for (const auto& path : request_.writable) {
      if (path == request_.workspace) refuse("--rw", path, "it is the workspace, and nothing would be staged");
      open(path, Kind::writable, "--rw");
    }
    for (const auto& path : request_.readable) {
      // Inside a view, --ro becomes a rule. Mounting the real file would show neither the staged version nor obey the
      // policy.
      const Place& around = place_of(places(), path);
      if (around.is_view() && around.kind != Kind::home) {
        add_rule(around, Effect::keep_unchanged, path);
      } else {
        open(path, Kind::readable, "--ro");
      }
    }
  }

  void open(const std::string& path, Kind kind, std::string_view flag) {
    if (!request_.state.empty() && is_within(path, request_.state.front())) {
      refuse(flag, path, "it is where stages are kept");
    }
    if (is_sandboxes_own(path)) refuse(flag, path, "the sandbox has its own");
    auto place = host_place(path, kind);
    if (!place) throw_system_error("open", path);
    put_place(places(), std::move(*place));
  }

  bool is_opened(const std::string& path) {
    const Place& place = place_of(places(), path);
    return place.path == path && is_from_host(place);
  }

  void hide_state() {
    layout_.state = request_.state;
    for (const auto& path : request_.state) {
      if (!is_from_host(place_of(places(), path)) || is_opened(path)) continue;
      // On first use the state directory does not exist yet, and is hidden all the same.
      path == request_.state.front() ? put_place(places(), {path}) : mask(places(), path);
    }
  }

  void hide_by_request(const std::string& path) {
    if (path == request_.workspace || path == "/" || is_sandboxes_own(path)) {
      refuse("--hide", path, "the command could not run without it");
    }
    if (place_of(places(), path).path == path) return mask(places(), path);
    hide(path);
  }

  void hide(const std::string& path) {
    const Place& around = place_of(places(), path);
    if (is_from_host(around)) return mask(places(), path);
    if (!around.is_view() || is_ruled_out(around, path)) return;
    const auto is_inside = [&](const Place& place) { return is_within(place.path, path); };
    // A view cannot hide a directory that has a mount point below it, so an empty directory is mounted on top instead.
    if (std::any_of(places().begin(), places().end(), is_inside)) return mask(places(), path);
    add_rule(around, Effect::hide, path);
  }

  void hide_agent_secret(const AgentSecret& secret) {
    if (is_opened(secret.path) || is_within(request_.workspace, secret.path)) return;
    const Place& around = place_of(places(), secret.path);
    const auto is_inside = [&](const Place& place) { return place.path.starts_with(secret.path); };
    if (around.kind == Kind::home && std::ranges::none_of(places(), is_inside)) {
      add_rule(around, secret.is_own ? Effect::own_secret : Effect::others_secret, secret.path);
    } else if (!secret.is_own) {
      hide(secret.path);
    }
  }

  void hide_tokens(const ToolSettings& settings) {
    const Place& around = place_of(places(), settings.path);
    if (is_opened(settings.path) || is_out_of_sight(places(), settings.path) || is_ruled_out(around, settings.path) ||
        std::ranges::count(request_.hidden, settings.path) > 0) {
      return;
    }
    if (settings.has_tokens) layout_.with_tokens.push_back(settings.path);
    if (around.kind == Kind::home) return add_rule(around, Effect::hide_tokens, settings.path);
    if (settings.has_tokens) hide(settings.path);
  }

  bool is_ruled_out(const Place& view, const std::string& path) const {
    return std::any_of(layout_.rules.begin(), layout_.rules.end(), [&](const ViewRule& rule) {
      return rule.root == view.path && rule.effect == Effect::hide && is_within(path, join(view.path, rule.path));
    });
  }

  // Hides, in each view, the real contents of the directories that other places are mounted on. Otherwise the command
  // could rename a directory above such a mount point, and the next run would see the real files at the new path.
  void close_what_views_cover() {
    for (const Place& place : places()) {
      if (place.path == "/" || !place.is_directory || is_from_host(place) || place.kind == Kind::temporary) continue;
      const Place& around = place_of(places(), parent_of(place.path));
      if (around.is_view()) add_rule(around, Effect::hide_contents, place.path);
    }
  }

  void add_rule(const Place& view, Effect effect, const std::string& path) {
    layout_.rules.push_back({view.kind, effect, std::string(relative_to(path, view.path)), view.path});
  }

  const LayoutRequest& request_;
  Layout layout_;
};

}  // namespace

const Place* Layout::find(Place::Kind kind) const {
  const auto found = std::find_if(places.begin(), places.end(), [&](const Place& place) { return place.kind == kind; });
  return found == places.end() ? nullptr : &*found;
}

Layout arrange(const LayoutRequest& request) {
  return Arranger(request).arrange();
}

const Place& place_of(const Places& places, std::string_view path) {
  const auto holds_path = [&](const Place& place) { return is_within(path, place.path); };
  const auto found = std::find_if(places.rbegin(), places.rend(), holds_path);
  if (found == places.rend()) throw Error(fmt::format("{} is not an absolute path", printable(path)));
  return *found;
}

bool is_out_of_sight(const Places& places, std::string_view path) {
  const Kind kind = place_of(places, path).kind;
  return kind == Kind::hidden || kind == Kind::temporary;
}

void put_place(Places& places, Place place) {
  std::erase_if(places, [&](const Place& known) { return known.path == place.path; });
  const auto is_later = [&](const Place& known) { return known.path > place.path; };
  places.insert(std::find_if(places.begin(), places.end(), is_later), std::move(place));
}

Places without_mounts(const Layout& layout) {
  Places places;
  for (const Place& place : layout.places) {
    if (is_from_host(place) || place.kind == Kind::hidden) {
      put_place(places, place);
      continue;
    }
    const bool stays_readable = place.kind == Kind::home || place.kind == Kind::git;
    put_place(places, stays_readable ? Place{place.path, Kind::readable, place.path} : Place{place.path});
  }
  for (const auto& path : layout.state) {
    if (place_of(layout.places, path).is_view()) mask(places, path);
  }
  for (const Place& place : layout.places) {
    if (place.takes_writes() && !is_from_host(place)) put_place(places, {place.source, place.kind, place.source});
  }
  for (const ViewRule& rule : layout.rules) {
    // The path is hidden even if it is missing: without mounts the real path is in reach, and it may appear during the
    // run.
    const std::string path = join(rule.root, rule.path);
    if ((rule.effect == Effect::hide || rule.effect == Effect::others_secret) && is_from_host(place_of(places, path)))
      put_place(places, {path});
  }
  for (const auto& path : layout.with_tokens) mask(places, path);
  // /dev holds other terminals and other programs' shared memory.
  mask(places, "/dev");
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    if (auto place = host_place(device, Kind::writable)) put_place(places, std::move(*place));
  }
  return places;
}

bool drop_vanished(Places& places) {
  const Places before = places;
  return std::erase_if(places, [&](const Place& place) {
           return place.kind == Kind::hidden && is_from_host(place_of(before, parent_of(place.path))) &&
                  !host_place(place.path, Kind::hidden);
         }) > 0;
}

void check_mount_points(const Places& places) {
  for (const Place& place : places) {
    if (place.path == "/") continue;
    const Place& around = place_of(places, parent_of(place.path));
    if (!around.is_view() && around.kind != Kind::temporary) continue;
    std::string way;
    for (const Name name : components_of(relative_to(place.path, around.path))) {
      way = join(way, name);
      struct stat status {};
      if (lstat(join(around.source, way).c_str(), &status) != 0) break;
      if (!S_ISLNK(status.st_mode)) continue;
      throw Error(fmt::format("an earlier run replaced {} by a symlink, so {} cannot be mounted",
                              printable(join(around.path, way)), printable(place.path)),
                  "go on in a fork, which has the changes but a fresh home and /tmp: stage fork NAME");
    }
  }
}

}  // namespace stage::sandbox
