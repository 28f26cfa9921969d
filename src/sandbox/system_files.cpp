#include "sandbox/system_files.h"

#include <fmt/core.h>
#include <glob.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <memory>
#include <sstream>

#include "base/fd.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/bubblewrap.h"
#include "sandbox/layout.h"

namespace stage::sandbox {
namespace {

constexpr const char* kSshConfig = "/etc/ssh/ssh_config";

// Returns nullopt unless the path is a regular file that we can read.
std::optional<std::string> text_of(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file && S_ISREG(stat_of(file.get()).st_mode) ? std::optional(read_to_end(file.get())) : std::nullopt;
}

// Keeps only the local lines of /etc/hosts. Other names must be resolved by our name server, since the host's addresses
// for them lead nowhere inside the sandbox.
std::string loopback_lines_of(const std::string& hosts) {
  std::string kept;
  std::istringstream lines(hosts);
  for (std::string line; std::getline(lines, line);) {
    std::string first;
    std::istringstream(line) >> first;
    const auto address = Address::parse(first);
    const AddressClass kind = address ? class_of(*address) : AddressClass::reserved;
    if (kind == AddressClass::loopback || kind == AddressClass::reserved) kept += line + "\n";
  }
  return kept;
}

std::string resolver_settings() {
  // Without "search .", a refused name would be tried again under the machine's domain.
  utsname machine{};
  const bool has_domain =
      uname(&machine) == 0 && std::string_view(machine.nodename).find('.') != std::string_view::npos;
  return fmt::format("nameserver 127.0.0.1\n{}", has_domain ? "search .\n" : "");
}

std::vector<std::string> files_included_by(const std::string& ssh_config) {
  std::vector<std::string> paths;
  std::istringstream lines(ssh_config);
  for (std::string line; std::getline(lines, line);) {
    if (const size_t equals = line.find('='); equals != std::string::npos) line[equals] = ' ';
    std::istringstream words(line);
    std::string word;
    if (!(words >> word) || lower_case(word) != "include") continue;
    while (words >> std::quoted(word) && !word.starts_with('#')) {
      const std::string pattern = word.starts_with('/') ? word : join(parent_of(kSshConfig), word);
      glob_t found{};
      const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, &globfree);
      if (glob(pattern.c_str(), 0, nullptr, &found) != 0) continue;  // NOLINT(concurrency-mt-unsafe): expands no ~
      paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
  }
  return paths;
}

class Collector {
 public:
  explicit Collector(const Plan& plan) : plan_(plan) {}

  std::vector<SystemFile> collect(const std::string& home) && {
    if (plan_.network != Network::host) add_resolver_files();
    if (const auto config = text_of(kSshConfig)) {
      if (plan_.openings.ssh_agent && !home.empty()) add_known_hosts(*config, home);
      if (geteuid() != 0) copy_what_is_included_by(*config);
    }
    return std::move(files_);
  }

 private:
  void add_resolver_files() {
    // resolv.conf is often a symlink into /run, which is hidden.
    if (const auto path = real_path("/etc/resolv.conf"); path && (is_on_show(*path) || is_within(*path, "/run"))) {
      files_.push_back({*path, resolver_settings()});
    }
    const std::string hosts = text_of("/etc/hosts").value_or("");
    if (std::string kept = loopback_lines_of(hosts); kept != hosts) replace("/etc/hosts", std::move(kept));
  }

  // ~/.ssh is hidden. Without the user's known_hosts, ssh would ask about every host or give up.
  void add_known_hosts(const std::string& config, const std::string& home) {
    auto known = text_of(join(home, ".ssh/known_hosts"));
    const std::string path = join(kOwnDirectory, "known_hosts");
    const std::string setting = "GlobalKnownHostsFile /etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2 " + path;
    if (known && replace(kSshConfig, fmt::format("{}\nHost *\n    {}\n", config, setting))) {
      files_.push_back({path, std::move(*known)});
    }
  }

  // ssh refuses an included file that is owned by neither root nor the user, and in a user namespace root's files
  // appear to be owned by `nobody`. So the command gets copies, which the user owns.
  void copy_what_is_included_by(const std::string& config) {
    for (const std::string& path : files_included_by(config)) {
      // Every file is copied, whoever seems to own it: when a run makes its own mounts, this process is in a user
      // namespace too.
      const auto text = text_of(path);
      if (text && replace(path, *text)) copy_what_is_included_by(*text);
    }
  }

  // False if the file is missing, hidden or writable in the sandbox, or has been replaced already.
  bool replace(const std::string& path, std::string content) {
    const auto real = real_path(path);
    const auto is_same = [&](const SystemFile& file) { return file.path == real; };
    if (!real || !is_on_show(*real) || std::any_of(files_.begin(), files_.end(), is_same)) return false;
    files_.push_back({*real, std::move(content)});
    return true;
  }

  bool is_on_show(const std::string& path) const {
    return place_of(plan_.places, path).kind == Place::Kind::readable && !is_within(path, "/dev");
  }

  const Plan& plan_;
  std::vector<SystemFile> files_;
};

}  // namespace

std::vector<SystemFile> system_files_for(const Plan& plan, const std::string& home) {
  return plan.isolation == Isolation::namespaces ? Collector(plan).collect(home) : std::vector<SystemFile>();
}

}  // namespace stage::sandbox
