#include "stager/run/settings.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/environment.h"

namespace stage::run {
namespace {

using sandbox::Isolation;
using sandbox::Network;

[[noreturn]] void reject(std::string_view option, std::string_view takes, const std::string& value) {
  throw Error(fmt::format("--{} takes {}, not '{}'", option, takes, printable(value)), "see: man stage-run",
              ExitCode::usage);
}

Isolation isolation_named(const std::string& name) {
  for (const Isolation level : {Isolation::namespaces, Isolation::landlock, Isolation::none}) {
    if (name == name_of(level)) return level;
  }
  reject("isolation", "namespace, landlock or none", name);
}

std::string existing_path(std::string_view option, const std::string& path) {
  if (auto real = real_path(path)) return *real;
  const int reason = errno;
  throw Error(fmt::format("--{} {}: {}", option, printable(path), errno_text(reason)), "name a path that exists",
              ExitCode::usage, reason);
}

}  // namespace

void Settings::set(std::string_view option, const std::string& value) {
  if (option == "isolation") {
    isolation = isolation_named(value);
  } else if (option == "net") {
    if (value != "none" && value != "host") reject(option, "none or host", value);
    network = value == "host" ? Network::host : Network::none;
  } else if (option == "allow-host") {
    hosts.add(value);
  } else if (option == "publish") {
    openings.published.push_back(sandbox::Publication::parse(value));
  } else if (option == "forward") {
    openings.forwarded.push_back(sandbox::Forward::parse(value));
  } else if (option == "ssh-agent") {
    if (value != "true" && value != "false") reject(option, "true or false", value);
    openings.ssh_agent = value == "true";
  } else if (option == "env") {
    sandbox::Environment().project(value);
    environment.push_back(value);
  } else if (option == "inherit-env") {
    if (value != "true" && value != "false") reject(option, "true or false", value);
    inherit_environment = value == "true";
  } else if (option == "ro" || option == "rw") {
    (option == "ro" ? readable : writable).push_back(existing_path(option, value));
  } else if (option == "hide") {
    hidden.push_back(resolve_what_exists(value));
  } else if (option == "limit") {
    sandbox::add_limit(limits, value);
  } else if (option == "timeout") {
    timeout_ms = parse_duration_ms(value).value_or(0);
    if (timeout_ms <= 0) reject(option, "a time above 0, such as 90, 500ms or 10m", value);
  }
}

}  // namespace stage::run
