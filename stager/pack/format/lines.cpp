#include "stager/pack/format/lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>

#include "base/path.h"
#include "base/text.h"
#include "stager/pack/format/refusal.h"

namespace stage::pack {

using Kind = JsonValue::Kind;

bool is_inner_path(std::string_view path) {
  if (path.size() > kLongestPath) return false;
  for (;;) {
    const std::string_view name = path.substr(0, path.find('/'));
    if (!is_valid_name(name) || name.size() > NAME_MAX) return false;
    if (name.size() == path.size()) return true;
    path.remove_prefix(name.size() + 1);
  }
}

bool is_hexadecimal(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_word(std::string_view text) {
  constexpr size_t kLongestWord = 100;
  const auto is_plain = [](unsigned char letter) {
    return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.');
  };
  return text.size() <= kLongestWord && !text.starts_with('-') && std::all_of(text.begin(), text.end(), is_plain);
}

void for_each_line(const Source& source, const std::function<void(std::string_view)>& visit) {
  std::string line;
  for (std::string_view bytes; !(bytes = source()).empty();) {
    while (!bytes.empty()) {
      const size_t end = bytes.find('\n');
      line += bytes.substr(0, end);
      if (line.size() > kLongestLine) refuse(fmt::format("has a line of more than {}", size_text(kLongestLine)));
      if (end == std::string_view::npos) break;
      visit(line);
      line.clear();
      bytes.remove_prefix(end + 1);
    }
  }
  if (!line.empty()) visit(line);
}

void Row::refuse_value(std::string_view key) const {
  refuse(fmt::format("is damaged: {} has a bad \"{}\"", member_, key));
}

const JsonValue* Row::find(std::string_view key, Kind kind) const {
  for (const JsonValue& item : object_.items) {
    if (item.key != key || item.kind == Kind::null) continue;
    if (item.kind != kind) refuse_value(key);
    return &item;
  }
  return nullptr;
}

int64_t Row::number_in(const JsonValue& value, std::string_view key, int64_t largest) const {
  int64_t number = 0;
  const char* end = value.text.data() + value.text.size();
  const auto [last, failure] = std::from_chars(value.text.data(), end, number);
  if (value.kind != Kind::number || failure != std::errc() || last != end || number < 0 || number > largest)
    refuse_value(key);
  return number;
}

std::string Row::text(std::string_view key) const {
  const JsonValue* readable = find(key, Kind::string);
  if (readable == nullptr) return "";
  const JsonValue* exact = find(std::string(key) + "_bytes", Kind::array);
  if (exact == nullptr) return readable->text;
  std::string bytes;
  for (const JsonValue& byte : exact->items) bytes += static_cast<char>(number_in(byte, key, UCHAR_MAX));
  return bytes;
}

std::string Row::word(std::string_view key) const {
  std::string found = text(key);
  if (!is_word(found)) refuse_value(key);
  return found;
}

std::string Row::path(std::string_view key) const {
  constexpr size_t kLongestQuote = 200;
  std::string found = text(key);
  if (is_inner_path(found)) return found;
  refuse(fmt::format("has a path that climbs out of the workspace, or that no file can have: '{}'",
                     printable(found.substr(0, kLongestQuote))),
         "do not use it");
}

std::string Row::hexadecimal(std::string_view key, size_t digits) const {
  std::string found = text(key);
  if (!found.empty() && !is_hexadecimal(found, digits)) refuse_value(key);
  return found;
}

std::optional<int64_t> Row::number_or_null(std::string_view key, int64_t largest) const {
  const JsonValue* value = find(key, Kind::number);
  return value != nullptr ? std::optional(number_in(*value, key, largest)) : std::nullopt;
}

bool Row::flag(std::string_view key) const {
  const JsonValue* value = find(key, Kind::boolean);
  return value != nullptr && value->text == "true";
}

std::vector<Row> Row::rows(std::string_view key) const {
  std::vector<Row> found;
  const JsonValue* array = find(key, Kind::array);
  if (array == nullptr) return found;
  for (const JsonValue& item : array->items) {
    if (item.kind != Kind::object) refuse_value(key);
    found.emplace_back(item, member_);
  }
  return found;
}

void visit_row(std::string_view json, std::string_view member, const std::function<void(const Row&)>& visit) {
  JsonValue value;
  try {
    value = parse_json(json, member);
  } catch (const Error&) {  // The check below refuses it as no object.
  }
  if (value.kind != Kind::object) refuse(fmt::format("is damaged: {} holds something that is no JSON object", member));
  visit(Row(value, member));
}

void for_each_row(const Source& source, std::string_view member, const std::function<void(const Row&)>& visit) {
  for_each_line(source, [&](std::string_view line) { visit_row(line, member, visit); });
}

}  // namespace stage::pack
