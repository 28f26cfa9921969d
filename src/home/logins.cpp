#include "home/logins.h"

#include <algorithm>
#include <map>
#include <string>

#include "base/error.h"
#include "base/json_reader.h"
#include "base/text.h"

namespace stage::home {
namespace {

// The tokens of a login, by their JSON path. A null token is "".
using Tokens = std::map<std::string, std::string>;

bool names_token(std::string_view key) {
  const std::string name = lower_case(key);
  return name.ends_with("token") || name.ends_with("key") || name == "refresh" || name == "access";
}

void collect(const JsonValue& value, const std::string& place, Tokens& tokens) {
  for (const JsonValue& item : value.items) {
    const std::string inner = place + '/' + item.key;
    const bool is_text = item.kind == JsonValue::Kind::string;
    if (names_token(item.key) && (is_text || item.kind == JsonValue::Kind::null))
      tokens[inner] = is_text ? item.text : "";
    collect(item, inner, tokens);
  }
}

Tokens tokens_in(std::string_view login) {
  Tokens tokens;
  try {
    collect(parse_json(login, "the login"), "", tokens);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what is not JSON has no token that we can tell
  }
  return tokens;
}

}  // namespace

bool is_logged_out(std::string_view login, std::string_view other) {
  const Tokens now = tokens_in(login);
  Tokens before = tokens_in(other);
  std::erase_if(before, [](const auto& token) { return token.second.empty(); });
  bool has_any = false;
  bool has_blanked = false;
  for (const auto& [place, token] : now) {
    const auto old = before.find(place);
    if (!token.empty() && (old == before.end() || old->second != token)) return false;
    has_any = has_any || !token.empty();
    has_blanked = has_blanked || (token.empty() && old != before.end());
  }
  return !before.empty() && (!has_any || has_blanked);
}

}  // namespace stage::home
