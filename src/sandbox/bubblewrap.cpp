#include "sandbox/bubblewrap.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <sstream>

#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "sandbox/keeper.h"
#include "sandbox/layout.h"

namespace stage::sandbox {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kWeakerLevel = "or confine less:  stage run --isolation landlock";

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

Words mount_of(const Place& place) {
  if (place.kind == Place::Kind::hidden) {
    // --ro-bind mounts with nodev, so the /dev/null that covers a hidden file cannot even be opened.
    return place.is_directory ? Words{"--tmpfs", place.path} : Words{"--ro-bind", "/dev/null", place.path};
  }
  if (place.kind == Place::Kind::link) return {"--symlink", place.source, place.path};
  if (!place.takes_writes()) return {"--ro-bind", place.source, place.path};
  const bool names_devices = place.kind == Place::Kind::writable && is_within(place.source, "/dev");
  return {names_devices ? "--dev-bind" : "--bind", place.source, place.path};
}

bool setting_is(const std::string& name, std::string_view value) {
  const Fd file = try_open_at(AT_FDCWD, "/proc/sys/" + name, O_RDONLY);
  return file && read_to_end(file.get()) == fmt::format("{}\n", value);
}

std::string remedy_for(std::string_view complaint) {
  const auto mentions = [&](std::string_view text) { return complaint.find(text) != std::string_view::npos; };
  if (setting_is("user/max_user_namespaces", "0"))
    return "allow namespaces: sudo sysctl user.max_user_namespaces=10000";
  if (setting_is("kernel/unprivileged_userns_clone", "0")) {
    return "allow namespaces: sudo sysctl kernel.unprivileged_userns_clone=1";
  }
  const bool is_forbidden = mentions("not permitted") || mentions("ermission") || mentions("namespace");
  if (mentions("uid map") || mentions("RTM_NEWADDR") ||
      (is_forbidden && setting_is("kernel/apparmor_restrict_unprivileged_userns", "1"))) {
    return "AppArmor restricts user namespaces on Ubuntu 24.04 and later\n"
           "allow them:       install stage's .deb, which brings a profile; or, for every program,\n"
           "                  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0";
  }
  if (!is_forbidden) return "see what is amiss: stage doctor";
  return "allow namespaces: a container needs an unmasked /proc, and profiles that allow namespaces and mounts;\n"
         "                  see /usr/share/doc/stage/fleets.md";
}

}  // namespace

Words bubblewrap_command(const Plan& plan, const std::string& program) {
  Words words{
      find_bubblewrap(), "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"};
  if (plan.network != Network::host) words.emplace_back("--unshare-net");
  // The first place is the root. /dev is mounted next, because other places may lie in it.
  append(words, mount_of(plan.places.front()));
  append(words, {"--dev", "/dev", "--proc", "/proc"});
  if (geteuid() == 0) {
    // Root needs no capability to write to /proc/sys, so /proc is made read-only. CAP_SETPCAP lets the keeper's child
    // empty its bounding set.
    append(words, {"--remount-ro", "/proc", "--cap-add", "CAP_SETPCAP"});
  }
  for (auto place = plan.places.begin() + 1; place != plan.places.end(); ++place) append(words, mount_of(*place));
  // The empty directories that hide others become read-only last, since mount points may have to be created in them.
  for (const Place& place : plan.places) {
    if (place.kind == Place::Kind::hidden && place.is_directory) append(words, {"--remount-ro", place.path});
  }
  const std::string keeper = join(kOwnDirectory, "stage");
  append(words, {"--ro-bind", program, keeper, "--chdir", "/", "--", keeper, std::string(kKeeperArgument)});
  return words;
}

void hide_listed_sockets(Places& places, std::string_view table) {
  std::istringstream lines{std::string(table)};
  for (std::string line; std::getline(lines, line);) {
    const size_t start = line.find(" /");
    if (start == std::string::npos) continue;
    const std::string path = real_path(line.substr(start + 1)).value_or("/");
    struct stat status {};
    if (place_of(places, path).kind == Place::Kind::readable && !is_within(path, "/dev") &&
        stat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode)) {
      put_place(places, {.path = path, .is_directory = false});
    }
  }
}

bool host_restricts_user_namespaces() {
  return setting_is("kernel/apparmor_restrict_unprivileged_userns", "1") ||
         setting_is("kernel/unprivileged_userns_clone", "0") || setting_is("user/max_user_namespaces", "0");
}

std::string find_bubblewrap() {
  if (auto program = find_on_path("bwrap")) return *program;
  throw Error("bubblewrap (bwrap) is not on PATH, and namespace isolation needs it",
              fmt::format("install it:       sudo apt install bubblewrap\n{}", kWeakerLevel));
}

void try_bubblewrap() {
  find_bubblewrap();
  const ProgramResult result = run_program({"bwrap", "--unshare-pid", "--unshare-ipc", "--unshare-net", "--ro-bind",
                                            "/", "/", "--dev", "/dev", "--proc", "/proc", "--", "/bin/sh", "-c", ":"});
  if (result.status != 0) throw bubblewrap_failure(result.output);
}

Error bubblewrap_failure(std::string_view complaint) {
  const std::string_view line = complaint.substr(0, complaint.find('\n'));
  return Error(fmt::format("cannot build the sandbox's namespaces: {}",
                           line.empty() ? "bubblewrap ended without a word" : printable(line)),
               fmt::format("{}\n{}", remedy_for(complaint), kWeakerLevel));
}

}  // namespace stage::sandbox
