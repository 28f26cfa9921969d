#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <initializer_list>

namespace stage {
namespace {

struct Character {
  char32_t code = 0;
  size_t length = 0;  // 0 if the bytes are not UTF-8
};

Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || bytes.size() < length) return {};
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  if (code < kSmallest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return {};
  return {code, length};
}

template <typename Visit>
void for_each_character(std::string_view bytes, Visit visit) {
  while (!bytes.empty()) {
    const Character character = first_character(bytes);
    const size_t length = std::max<size_t>(character.length, 1);
    visit(character, bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
}

bool disturbs_layout(char32_t code) {
  return (code >= 0x80 && code < 0xa0) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

struct Unit {
  std::string_view suffix;
  double factor;
};

std::optional<double> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed);
  if (failure != std::errc() || !(value >= 0)) return std::nullopt;
  std::string suffix = lower_case({end, text.end()});
  std::erase(suffix, ' ');
  for (const Unit& unit : units) {
    if (suffix == unit.suffix && value * unit.factor < 0x1p62) return value * unit.factor;
  }
  return std::nullopt;
}

}  // namespace

bool looks_binary(std::string_view bytes) {
  return bytes.substr(0, 8000).find('\0') != std::string_view::npos;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string_view trimmed(std::string_view text, std::string_view blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char terminator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, text.find(terminator)));
    text.remove_prefix(std::min(text.size(), pieces.back().size() + 1));
  }
  return pieces;
}

std::string as_lines(const std::vector<std::string>& items, std::string_view prefix) {
  std::string lines;
  for (const std::string& item : items) lines.append(prefix).append(item).append("\n");
  return lines;
}

void add_to_list(std::string& list, std::string_view item, std::string_view separator) {
  if (!list.empty()) list += separator;
  list += item;
}

std::string hex_of(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) hex.append({kDigits[byte >> 4], kDigits[byte & 0xf]});
  return hex;
}

bool is_utf8(std::string_view bytes) {
  bool valid = true;
  for_each_character(bytes, [&](Character character, std::string_view) { valid = valid && character.length > 0; });
  return valid;
}

std::string to_utf8(std::string_view bytes) {
  std::string text;
  for_each_character(
      bytes, [&](Character character, std::string_view raw) { text += character.length > 0 ? raw : "\xef\xbf\xbd"; });
  return text;
}

std::string printable(std::string_view bytes) {
  if (std::all_of(bytes.begin(), bytes.end(), [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return std::string(bytes);
  std::string text;
  for_each_character(bytes, [&](Character character, std::string_view raw) {
    if (character.code == '\n') {
      text += "\\n";
    } else if (character.code == '\t') {
      text += "\\t";
    } else if (character.code == '\r') {
      text += "\\r";
    } else if (character.code < 0x20 || character.code == 0x7f) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(raw[0]));
    } else if (disturbs_layout(character.code)) {
      text += fmt::format("\\u{:04x}", static_cast<uint32_t>(character.code));
    } else {
      text += raw;
    }
  });
  return text;
}

std::string shell_quoted(std::string_view bytes) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("+,-./:=@_").find(static_cast<char>(byte)) != std::string::npos;
  };
  if (!bytes.empty() && std::all_of(bytes.begin(), bytes.end(), is_plain)) return std::string(bytes);
  const bool needs_escapes = printable(bytes) != bytes;
  std::string inner;
  for (const char byte : bytes) {
    if (byte == '\'') {
      inner += needs_escapes ? "\\'" : "'\\''";
    } else {
      inner.append(needs_escapes && byte == '\\' ? 2 : 1, byte);
    }
  }
  return (needs_escapes ? "$'" : "'") + printable(inner) + "'";
}

std::string with_commas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3;) text.insert(at -= 3, 1, ',');
  return text;
}

std::string count_of(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return fmt::format("{} {}{}", with_commas(count), plural.empty() ? singular : plural, plural.empty() ? "s" : "");
}

std::string size_text(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.1f} {}iB", value, "KMGTPE"[unit]);
}

std::string time_text(int64_t unix_ms) {
  const time_t seconds = unix_ms / 1000;
  tm local{};
  std::array<char, 64> text{};
  if (localtime_r(&seconds, &local) == nullptr) return std::to_string(unix_ms);
  return {text.data(), strftime(text.data(), text.size(), "%F %T", &local)};
}

std::optional<uint64_t> parse_size(std::string_view text) {
  if (text.ends_with('B') || text.ends_with('b'))
    text.remove_suffix(text.ends_with("iB") || text.ends_with("ib") ? 2 : 1);
  const auto size = parse_quantity(text, {{"", 1}, {"k", 0x1p10}, {"m", 0x1p20}, {"g", 0x1p30}, {"t", 0x1p40}});
  return size ? std::optional(static_cast<uint64_t>(*size)) : std::nullopt;
}

std::optional<int64_t> parse_duration_ms(std::string_view text) {
  const auto duration =
      parse_quantity(text, {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}, {"d", 864e5}, {"w", 6048e5}});
  return duration ? std::optional(static_cast<int64_t>(*duration)) : std::nullopt;
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace stage
