#include "stager/run/profile_file.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/containers.h"
#include "base/files.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/run/built_in_profiles.h"
#include "stager/run/variables.h"
#include "store/stage.h"

namespace stage::run {
namespace {

using JsonKind = JsonValue::Kind;

constexpr const char* kSeeManual = "see: man stage-profile";
constexpr std::string_view kSuffix = ".json";

constexpr std::array kKeys{// For people, and of the file's own structure.
                           "description", "note", "extends", "when", "hook", "workspaces",
                           // As the flags.
                           "isolation", "net", "allow_host", "env", "inherit_env", "ro", "rw", "hide", "timeout",
                           "limit", "publish", "forward", "ssh_agent", "checkpoints", "base",
                           // About the agent.
                           "program", "args", "files", "base_url", "reads_env", "background_host", "login",
                           "login_refuses", "login_keys", "secret", "keep", "answers", "keep_checks", "secret_if"};
// A condition depends on these, or they are read without one.
constexpr std::array kUnconditional{"extends",   "when",    "hook",        "workspaces",
                                    "isolation", "program", "checkpoints", "base"};

bool is_scalar(const JsonValue& value) {
  return value.kind != JsonKind::null && value.kind != JsonKind::array && value.kind != JsonKind::object;
}

void write_value(JsonWriter& json, const JsonValue& value) {
  if (value.kind == JsonKind::string) {
    json.value(value.text);
  } else if (value.kind == JsonKind::array) {
    json.begin_array();
    for (const JsonValue& item : value.items) write_value(json, item);
    json.end_array();
  } else if (value.kind == JsonKind::object) {
    json.begin_object();
    for (const JsonValue& item : value.items) write_value(json.key(item.key), item);
    json.end_object();
  } else {
    json.raw(value.kind == JsonKind::null ? "null" : value.text);
  }
}

std::string json_text(const JsonValue& value) {
  std::string text;
  JsonWriter json(text, JsonWriter::Layout::one_line);
  write_value(json, value);
  text.pop_back();
  return text;
}

// Nobody named this file, so it must not be able to block the command, as a fifo would.
JsonValue read_unnamed_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error(fmt::format("{} is not a regular file", printable(path)), "remove it, or put JSON there",
                ExitCode::usage);
  }
  return read_json_file(path);
}

// The files that are being read, each extended by the one before.
using Chain = std::vector<std::string>;

Sections read_name(const std::string& name, const Chain& chain);
Sections read_path(const std::string& path, Chain chain);

class SectionReader {
 public:
  // `origin` has the source that each entry gets.
  SectionReader(Entry origin, Chain chain) : origin_(std::move(origin)), chain_(std::move(chain)) {}

  Sections read(const JsonValue& object) && {
    require_object(object, origin_.is_default ? "a configuration" : "a profile");
    for (const JsonValue& member : object.items) take_member(member, {});
    sections_.push_back(std::move(own_));
    return std::move(sections_);
  }

 private:
  [[noreturn]] void reject(const JsonValue& value, std::string_view cause, std::string remedy = kSeeManual) const {
    throw json_error(origin_.source, value.line, cause, std::move(remedy));
  }

  void require_object(const JsonValue& value, std::string_view what) const {
    if (value.kind != JsonKind::object) reject(value, fmt::format("{} is an object", what));
  }

  std::string key_of(const JsonValue& member) const {
    for (std::string key : kKeys) {
      const std::string singular = key.ends_with('s') ? key.substr(0, key.size() - 1) : key;
      if (member.has_key(singular) || member.has_key(singular + "s")) return key;
    }
    reject(member, fmt::format("unknown key \"{}\"", printable(member.key)));
  }

  // A value by itself stands for a list of one.
  static std::vector<JsonValue> items_of(const JsonValue& member) {
    return member.kind == JsonKind::array ? member.items : std::vector{member};
  }

  std::string text_of(const JsonValue& item, const JsonValue& member) const {
    if (!is_scalar(item)) reject(item, fmt::format("\"{}\" takes text, or a list of texts", printable(member.key)), "");
    if (item.text.find('\0') != std::string::npos)
      reject(item, fmt::format("\"{}\" holds a NUL", printable(member.key)));
    return item.text;
  }

