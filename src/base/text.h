#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stage {

// A larger file is never shown as text or merged.
constexpr uint64_t kLargestText = 32 << 20;

constexpr std::string_view kWhiteSpace = " \t\r\n";

// Git's test for a binary file: a NUL among the first 8,000 bytes.
bool looks_binary(std::string_view bytes);

// Changes only ASCII letters.
std::string lower_case(std::string_view text);

// `text` without the bytes of `blanks` at either end.
std::string_view trimmed(std::string_view text, std::string_view blanks = kWhiteSpace);
// The pieces of `text`, each ended by `terminator`; the last need not be. "a\n\nb\n" gives "a", "" and "b".
std::vector<std::string_view> split(std::string_view text, char terminator = '\n');
// Each item on a line of its own, after `prefix`.
std::string as_lines(const std::vector<std::string>& items, std::string_view prefix = {});

// Appends an item to a list such as "a, b". The separator is left out while the list is empty.
void add_to_list(std::string& list, std::string_view item, std::string_view separator = ", ");

template <typename Items>
std::string joined(const Items& items, std::string_view separator = ", ") {
  std::string list;
  for (const auto& item : items) add_to_list(list, item, separator);
  return list;
}

// For a JSON value or a database column that is null instead of "".
template <typename Text>
std::optional<Text> unless_empty(const Text& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

// Two lower-case digits for each byte.
std::string hex_of(std::string_view bytes);

bool is_utf8(std::string_view bytes);
// Replaces each byte that is not part of a UTF-8 character with U+FFFD.
std::string to_utf8(std::string_view bytes);
// Untrusted text made safe for a terminal: controls, direction overrides and stray bytes become visible escapes.
std::string printable(std::string_view bytes);
// As printable(), and quoted so that a shell reads it as one word. For commands that the user is to type.
std::string shell_quoted(std::string_view bytes);

// "1 file", "1,200 files".
std::string count_of(uint64_t count, std::string_view singular, std::string_view plural = {});
// "1,200".
std::string with_commas(uint64_t number);
// "10 B", "1.5 MiB".
std::string size_text(uint64_t bytes);
// "2026-01-31 14:05:09", in local time.
std::string time_text(int64_t unix_ms);

// "512", "64K", "1.5GiB": powers of 1,024.
std::optional<uint64_t> parse_size(std::string_view text);
// "90", "500ms", "10s", "5m", "2h", "7d", "1w"; a bare number is seconds.
std::optional<int64_t> parse_duration_ms(std::string_view text);

// Nothing if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

}  // namespace stage
