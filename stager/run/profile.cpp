#include "stager/run/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/containers.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/json_reader.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/environment.h"
#include "sandbox/landlock.h"
#include "stager/run/base_url.h"
#include "stager/run/variables.h"

namespace stage::run {
namespace {

// For these keys only the last value counts. All other keys are lists.
constexpr std::array kSingle{"description", "isolation", "net",         "inherit_env",
                             "timeout",     "ssh_agent", "checkpoints", "base"};

std::string before_equals(const std::string& text) {
  return text.substr(0, text.find('='));
}

bool replaces(const Entry& later, const Option& earlier, const std::string& value) {
  if (later.key != earlier.entry.key) return false;
  if (later.key == "env" || later.key == "limit") return before_equals(value) == before_equals(earlier.value);
  return contains(kSingle, later.key) || (later.key != "args" && value == earlier.value);
}

// The entries that are left once each null, and each "net": "none", has dropped what came before it.
std::vector<Entry> flatten(const Sections& sections, const Occasion& occasion) {
  std::vector<Entry> entries;
  const auto drop = [&](std::string_view key) {
    std::erase_if(entries, [&](const Entry& entry) { return entry.key == key; });
  };
  for (const Section& section : sections) {
    for (const Entry& entry : section) {
      if (entry.clears) drop(entry.key);
      if (entry.key != "net" || entry.value != "none" || !entry.condition.is_empty()) continue;
      drop("allow_host");
      for (Entry& earlier : entries) {
        if (earlier.key == "base_url") earlier.key = "env";
      }
    }
    std::copy_if(section.begin(), section.end(), std::back_inserter(entries),
                 [](auto& entry) { return !entry.clears; });
  }
  // If --net is given, the profile's network and hosts are dropped. Hosts from --allow-host are not entries, and so
  // stay.
  if (occasion.sets_network) {
    drop("net");
    drop("allow_host");
  }
  return entries;
}

class Resolver {
 public:
  Resolver(std::string name, const Sections& sections, const Occasion& occasion)
      : occasion_(occasion), entries_(flatten(sections, occasion)), profile_{.name = std::move(name)} {
    for (const Entry& entry : entries_) {
      if (entry.key == "env" && entry.condition.is_empty()) variables_.assign(entry.value);
      if (entry.key == "isolation") isolation_ = entry.value;
      if (entry.key == "checkpoints") checkpoints_ = entry.value != "false";
      if (entry.key == "program") programs_.push_back(entry.value);
    }
    for (const std::string& assignment : occasion.environment) variables_.assign(assignment);
    isolation_ = occasion.isolation.value_or(isolation_);
    // The hook needs a socket, which an older Landlock cannot let through.
    const bool has_socket = isolation_ != "landlock" || sandbox::landlock_version() >= sandbox::kLandlockSockets;
    checkpoints_ = checkpoints_ && has_socket && !occasion.without_checkpoints;
  }

  Profile resolve() && {
    for (const Entry& entry : entries_) {
      try {
        consider(entry);
      } catch (const Error& error) {
        throw json_error(entry.source, entry.line, error.what(), error.remedy());
      }
    }
    // As with the flags, "none" means no network but for the allowed hosts.
    Settings& settings = profile_.settings;
    if (settings.network == sandbox::Network::none && !settings.hosts.empty()) settings.network.reset();
    return std::move(profile_);
  }

 private:
  bool is_set(const std::string& name) const {
    const std::string value = lower_case(variables_.value(name).value_or("0"));
    return value != "0" && value != "false";
  }

  // True if the command line has one of these words. Arguments after "--" are not the agent's options, and do not
  // count.
  bool is_given(const std::vector<std::string>& words) const {
    const auto& command = occasion_.command.value_or(std::vector<std::string>{""});
    return std::any_of(command.begin() + 1, std::find(command.begin() + 1, command.end(), "--"),
                       [&](const std::string& word) { return contains(words, before_equals(word)); });
  }