  std::vector<std::string> texts_of(const JsonValue& member) const {
    std::vector<std::string> texts;
    for (const JsonValue& item : items_of(member)) texts.push_back(text_of(item, member));
    return texts;
  }

  Entry& add(const std::string& key, const JsonValue& at, std::string value, const Condition& condition) {
    Entry& entry = own_.emplace_back(origin_);
    entry.key = key;
    entry.value = std::move(value);
    entry.line = at.line;
    entry.condition = condition;
    return entry;
  }

  void take_member(const JsonValue& member, const Condition& condition) {
    const std::string key = key_of(member);
    if (!condition.is_empty() && contains(kUnconditional, key)) {
      reject(member, fmt::format(R"("{}" cannot be inside "when" or "hook")", key));
    }
    if (!origin_.is_default && (key == "base" || key == "workspaces")) {
      reject(member, fmt::format("\"{}\" belongs in config.json, not in a profile", key));
    }
    if (key == "extends") {
      for (const JsonValue& item : items_of(member)) extend(item, text_of(item, member));
    } else if (key == "when" || key == "hook") {
      for (const JsonValue& block : items_of(member)) take_block(block, key == "hook");
    } else if (key == "workspaces") {
      reject(member, "\"workspaces\" cannot be inside a workspace's section");
    } else if (member.kind == JsonKind::null) {
      add(key, member, "", condition).clears = true;
    } else if (maps_files(key)) {
      take_files(key, member, condition);
    } else if (key == "args") {
      take_arguments(member, condition);
    } else if (member.kind == JsonKind::object && (key == "env" || key == "limit")) {
      for (const JsonValue& item : member.items) {
        add(key, item, (key == "limit" ? lower_case(item.key) : item.key) + "=" + text_of(item, member), condition);
      }
    } else {
      for (const JsonValue& item : items_of(member)) add(key, item, text_of(item, member), condition);
    }
  }

  void take_arguments(const JsonValue& member, const Condition& condition) {
    if (member.kind == JsonKind::string && member.text.find(' ') != std::string::npos) {
      reject(member, "\"args\" is not split at spaces", R"(write a list, as ["--model", "large"])");
    }
    for (const JsonValue& item : items_of(member)) {
      add("args", item, item.kind == JsonKind::object ? json_text(item) : text_of(item, member), condition);
    }
  }

  void take_files(const std::string& key, const JsonValue& member, const Condition& condition) {
    require_object(member, fmt::format("\"{}\"", key));
    for (const JsonValue& file : member.items) {
      if (key != "files") {
        for (const JsonValue& item : items_of(file)) add(key, item, text_of(item, member), condition).file = file.key;
        continue;
      }
      std::string content;
      for (const auto& line : file.kind == JsonKind::object ? std::vector{json_text(file)} : texts_of(file)) {
        content += line + "\n";
      }
      add(key, file, content, condition).file = file.key;
    }
  }

  // False if the member is no part of a condition.
  bool take_condition(const JsonValue& member, Condition& condition) const {
    if (member.has_key("set")) {
      condition.set = texts_of(member);
    } else if (member.has_key("given")) {
      condition.given = texts_of(member);
    } else if (member.has_key("not_given")) {
      condition.not_given = texts_of(member);
    } else if (member.has_key("confined")) {
      if (member.text != "true") reject(member, "\"confined\" takes only true");
      condition.confined = true;
    } else {
      return false;
    }
    return true;
  }

  void take_block(const JsonValue& block, bool is_hook) {
    require_object(block, is_hook ? "a \"hook\"" : "each item of \"when\"");
    Condition condition{.checkpoints = is_hook};
    std::vector<const JsonValue*> members;
    for (const JsonValue& member : block.items) {
      if (!take_condition(member, condition)) members.push_back(&member);
    }
    if (condition.is_empty()) reject(block, R"("when" needs one of "set", "given", "not_given" and "confined")");
    for (const JsonValue* member : members) take_member(*member, condition);
  }

  void extend(const JsonValue& at, const std::string& name) {
    Sections extended;
    if (!is_profile_path(name)) {
      extended = read_name(name, chain_);
    } else {
      const bool is_relative = !name.starts_with('/') && !name.starts_with("~/");
      const auto path = is_relative ? join(parent_of(origin_.source), name) : Variables().path(name).value_or(name);
      if (exists(path) && !contains(chain_, resolve_what_exists(path))) extended = read_path(path, chain_);
    }
    if (extended.empty()) {
      reject(at, fmt::format("cannot extend '{}': there is no such profile, or it extends this one", printable(name)),
             "see those there are: stage profile show");
    }
    sections_.insert(sections_.end(), extended.begin(), extended.end());
  }

