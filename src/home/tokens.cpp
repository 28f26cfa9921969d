#include "home/tokens.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "base/fd.h"
#include "base/text.h"

namespace stage::home {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// A value of at least this length is taken for a token. User names are shorter, and real keys are not.
constexpr size_t kShortestToken = 20;

constexpr std::array<std::string_view, 15> kSecretEndings{
    "token",       "password", "passwd", "pass",          "passphrase", "secret",     "auth", "authident",
    "extraheader", "apikey",   "pwd",    "authorization", "secretkey",  "privatekey", "pat"};

bool is_key_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' || byte == '-' || byte == '.';
}

// Bundler names the setting for a login after its host: BUNDLE_GEMS__EXAMPLE__COM.
bool is_bundler_login(std::string_view key) {
  constexpr std::array<std::string_view, 5> kSettings{"BUNDLE_BUILD__", "BUNDLE_MIRROR__", "BUNDLE_LOCAL__",
                                                      "BUNDLE_GEM__", "BUNDLE_GITHUB__HTTPS"};
  return key.starts_with("BUNDLE_") && key.find("__") != kNowhere &&
         std::ranges::none_of(kSettings, [&](std::string_view start) { return key.starts_with(start); });
}

bool is_secret(std::string_view key, std::string_view value) {
  value = trimmed(value, " \t\r\n\"',");
  const bool is_reference =
      value.starts_with('$') && value.find_first_of(kWhiteSpace) == kNowhere &&
      (value.starts_with("${") ? value.find('}') == value.size() - 1
                               : std::ranges::none_of(value, [](char byte) { return byte >= 'a' && byte <= 'z'; }));
  if (value.empty() || value == "true" || value == "false" || is_reference) return false;
  std::string name = lower_case(key);
  if (name.ends_with("key") && !name.ends_with("signingkey") && value.size() >= kShortestToken &&
      !value.starts_with('/') && !value.starts_with('~')) {
    return true;
  }
  std::erase_if(name, [](char byte) { return byte == '_' || byte == '-'; });
  return is_bundler_login(key) || value.find("PRIVATE KEY") != kNowhere ||
         std::ranges::any_of(kSecretEndings, [&](std::string_view ending) {
           return name.ends_with(ending) && !name.ends_with("askpass") && !name.ends_with("compat");
         });
}

// Removes the logins from URLs: https://me:secret@host, https://TOKEN@host and conda's https://host/t/TOKEN/channel.
void strip_urls(std::string& text) {
  for (size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    const size_t start = at + 3;
    size_t end = std::min(text.find_first_of("/ \t\r\n\"'<>", start), text.size());
    const size_t sign = std::string_view(text).substr(start, end - start).rfind('@');
    const std::string user = text.substr(start, sign == kNowhere ? 0 : sign);
    if ((user.find(':') != kNowhere || user.size() >= kShortestToken) && !user.ends_with('}')) {
      text.erase(start, sign + 1);
      end -= sign + 1;
    }
    const size_t next = text.compare(end, 3, "/t/") == 0 ? text.find_first_of("/ \t\r\n\"'", end + 3) : kNowhere;
    if (next != kNowhere && next - end > kShortestToken) text.erase(end, next - end);
  }
}

// Blanks Maven's <password>x</password> and the <value> of an HTTP header, and NuGet's <add key="Password" value="x"/>
// and API keys.
void strip_xml(std::string& text) {
  bool is_in_secret_section = false;
  for (size_t at = text.find('<'); at != kNowhere; at = text.find('<', at + 1)) {
    const size_t close = text.find('>', at);
    if (close == kNowhere) return;
    const std::string tag = text.substr(at + 1, close - at - 1);
    const std::string name = lower_case(tag.substr(0, tag.find_first_of(kWhiteSpace)));
    if (name.ends_with("httpheaders") || name.ends_with("apikeys")) is_in_secret_section = !name.starts_with('/');
    const size_t value = tag.find("value=\"");
    if (value != kNowhere && (is_in_secret_section || lower_case(tag).find("password\"") != kNowhere)) {
      const size_t start = at + 1 + value + std::string_view("value=\"").size();
      text.erase(start, std::min(text.find('"', start), close) - start);
      continue;
    }
    const size_t end = text.find("</" + tag + ">", close);
    if (name.starts_with('/') || end == kNowhere) continue;
    const std::string_view inner = std::string_view(text).substr(close + 1, end - close - 1);
    const bool is_leaf = inner.find('<') == kNowhere || trimmed(inner).starts_with("<![CDATA[");
    if (is_leaf && is_secret(is_in_secret_section && name == "value" ? "token" : tag, inner))
      text.erase(close + 1, inner.size());
  }
}

size_t end_of_quote(std::string_view line, size_t opening) {
  for (size_t at = opening + 1; at < line.size(); ++at) {
    if (line[at] == line[opening]) return at;
    if (line[at] == '\\' && line[opening] == '"') ++at;
  }
  return line.size();
}

