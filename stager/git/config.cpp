#include "stager/git/config.h"

#include <pwd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/path.h"
#include "base/text.h"

namespace stage::stager {
namespace {

constexpr int kDeepestInclude = 10;  // git's own limit
constexpr size_t kMostFiles = 1000;  // bounds the work for a file that includes itself several times
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool is_blank(char byte) {
  return byte == ' ' || byte == '\t' || byte == '\r';
}

class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : rest_(text) {
    if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
  }

  std::vector<ConfigEntry> parse() && {
    while (skip_blanks(), !rest_.empty()) {
      if (accept('[')) {
        read_section();  // A setting may follow on the same line.
      } else {
        read_setting();
        while (!at_line_end()) take();
        accept('\n');
      }
    }
    return std::move(entries_);
  }

 private:
  bool at_line_end() const { return rest_.empty() || rest_[0] == '\n'; }

  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  bool accept(char byte) { return rest_.starts_with(byte) && take() == byte; }

  void skip_blanks() {
    while (!rest_.empty() && is_blank(rest_[0])) take();
  }

  std::string read_name() {
    std::string name;
    while (!rest_.empty() &&
           (std::isalnum(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '-' || rest_[0] == '.')) {
      name += take();
    }
    return lower_case(name);
  }

  void read_section() {
    section_ = read_name() + ".";
    skip_blanks();
    if (accept('"')) {
      while (!at_line_end() && !accept('"')) {
        accept('\\');
        if (!at_line_end()) section_ += take();
      }
      section_ += '.';
    }
    accept(']');
  }

  void read_setting() {
    const std::string name = read_name();
    if (name.empty()) return;
    skip_blanks();
    entries_.push_back({section_ + name, accept('=') ? std::optional(read_value()) : std::nullopt});
  }

  std::string read_value() {
    std::string value;
    size_t kept = 0;  // the length of `value` without its trailing unquoted white space
    bool is_quoted = false;
    while (!at_line_end()) {
      const char byte = take();
      if (!is_quoted && (byte == '#' || byte == ';')) break;
      if (!is_quoted && is_blank(byte)) {
        if (!value.empty()) value += byte;
        continue;
      }
      if (byte == '"') {
        is_quoted = !is_quoted;
      } else if (byte == '\\') {
        read_escape(value);
      } else {
        value += byte;
      }
      kept = value.size();
    }
    return value.substr(0, kept);
  }

  void read_escape(std::string& value) {
    accept('\r');
    if (rest_.empty() || accept('\n')) return;
    const char byte = take();
    value += byte == 'n' ? '\n' : byte == 't' ? '\t' : byte == 'b' ? '\b' : byte;
  }

  std::string_view rest_;
  std::string section_;  // with a dot at the end
  std::vector<ConfigEntry> entries_;
};

class ConfigReader {
 public:
  explicit ConfigReader(const ReadFile& read) : read_(read) {}

  void add_file(const Config::File& file, bool is_conditional = false, int depth = 0) {
    if (depth > kDeepestInclude || config.files.size() >= kMostFiles) return;
    config.files.push_back(file);
    for (ConfigEntry& entry : parse_config(read_(file.path))) {
      entry.file = file.path;
      entry.is_conditional = is_conditional;
      add_entry(entry, depth);
    }
  }

  // Adds the settings that are given by GIT_CONFIG_COUNT, GIT_CONFIG_KEY_0, GIT_CONFIG_VALUE_0 and so on.
  void add_environment() {
    const uint64_t count = parse_size(environment_variable("GIT_CONFIG_COUNT").value_or("0")).value_or(0);
    for (uint64_t at = 0; at < count; ++at) {
      const auto key = environment_variable(("GIT_CONFIG_KEY_" + std::to_string(at)).c_str());
      if (!key || key->find('.') == std::string::npos) return;
      const size_t first = key->find('.');
      const size_t last = key->rfind('.');
      add_entry({lower_case(key->substr(0, first)) + key->substr(first, last - first) + lower_case(key->substr(last)),
                 environment_variable(("GIT_CONFIG_VALUE_" + std::to_string(at)).c_str()).value_or("")},
                0);
    }
  }

  Config config;

 private:
  void add_entry(const ConfigEntry& entry, int depth) {
    config.entries.push_back(entry);
    const bool has_condition = entry.key.starts_with("includeif.") && entry.key.ends_with(".path");
    if (!has_condition && entry.key != "include.path") return;
    const auto path = config_path(entry.value.value_or(""), parent_of(entry.file));
    if (path) add_file({*path, entry.file}, entry.is_conditional || has_condition, depth + 1);
  }

  const ReadFile& read_;
};

std::optional<std::string> home_of(const std::string& user) {
  if (user.empty()) return environment_variable("HOME");
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  if (getpwnam_r(user.c_str(), &entry, strings.data(), strings.size(), &found) != 0 || found == nullptr) {
    return std::nullopt;
  }
  return entry.pw_dir;
}

}  // namespace

std::vector<ConfigEntry> parse_config(std::string_view text) {
  return ConfigParser(text).parse();
}

std::optional<std::string> value_in_config(std::string_view text, std::string_view key) {
  std::optional<std::string> value;
  for (ConfigEntry& entry : parse_config(text)) {
    if (entry.key == key) value = std::move(entry.value);
  }
  return value;
}

Config read_config(const std::string& git_directory, const std::string& common_directory, const ReadFile& read) {
  ConfigReader reader(read);
  const auto add = [&](std::string_view name) {
    if (const auto path = config_path(name, "")) reader.add_file({*path});
  };
  if (!is_true(environment_variable("GIT_CONFIG_NOSYSTEM").value_or(""))) {
    add(environment_variable("GIT_CONFIG_SYSTEM").value_or("/etc/gitconfig"));
  }
  if (const auto global = environment_variable("GIT_CONFIG_GLOBAL")) {
    add(*global);
  } else {
    add(user_git_file("config"));
    add("~/.gitconfig");
  }
  if (!git_directory.empty()) {
    add(join(common_directory, "config"));
    add(join(git_directory, "config.worktree"));
  }
  reader.add_environment();
  return std::move(reader.config);
}

std::optional<std::string> config_path(std::string_view value, std::string_view base) {
  // Git ignores a setting whose path has this prefix if the file is missing. The prefix is no part of the path.
  constexpr std::string_view kOptional = ":(optional)";
  if (value.starts_with(kOptional)) value.remove_prefix(kOptional.size());
  if (value.starts_with('/')) return std::string(value);
  if (value.starts_with('~')) {
    const size_t slash = std::min(value.find('/'), value.size());
    const auto home = home_of(std::string(value.substr(1, slash - 1)));
    return home && home->starts_with('/') ? std::optional(*home + std::string(value.substr(slash))) : std::nullopt;
  }
  return value.empty() || base.empty() ? std::nullopt : std::optional(join(base, value));
}

std::string user_git_file(std::string_view name) {
  const std::string home = environment_variable("HOME").value_or("/");
  return join(environment_variable("XDG_CONFIG_HOME").value_or(join(home, ".config")), join("git", name));
}

bool is_true(const std::optional<std::string>& value) {
  if (!value) return true;
  const std::string word = lower_case(*value);
  return word == "true" || word == "yes" || word == "on" || parse_size(word).value_or(0) != 0;
}

}  // namespace stage::stager