  Entry origin_;
  Chain chain_;
  Sections sections_;
  Section own_;
};

Sections read_path(const std::string& path, Chain chain) {
  const bool was_named = chain.empty();
  chain.push_back(resolve_what_exists(path));
  return SectionReader({.source = path}, chain).read(was_named ? read_json_file(path) : read_unnamed_file(path));
}

// A user's profile that extends its own name means the built-in one.
Sections read_name(const std::string& name, const Chain& chain) {
  if (const auto config = store::config_home()) {
    const std::string path = join(*config, fmt::format("profiles/{}{}", name, kSuffix));
    if (exists(path) && !contains(chain, resolve_what_exists(path))) return read_path(path, chain);
  }
  return read_built_in_profile(name);
}

bool names_workspace(const JsonValue& section, const std::string& source, const std::string& workspace) {
  try {
    const auto path = Variables().path(section.key);
    if (!path) return false;
    const std::string real = resolve_what_exists(normalize(*path));
    return real == workspace || (real.find('*') != std::string::npos &&
                                 fnmatch(real.c_str(), workspace.c_str(), FNM_PATHNAME | FNM_NOESCAPE) == 0);
  } catch (const Error& error) {
    throw json_error(source, section.line, error.what(), error.remedy());
  }
}

}  // namespace

std::string Entry::origin() const {
  return is_built_in ? "built-in " + source : fmt::format("{}:{}", source, line);
}

Sections read_named_profile(const std::string& name) {
  return read_name(name, {""});
}

Sections read_profile_file(const std::string& path) {
  return read_path(path, {});
}

Sections read_built_in_profile(const std::string& name) {
  for (const BuiltInProfile& built_in : kBuiltInProfiles) {
    if (built_in.name != name) continue;
    return SectionReader({.source = name, .is_built_in = true}, {}).read(parse_json(built_in.text, name));
  }
  return {};
}

Sections read_config(const std::string& workspace) {
  const auto config = store::config_home();
  const std::string path = config ? join(*config, "config.json") : "";
  if (!config || !exists(path)) return {};
  const auto read = [&](const JsonValue& object) {
    return SectionReader({.source = path, .is_default = true}, {resolve_what_exists(path)}).read(object);
  };
  const auto is_workspaces = [](const JsonValue& item) {
    return item.has_key("workspaces") || item.has_key("workspace");
  };
  const JsonValue document = read_unnamed_file(path);
  JsonValue common = document;
  std::erase_if(common.items, is_workspaces);
  Sections sections = read(common);
  for (const JsonValue& member : document.items) {
    if (!is_workspaces(member)) continue;
    if (member.kind != JsonKind::object) {
      throw json_error(path, member.line, "\"workspaces\" is an object, with a key for each path", kSeeManual);
    }
    for (const JsonValue& section : member.items) {
      const Sections own = read(section);
      if (names_workspace(section, path, workspace)) sections.insert(sections.end(), own.begin(), own.end());
    }
  }
  return sections;
}

std::vector<std::string> built_in_profile_names() {
  std::vector<std::string> names;
  names.reserve(kBuiltInProfiles.size());
  for (const BuiltInProfile& built_in : kBuiltInProfiles) names.emplace_back(built_in.name);
  return names;
}

std::vector<std::string> profile_names() {
  std::set<std::string> names;
  for (const BuiltInProfile& built_in : kBuiltInProfiles) names.emplace(built_in.name);
  if (const auto config = store::config_home()) {
    for (const DirectoryEntry& entry : list_directory(join(*config, "profiles"))) {
      if (entry.name.ends_with(kSuffix)) names.insert(entry.name.substr(0, entry.name.size() - kSuffix.size()));
    }
  }
  return {names.begin(), names.end()};
}

bool maps_files(const std::string& key) {
  return contains(std::array{"files", "answers", "login_keys", "keep_checks", "secret_if"}, key);
}

bool is_profile_path(const std::string& name) {
  return name.find('/') != std::string::npos || name.ends_with(kSuffix);
}

}  // namespace stage::run
