#include "stager/run/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/json_reader.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/run/built_in_profiles.h"
#include "store/stage.h"

namespace stage::run {
namespace {

using Kind = JsonValue::Kind;

constexpr std::array kKeys{"description", "note",  "isolation", "net",     "allow-host", "env",   "inherit-env",
                           "ro",          "rw",    "hide",      "timeout", "limit",      "login", "login-refuses",
                           "keep",        "secret"};

// Nothing if it starts with a variable that is not set.
std::optional<std::string> expand_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  const std::string first = path.substr(0, path.find('/'));
  if (first != "~" && !first.starts_with('$')) {
    throw Error(fmt::format("'{}' is a relative path", printable(path)), "start it with /, ~/ or $VARIABLE/");
  }
  const auto start = environment_variable(first == "~" ? "HOME" : first.c_str() + 1);
  return start && start->starts_with('/') ? std::optional(*start + path.substr(first.size())) : std::nullopt;
}

void take_value(Profile& profile, std::string_view key, const std::string& value) {
  if (key == "description") return;
  if (key == "note") {
    profile.note = value;
  } else if (key == "login-refuses") {
    profile.login_refuses.push_back(value);
  } else if (key == "login") {
    if (const auto path = expand_path(value)) profile.logins.push_back(normalize(*path));
  } else if (key == "secret") {
    if (const auto path = expand_path(value)) profile.secrets.push_back(normalize(*path));
  } else if (key == "keep") {
    if (const auto path = expand_path(value))
      profile.keep.push_back(normalize(*path) + (value.ends_with('/') ? "/" : ""));
  } else if (key == "ro" || key == "rw" || key == "hide") {
    // A profile serves many machines, so what this one lacks is passed over.
    const auto path = expand_path(value);
    if (path && (key == "hide" || real_path(*path))) profile.settings.set(key, *path);
  } else if (key != "env" || value.find('=') != std::string::npos || environment_variable(value.c_str())) {
    profile.settings.set(key, value);
  }
}

// A value, a list of them, or for "env" and "limit" an object.
void take_member(Profile& profile, std::string_view key, const JsonValue& member, const std::string& source) {
  const auto take = [&](const JsonValue& item, const std::string& lead) {
    if (item.kind == Kind::null || item.kind == Kind::array || item.kind == Kind::object) {
      throw json_error(source, item.line, fmt::format("\"{}\" takes text, or a list of texts", printable(member.key)));
    }
    try {
      take_value(profile, key, lead + item.text);
    } catch (const Error& error) {
      throw json_error(source, item.line, error.what(), error.remedy());
    }
  };
  const bool has_pairs = member.kind == Kind::object && (key == "env" || key == "limit");
  if (member.kind != Kind::array && !has_pairs) return take(member, "");
  for (const JsonValue& item : member.items) {
    take(item, has_pairs ? (key == "limit" ? lower_case(item.key) : item.key) + "=" : "");
  }
}

Profile read_profile(std::string_view name, const JsonValue& document, const std::string& source) {
  if (document.kind != Kind::object) throw json_error(source, document.line, "a profile is an object");
  Profile profile{.name = std::string(name)};
  for (const JsonValue& member : document.items) {
    const auto* key = std::find_if(kKeys.begin(), kKeys.end(), [&](const char* known) {
      return member.has_key(known) || member.has_key(std::string(known) + "s");
    });
    if (key == kKeys.end()) {
      throw json_error(source, member.line, fmt::format("unknown key \"{}\"", printable(member.key)),
                       "see PROFILES in: man stage-run");
    }
    take_member(profile, *key, member, source);
  }
  return profile;
}

Profile read_built_in(const BuiltInProfile& built_in) {
  const std::string source = fmt::format("{}.json", built_in.name);
  return read_profile(built_in.name, parse_json(built_in.text, source), source);
}

void add_part(std::string& line, std::string_view title, const std::vector<std::string>& items) {
  for (const std::string& item : items) {
    line += &item == &items.front() ? fmt::format("{}{} ", line.empty() ? "" : "; ", title) : ", ";
    line += printable(item);
  }
}

}  // namespace

std::optional<Profile> find_profile(const std::string& name) {
  if (const auto config = store::config_home()) {
    const std::string path = join(*config, fmt::format("profiles/{}.json", name));
    if (exists(path)) return read_profile_file(path);
  }
  const auto has_name = [&](const BuiltInProfile& built_in) { return built_in.name == name; };
  const auto* found = std::find_if(kBuiltInProfiles.begin(), kBuiltInProfiles.end(), has_name);
  return found == kBuiltInProfiles.end() ? std::nullopt : std::optional(read_built_in(*found));
}

Profile read_profile_file(const std::string& path) {
  std::string_view name = name_of(path);
  if (name.ends_with(".json")) name.remove_suffix(std::string_view(".json").size());
  return read_profile(name, read_json_file(path), path);
}

std::vector<Profile> built_in_profiles() {
  std::vector<Profile> profiles;
  profiles.reserve(kBuiltInProfiles.size());
  for (const BuiltInProfile& built_in : kBuiltInProfiles) profiles.push_back(read_built_in(built_in));
  return profiles;
}

std::string describe(const Profile& profile) {
  const Settings& settings = profile.settings;
  std::vector<std::string> variables;
  for (const auto& assignment : settings.environment) variables.push_back(assignment.substr(0, assignment.find('=')));
  if (settings.inherit_environment) variables = {"all"};
  std::string line;
  if (settings.isolation != sandbox::Isolation::namespaces) {
    add_part(line, "isolation", {std::string(name_of(settings.isolation))});
  }
  add_part(line, "hosts",
           settings.network == sandbox::Network::host ? std::vector<std::string>{"all"} : settings.hosts.texts());
  add_part(line, "variables", variables);
  add_part(line, "reading", settings.readable);
  add_part(line, "writing", settings.writable);
  add_part(line, "login", profile.logins);
  return fmt::format("profile {} opens {}", printable(profile.name), line.empty() ? "nothing" : line);
}

}  // namespace stage::run
