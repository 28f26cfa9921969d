#include "stager/run/profile_notice.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/run/base_url.h"

namespace stage::run {
namespace {

using Texts = std::vector<std::string>;

// "a, b and 3 more".
std::string first_of(const Texts& items, size_t most) {
  if (items.size() <= most) return printable(joined(items, ", "));
  const Texts first(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(most));
  return fmt::format("{} and {} more", printable(joined(first, ", ")), items.size() - most);
}

Texts values_of(const Profile& profile, std::string_view key) {
  Texts values;
  for (const Option& option : profile.options) {
    if (option.entry.key == key) values.push_back(option.value);
  }
  return values;
}

// The allowed hosts to name in the notice: those that come from the user's own settings or variables, or else the first
// of the profile's.
std::string hosts_text(const Profile& profile) {
  Texts particular;
  Texts usual;
  for (const auto& [value, entry, is_pending] : profile.options) {
    const bool is_base_url = entry.key == "base_url" && value.find(' ') != std::string::npos;
    if (entry.key != "allow_host" && !is_base_url) continue;
    std::string host = is_base_url ? value.substr(value.find(' ') + 1) : value;
    if (host.ends_with(":443")) host.resize(host.rfind(':'));
    if (is_base_url) {
      particular.insert(particular.begin(), host);
    } else {
      (entry.is_built_in && entry.condition.is_empty() ? usual : particular).push_back(host);
    }
  }
  const size_t most = std::clamp<size_t>(particular.size(), 1, 3);
  particular.insert(particular.end(), usual.begin(), usual.end());
  return first_of(particular, most);
}

Texts passed_secrets(const Profile& profile) {
  Texts names;
  for (const std::string& name : values_of(profile, "env")) {
    if (name.find('=') == std::string::npos && sandbox::sounds_secret(name)) names.push_back(name);
  }
  return names;
}

Texts openings(const Profile& profile) {
  const Settings& settings = profile.settings;
  Texts parts;
  const auto add = [&](std::string_view lead, const std::string& text) {
    if (!text.empty()) parts.push_back(fmt::format("{} {}", lead, text));
  };
  add("opens", settings.network == sandbox::Network::host ? "the whole network" : hosts_text(profile));
  add("passes", settings.inherit_environment ? "every variable" : first_of(passed_secrets(profile), 2));
  add("shows", first_of(values_of(profile, "ro"), 2));
  add("lets it write", first_of(values_of(profile, "rw"), 2));
  add("publishes", first_of(values_of(profile, "publish"), 2));
  add("forwards", first_of(values_of(profile, "forward"), 2));
  if (values_of(profile, "ssh_agent") == Texts{"true"}) add("lends", "your ssh agent");
  if (settings.isolation != sandbox::Isolation::namespaces)
    add("sets isolation", std::string(name_of(settings.isolation)));
  return parts;
}

std::string additions(const Profile& profile) {
  Texts words;
  bool has_hook = false;
  for (const auto& [value, entry, is_pending] : profile.options) {
    has_hook |= entry.condition.checkpoints;
    if (entry.key == "args" && !entry.condition.checkpoints) words.push_back(shell_quoted(value));
  }
  Texts parts;
  if (!words.empty()) parts.push_back(joined(words, " "));
  if (has_hook) parts.emplace_back("a checkpoint for each step");
  return parts.empty() ? "" : fmt::format("adds {}\n", joined(parts, ", and "));
}

void warn_of_dropped_variables(const RunRequest& request, const Profile& profile, std::vector<Notice>& warnings) {
  std::set<std::string> dropped;
  for (const std::string& name : profile.read_variables) {
    if (!request.environment.value(name)) dropped.insert(name);
  }
  if (dropped.empty()) return;
  warnings.push_back({fmt::format("{} does not get {}", profile.name.empty() ? "the command" : printable(profile.name),
                                  printable(joined(dropped))),
                      "pass one on: --env " + shell_quoted(*dropped.begin())});
}

void warn_of_closed_hosts(const RunRequest& request, const Profile& profile, std::vector<Notice>& warnings) {
  if (request.plan.network == sandbox::Network::host) return;
  const Texts listed = values_of(profile, "base_url");
  for (const std::string& assignment : request.environment.assignments()) {
    const std::string name = assignment.substr(0, assignment.find('='));
    if (!names_base_url(name) && std::count(listed.begin(), listed.end(), name) == 0) continue;
    const auto host = host_of_url(std::string_view(assignment).substr(name.size() + 1));
    if (!host || request.plan.hosts.allows(*host)) continue;
    warnings.push_back({fmt::format("{} leads to {}, which is refused", printable(name), host->text()),
                        "allow it: --allow-host " + shell_quoted(host->text())});
  }
}

void warn_of_closed_directories(const RunRequest& request, const Profile& profile, std::vector<Notice>& warnings) {
  if (request.plan.isolation == sandbox::Isolation::none) return;
  for (const std::string& name : profile.directory_variables) {
    const std::string path = request.environment.value(name).value_or("");
    if (!path.starts_with('/')) continue;
    const sandbox::Place& place = place_of(request.layout.places, resolve_what_exists(path));
    if (place.is_view() || place.kind == sandbox::Place::Kind::writable) continue;
    warnings.push_back({fmt::format("{} lies outside $HOME, so nothing is saved there", printable(name)),
                        "let the command change it, unstaged: --rw " + shell_quoted(path)});
  }
}

}  // namespace

Notice describe(const Profile& profile) {
  const Texts parts = openings(profile);
  Notice notice{.details = additions(profile)};
  for (const std::string& note : values_of(profile, "note")) notice.details += printable(note) + "\n";
  if (profile.name.empty() && parts.empty() && notice.details.empty()) return notice;
  notice.message = fmt::format("{} {}", profile.name.empty() ? "config.json" : "profile " + printable(profile.name),
                               parts.empty() ? "opens nothing" : joined(parts, "; "));
  return notice;
}

std::vector<Notice> profile_warnings(const RunRequest& request) {
  const Profile profile = request.profile.value_or(Profile());
  std::vector<Notice> warnings;
  warn_of_dropped_variables(request, profile, warnings);
  warn_of_closed_hosts(request, profile, warnings);
  warn_of_closed_directories(request, profile, warnings);
  return warnings;
}

}  // namespace stage::run