  // True if the command is the agent that the entry is meant for. In `stage run --profile claude -- bash`, bash must
  // not get claude's arguments.
  bool is_for_this_program(const Entry& entry) const {
    if (entry.is_default && profile_.name.empty()) return false;
    if (!occasion_.command) return true;
    const std::string program(name_of(occasion_.command->front()));
    if (program == profile_.name || contains(programs_, program)) return true;
    const auto names_program = [&](const Entry& other) {
      return other.key == "program" && (entry.is_default || other.source == entry.source);
    };
    return std::none_of(entries_.begin(), entries_.end(), names_program);
  }

  bool counts(const Entry& entry) const {
    const Condition& condition = entry.condition;
    if (condition.confined && isolation_ == "none") return false;
    if (condition.checkpoints && !checkpoints_) return false;
    const auto is_set = [this](const std::string& name) { return this->is_set(name); };
    if (!condition.set.empty() && std::none_of(condition.set.begin(), condition.set.end(), is_set)) return false;
    const bool is_about_command = entry.key == "args" || condition.checkpoints || depends_on_words(entry);
    if (is_about_command && !is_for_this_program(entry)) return false;
    if (!occasion_.command) return true;
    return (condition.given.empty() || is_given(condition.given)) && !is_given(condition.not_given);
  }

  static bool depends_on_words(const Entry& entry) {
    return !entry.condition.given.empty() || !entry.condition.not_given.empty();
  }

  void consider(const Entry& entry) {
    if (counts(entry)) return take(entry);
    if (entry.key != "files" || checkpoints_) return;
    if (const auto path = variables_.path(entry.file)) profile_.unwanted_files[normalize(*path)] = entry.value;
  }

  void record(const Entry& entry, std::string value) {
    const bool is_pending = !occasion_.command && depends_on_words(entry);
    if (!is_pending)
      std::erase_if(profile_.options, [&](const Option& known) { return replaces(entry, known, value); });
    profile_.options.push_back({std::move(value), entry, is_pending});
  }

  void take(const Entry& entry) {
    const std::string& key = entry.key;
    if (key == "login" || key == "secret" || key == "keep") return take_own_path(entry);
    if (key == "secret_if") return take_possible_secret(entry);
    if (maps_files(key)) return take_file(entry);
    if (key == "ro" || key == "rw" || key == "hide") return take_path(entry);
    if (key == "env" || key == "base_url") return take_variables(entry);
    if (key == "allow_host") {
      for (const std::string& host : variables_.expand(entry.value)) set(entry, host);
    } else if (!take_plain(entry)) {
      set(entry, entry.value);
    }
  }

  // Takes an entry that only profiles have. Returns false if the key is one that mirrors a flag of `stage run`.
  bool take_plain(const Entry& entry) {
    const std::string& key = entry.key;
    if (key == "args") {
      profile_.args.push_back(entry.value);
    } else if (key == "login_refuses") {
      profile_.login_refuses.push_back(entry.value);
    } else if (key == "background_host") {
      profile_.background_hosts.add(entry.value);
    } else if (key == "reads_env") {
      for (std::string& name : variables_.matching(entry.value)) profile_.read_variables.push_back(std::move(name));
    } else if (key == "base") {
      if (entry.value.empty()) throw Error("\"base\" is empty", "write live, now or a revision");
      profile_.base = entry;
    } else if (key == "checkpoints") {
      if (entry.value != "true" && entry.value != "false") throw Error("\"checkpoints\" takes true or false");
    } else if (key != "description" && key != "note" && key != "program") {
      return false;
    }
    record(entry, entry.value);
    return true;
  }

  void set(const Entry& entry, const std::string& value) {
    std::string flag = entry.key;
    std::replace(flag.begin(), flag.end(), '_', '-');
    profile_.settings.set(flag, value);
    record(entry, value);
  }

  void take_variables(const Entry& entry) {
    const std::string name = before_equals(entry.value);
    if (name != entry.value) {
      profile_.settings.set("env", entry.value);
      return record(entry, sandbox::sounds_secret(name) ? name + "=..." : entry.value);
    }
    for (const std::string& found : variables_.matching(name)) {
      // A value that an earlier entry gave stays, unless the host has one.
      profile_.settings.set("env", found);
      if (entry.key != "base_url" || !open_base_url(entry, found)) record(entry, found);
    }
  }