// Returns the line with the secrets inside it blanked, or nullopt if the whole line sets a secret and must go.
std::optional<std::string> strip_line(std::string line, bool is_json) {
  for (size_t sign = line.find_first_of("=: \t"); sign != kNowhere; sign = line.find_first_of("=: \t", sign + 1)) {
    const size_t end = line.find_last_not_of(" \t\"'", sign - std::min<size_t>(sign, 1)) + 1;
    size_t start = end;
    while (start > 0 && is_key_byte(line[start - 1])) --start;
    const size_t value = line.find_first_not_of(kWhiteSpace, sign + 1);
    const bool is_inner = is_json || line.find_first_of("{,") < start;
    // White space can be the separator too, as in .yarnrc: "//host/:_authToken" "x".
    const bool is_blank = kWhiteSpace.find(line[sign]) != kNowhere;
    if (value == kNowhere || start == end ||
        (is_blank && (is_inner || line[value] == '=' || line[value] == ':' ||
                      trimmed(line).find_first_of(kWhiteSpace) + line.find_first_not_of(kWhiteSpace) != sign))) {
      continue;
    }
    const std::string_view key = std::string_view(line).substr(start, end - start);
    const bool is_quoted = line[value] == '"' || line[value] == '\'';
    if (!is_inner) {
      const bool is_host =
          line.compare(sign, 2, ":/") == 0 || (line[sign] == ':' && start > 0 && line[start - 1] == '@');
      if (!is_host && is_secret(key, std::string_view(line).substr(value))) return std::nullopt;
    } else if (line[value] != '{' && line[value] != '[' && (is_quoted || !is_json)) {
      const size_t first = value + (is_quoted ? 1 : 0);
      const size_t last =
          is_quoted ? end_of_quote(line, value) : std::min(line.find_first_of(",}\n", value), line.size());
      if (is_secret(key, std::string_view(line).substr(first, last - first))) line.erase(first, last - first);
    }
  }
  return line;
}

size_t indentation_of(std::string_view line) {
  return std::min(line.find_first_not_of(" \t"), line.size());
}

// True for `password =` or `token:` with its value on the lines below.
bool opens_secret(std::string_view line) {
  const std::string_view text = trimmed(line);
  if (text.starts_with('#') || text.starts_with(';')) return false;
  return (text.ends_with('=') || text.ends_with(':')) && is_secret(trimmed(text, " \t=:\"'"), "below");
}

// True if the line starts a YAML block scalar, as `token: |` and `token: >-` do.
bool opens_block(std::string_view line) {
  const std::string_view text = trimmed(line, " \t\r\n+-");
  return text.ends_with('|') || text.ends_with('>');
}

std::string strip_lines(std::string_view text, bool is_json) {
  std::string kept;
  std::optional<size_t> dropped_at;  // the indentation of a dropped line, while its value may continue
  bool is_below = false;
  bool is_continued = false;
  bool is_in_long_quote = false;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const bool goes_on =
        dropped_at && (is_continued || is_in_long_quote || (is_below && indentation_of(line) > *dropped_at));
    if (!goes_on) {
      const auto stripped = !is_json && opens_secret(line) ? std::nullopt : strip_line(std::string(line), is_json);
      dropped_at = stripped ? std::nullopt : std::optional(indentation_of(line));
      is_below = opens_secret(line) || opens_block(line);
      kept += stripped.value_or("");
    }
    is_continued = trimmed(line).ends_with('\\');
    for (const std::string_view quote : {R"(""")", "'''"}) {
      if (dropped_at && line.find(quote) != kNowhere && line.find(quote) == line.rfind(quote))
        is_in_long_quote = !is_in_long_quote;
    }
  }
  return kept;
}

}  // namespace

std::string without_tokens(std::string_view settings) {
  // A file of one bare word holds no setting, so the word can only be a token.
  const std::string_view whole = trimmed(settings);
  if (!whole.empty() && std::isalnum(static_cast<unsigned char>(whole[0])) != 0 &&
      std::ranges::all_of(whole, is_key_byte))
    return "";
  std::string text(settings);
  strip_urls(text);
  const std::string_view start = trimmed(text, " \t\r\n\xef\xbb\xbf");
  if (!start.starts_with('<')) return strip_lines(text, start.starts_with('{'));
  strip_xml(text);
  return text;
}

std::optional<std::string> read_without_tokens(const std::string& path) {
  const Fd file = try_open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
  if (!file || !S_ISREG(stat_of(file.get()).st_mode)) return std::nullopt;
  const std::string settings = read_to_end(file.get());
  std::string shown = without_tokens(settings);
  return shown == settings ? std::nullopt : std::optional(std::move(shown));
}

bool is_copy_without_tokens(const layer::Record& record, const layer::Base* base) {
  return record.is_file() && record.owns(layer::kHeld) && !record.origin && base != nullptr &&
         record.attributes.mtime == base->version.attributes.mtime;
}

}  // namespace stage::home
