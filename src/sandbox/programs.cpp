#include "sandbox/programs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "sandbox/layout.h"
#include "sandbox/way.h"

namespace stage::sandbox {
namespace {

using Kind = Place::Kind;

// bubblewrap takes time for each mount, and has a limit on its arguments.
constexpr size_t kMostPrograms = 256;

class Revealer {
 public:
  Revealer(Places& places, const std::vector<std::string>& closed) : places_(places), closed_(closed) {}

  void show_directory(const std::string& directory) {
    const auto way = way_to(directory);
    if (!way) return;
    show_links(*way);
    if (!is_lost_with_run(way->end) || access(way->end.c_str(), R_OK | X_OK) != 0 || !exists(way->end + "/.")) return;
    std::vector<DirectoryEntry> entries = list_directory(way->end);
    entries.resize(std::min(entries.size(), kMostPrograms));
    // A bin directory is shown whole, since a program's helpers may lie beside it. Any other directory may hold sockets
    // and secrets, so only its programs are shown.
    const Name name = stage::name_of(way->end);
    const bool is_for_programs = name == "bin" || name == "sbin";
    if (is_for_programs) put_place(places_, {way->end, Kind::readable, way->end});
    for (const DirectoryEntry& entry : entries) show_program(join(way->end, entry.name));
  }

 private:
  bool is_lost_with_run(const std::string& path) const {
    const Place& place = place_of(places_, path);
    return place.kind == Kind::hidden && (place.path == "/run" || place.path == "/var/run") &&
           std::ranges::none_of(closed_, [&](const std::string& closed) { return is_within(path, closed); });
  }

  void show_links(const Way& way) {
    for (const Way::Link& link : way.links) {
      if (is_lost_with_run(link.path)) put_place(places_, {link.path, Kind::link, link.target, false});
    }
  }

  void show_program(const std::string& path) {
    const auto way = way_to(path);
    struct stat status {};
    if (!way || stat(way->end.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || access(path.c_str(), X_OK) != 0)
      return;
    show_links(*way);
    if (is_lost_with_run(way->end)) put_place(places_, {way->end, Kind::readable, way->end, false});
  }

  Places& places_;
  const std::vector<std::string>& closed_;
};

}  // namespace

void show_programs(Places& places, const std::vector<std::string>& directories,
                   const std::vector<std::string>& closed) {
  Revealer revealer(places, closed);
  for (const std::string& directory : directories) {
    if (directory.starts_with('/')) revealer.show_directory(directory);
  }
}

}  // namespace stage::sandbox