  bool open_base_url(const Entry& entry, const std::string& name) {
    const auto host = host_of_url(variables_.value(name).value_or(""));
    if (!host || occasion_.sets_network || is_link_local(*host)) return false;
    profile_.settings.set("allow-host", host->text());
    record(entry, fmt::format("{} {}", name, host->text()));
    return true;
  }

  // A profile is shared between machines, so a path that this one lacks is skipped without an error.
  void take_path(const Entry& entry) {
    const auto path = variables_.path(entry.value);
    if (path && (entry.key == "hide" || real_path(*path))) set(entry, *path);
  }

  void take_own_path(const Entry& entry) {
    const bool is_kept = entry.key == "keep";
    auto& paths = is_kept ? profile_.keep : entry.key == "login" ? profile_.logins : profile_.secrets;
    note_directory(entry.value);
    for (const std::string& found : variables_.possible_paths(entry.value)) {
      if (is_kept && found != variables_.path(entry.value)) continue;
      const std::string path = normalize(found) + (is_kept && entry.value.ends_with('/') ? "/" : "");
      if (!contains(paths, path)) paths.push_back(path);
      record(entry, path);
    }
  }

  void take_possible_secret(const Entry& entry) {
    for (const std::string& found : variables_.possible_paths(entry.file)) {
      const std::string path = normalize(found);
      if (contains(profile_.secrets, path)) continue;
      if (!texts_.contains(path)) texts_[path] = read_file_or_empty(path);
      if (texts_[path].find(entry.value) == std::string::npos) continue;
      profile_.secrets.push_back(path);
      record(entry, path);
    }
  }

  void take_file(const Entry& entry) {
    const auto found = variables_.path(entry.file);
    if (!found) return;
    const std::string path = normalize(*found);
    note_directory(entry.file);
    if (entry.key == "files") {
      profile_.files[path] = entry.value;
      return record(entry, path);
    }
    auto& files = entry.key == "answers"      ? profile_.answers
                  : entry.key == "login_keys" ? profile_.login_keys
                                              : profile_.keep_checks;
    files[path].push_back(entry.value);
    record(entry, fmt::format("{} {}", path, entry.value));
  }

  void note_directory(const std::string& path) {
    const std::string name = leading_variable(path);
    if (!name.empty() && name != "HOME" && variables_.value(name)) profile_.directory_variables.insert(name);
  }

  const Occasion& occasion_;
  std::vector<Entry> entries_;
  Profile profile_;
  Variables variables_;
  std::string isolation_;
  bool checkpoints_ = true;
  std::vector<std::string> programs_;
  std::map<std::string, std::string> texts_;  // of the files that may be secret
};

}  // namespace

std::optional<Profile> load_profile(const std::optional<std::string>& name, const std::string& workspace,
                                    const Occasion& occasion) {
  Sections sections;
  std::string shown = name.value_or("");
  if (shown.starts_with('/')) {
    sections = read_profile_file(shown);
    shown = std::string(name_of(shown));
    if (shown.ends_with(".json")) shown.resize(shown.rfind('.'));
  } else if (name) {
    sections = read_named_profile(shown);
    if (sections.empty()) return std::nullopt;
  }
  // The user's defaults go over what is built in, and under the user's own profiles.
  const auto own = std::stable_partition(sections.begin(), sections.end(), [](const Section& section) {
    return !section.empty() && section.front().is_built_in;
  });
  const Sections defaults = read_config(workspace);
  sections.insert(own, defaults.begin(), defaults.end());
  return Resolver(shown, sections, occasion).resolve();
}

std::vector<Profile> built_in_profiles() {
  std::vector<Profile> profiles;
  for (const std::string& name : built_in_profile_names()) {
    Sections sections = read_built_in_profile(name);
    // Keep only the entries that say where the agent's files are. An invalid base-URL variable of one agent must not
    // stop the runs of other commands.
    std::erase_if(sections.back(), [](const Entry& entry) {
      return entry.key != "login" && entry.key != "secret" && entry.key != "secret_if" && entry.key != "keep";
    });
    profiles.push_back(Resolver(name, sections, {}).resolve());
  }
  return profiles;
}

}  // namespace stage::run
