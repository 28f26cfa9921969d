#include "stager/guards/settings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "stager/guards/shell.h"
#include "stager/guards/words.h"

namespace stage::stager {
namespace {

struct Kind {
  std::string_view patterns;  // the file names, each of which matches at any depth
  std::string_view keys;      // the keys that hold a command or a script's path; empty if the file is a shell script
};

constexpr std::array kKinds{
    Kind{".envrc .rvmrc .husky/* .githooks/* .claude/hooks/* .cursor/hooks/* .clinerules/hooks/*", ""},
    Kind{".*/settings*.json .*/hooks.json .*/mcp.json .*/settings/mcp.json .*/mcp/mcp.json .mcp.json .codex/*.toml "
         ".github/hooks/*.json opencode.json* crush.json .crush.json",
         "command args bash apiKeyHelper notify plugin"},
    Kind{".aider.conf.y*ml", "lint-cmd test-cmd"},
    Kind{"lefthook*.* .lefthook*.*", "run rc files"},
    Kind{".pre-commit-config.y*ml prek.toml", "entry"},
    Kind{".yarnrc.yml", "yarnPath path"},
    Kind{"mise*.toml .mise*.toml *mise/config*.toml", "source enter leave cd preinstall postinstall"},
    Kind{"devcontainer.json .devcontainer.json", "initializeCommand"},
};

bool is_key_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' || byte == '-';
}

// Each of these takes what it reads off the front of `rest`.

std::string_view take_line(std::string_view& rest) {
  const size_t end = std::min(rest.find('\n'), rest.size());
  return std::exchange(rest, rest.substr(std::min(end + 1, rest.size()))).substr(0, end);
}

std::string take_quoted(std::string_view& rest) {
  const bool is_triple = rest.starts_with(std::string(3, rest[0]));
  const std::string_view quote = rest.substr(0, is_triple ? 3 : 1);
  std::string text;
  for (rest.remove_prefix(quote.size()); !rest.empty() && !rest.starts_with(quote); rest.remove_prefix(1)) {
    const bool is_escape = quote[0] == '"' && rest[0] == '\\' && rest.size() > 1;
    if (is_escape) rest.remove_prefix(1);
    text += is_escape && rest[0] == 'n' ? '\n' : is_escape && rest[0] == 't' ? '\t' : rest[0];
  }
  rest.remove_prefix(std::min(quote.size(), rest.size()));
  return text;
}

bool starts_with_quote(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'');
}

// Reads a list in brackets, such as [a, "b"].
std::vector<std::string> take_list(std::string_view& rest) {
  std::vector<std::string> items;
  rest.remove_prefix(1);
  while (rest = trimmed(rest), !rest.empty() && rest[0] != ']') {
    if (starts_with_quote(rest)) {
      items.push_back(take_quoted(rest));
    } else if (rest[0] == '#' || rest.starts_with("//")) {
      take_line(rest);
    } else {
      const size_t end = std::max<size_t>(std::min(rest.find_first_of(",]"), rest.size()), 1);
      if (rest[0] != ',') items.emplace_back(trimmed(rest.substr(0, end)));
      rest.remove_prefix(rest[0] == ',' ? 1 : end);
    }
  }
  return items;
}

// Reads an unquoted YAML value: the rest of the line, and the lines below it that are indented further than the key,
// which is at `column`. Each line that starts with a dash begins another item.
std::vector<std::string> take_block(std::string_view& rest, size_t column) {
  const std::string_view first = trimmed(take_line(rest));
  std::vector<std::string> items;
  if (!first.empty() && first[0] != '|' && first[0] != '>') items.emplace_back(first);
  for (std::string_view ahead = rest; !ahead.empty(); rest = ahead) {
    const std::string_view line = take_line(ahead);
    std::string_view text = trimmed(line);
    const bool is_item = first.empty() && text.starts_with("- ");
    if (!text.empty() && line.find_first_not_of(" \t") + (is_item ? 1 : 0) <= column) break;
    if (is_item || items.empty()) items.emplace_back();
    if (is_item) text = trimmed(text.substr(1));
    items.back() += is_item && starts_with_quote(text) ? take_quoted(text) : "\n" + std::string(text);
  }
  return items;
}

std::vector<std::string> take_value(std::string_view& rest, size_t column) {
  std::string_view value = trimmed(rest);
  if (value.starts_with('{')) return {};  // The caller goes on to the keys inside the object.
  if (!starts_with_quote(value) && !value.starts_with('[')) return take_block(rest, column);
  std::vector<std::string> items = value[0] == '[' ? take_list(value) : std::vector{take_quoted(value)};
  rest = value;
  return items;
}

// Reads what follows a key: its closing quote, and a colon or equals sign. Returns false if they are not there.
bool take_separator(std::string_view& rest) {
  const size_t at = rest.find_first_not_of(" \t", starts_with_quote(rest) ? 1 : 0);
  if (at == std::string_view::npos || (rest[at] != ':' && rest[at] != '=')) return false;
  rest.remove_prefix(at + 1);
  return true;
}

}  // namespace

std::vector<std::string> scripts_under_keys(std::string_view text, std::string_view keys) {
  std::vector<std::string> scripts;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t size = std::ranges::find_if_not(rest, is_key_byte) - rest.begin();
    if (size == 0) {
      const std::string_view line = rest[0] == '\n' ? rest.substr(1) : "";
      const std::string_view start = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
      const bool is_comment = start.starts_with('#') || start.starts_with("//");
      rest.remove_prefix(is_comment ? std::min(rest.find('\n', 1), rest.size()) : 1);
      continue;
    }
    const size_t offset = rest.data() - text.data();
    const std::string_view key = std::exchange(rest, rest.substr(size)).substr(0, size);
    if (!is_among(key, keys) || !take_separator(rest)) continue;
    const std::vector<std::string> items = take_value(rest, offset - (text.rfind('\n', offset) + 1));
    for (const std::string& item : items) {
      // After the first, the items of a list are mostly arguments. So "a.py" counts as a script there, but "a/b" does
      // not.
      for (std::string& script :
           scripts_run_by(is_named_as_script(item) ? "run " + std::string(trimmed(item)) : item)) {
        if (&item == &items.front() || is_named_as_script(script)) scripts.push_back(std::move(script));
      }
    }
  }
  return scripts;
}

SettingsFiles::SettingsFiles() {
  policy::Rules rules;
  for (const Kind& kind : kKinds) {
    for (const std::string_view pattern : words_of(kind.patterns)) {
      policy::add_rule(rules, policy::Class::guard, join("**", pattern), "settings");
      keys_.push_back(kind.keys);
    }
  }
  patterns_ = std::make_unique<policy::Guards>(rules);
}

bool SettingsFiles::may_have_name(std::string_view name) {
  return name.starts_with('.') || is_among(lower_case(name.substr(name.rfind('.') + 1)), "json jsonc yml yaml toml");
}

std::vector<std::string> SettingsFiles::scripts_in(std::string_view path, std::string_view text) const {
  const std::vector<uint32_t> matches = patterns_->rules_for(path, false);
  if (matches.empty()) return {};
  const std::string_view keys = keys_[std::ranges::max(matches)];
  if (!keys.empty()) return scripts_under_keys(text, keys);
  const bool is_text = path.ends_with(".md") || path.ends_with(".txt") || name_of(path) == ".gitignore";
  return !is_text && is_shell_script(text) ? scripts_run_by(text) : std::vector<std::string>();
}

}  // namespace stage::stager
